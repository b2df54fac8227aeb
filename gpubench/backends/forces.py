"""The rule of one epoch of UMAP's layout, which the kernels of both back ends follow to the bit.

Two rows at a squared distance s are alike by 1 / (1 + a s^b). A row is pulled along each link that
is due, and for each of those is pushed from some negative samples. It moves only itself, from where
all rows were at the end of the last epoch, so no order of rows or threads can change the result.

- A link of rate r is due in r of every FULL_RATE epochs, evenly spaced.
- Negative samples are windows of consecutive rows of a shuffled copy, so they need no gathering. A
  hash of the seed, the epoch and the row's first link places each window.
- A row with more than CROWD links due takes a smaller step in proportion, or a hub would overshoot.
- Forces are rounded to whole numbers of a unit so coarse that their sum is exact in float32, and
  so is the same in any order.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

FULL_RATE, WINDOW, CROWD = 1 << 16, 16, 16  # as in layout.cu

# (points, anchors, shuffled, epoch) -> the points, moved. All are float32 with a column for each
# row: the links lead from the m points to the n anchors, and `shuffled` has n + WINDOW of those.
Epoch: TypeAlias = Callable[[Any, Any, Any, int], Any]


class Forces(NamedTuple):
    a: float
    b: float
    attraction: float
    repulsion: float
    negatives: int  # samples for each link that is due
    first_step: float  # which falls in a straight line to 0
    epochs: int
    seed: int  # under 2^31

    def constants(self) -> tuple[float, ...]:
        """What the kernels take in float32: a, b, the pull, the push, and the last epoch's step."""
        pull, push = -2 * self.b * self.attraction, 2 * self.b * self.repulsion
        return self.a, self.b, pull, push, self.first_step / self.epochs
