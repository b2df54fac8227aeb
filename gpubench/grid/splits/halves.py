"""Random samples of the rows, each to be swept on the full data's grid.

A sample is called a half whatever its fraction, and the other rows are its unseen rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.data.phrases import counted
from gpubench.errors import InputError
from gpubench.grid.cells import Cell
from gpubench.grid.plan import Plan

MOST_REPEATS = 100


@dataclass(frozen=True)
class Sampling:
    repeats: int = 4
    fraction: float = 0.5

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"--repeats is {self.repeats}; it must be from 1 to {MOST_REPEATS}.")
        if not 0 < self.fraction < 1:
            raise InputError(
                f"--fraction is {self.fraction:g}; it must be above 0 and below 1, such as 0.5."
            )

    def draw(self, X: np.ndarray, plan: Plan) -> np.ndarray:
        """Return (repeats, rows) positions in X. Labels play no part, so none reaches a pick."""
        n, size = len(X), round(self.fraction * len(X))
        if min(size, n - size) < plan.clusters:
            remedy = "a fraction nearer 0.5" if n >= 2 * plan.clusters else "fewer --clusters"
            raise InputError(
                f"--fraction {self.fraction:g} splits the {n:,} rows into {size:,} and "
                f"{n - size:,}, and each side needs {plan.clusters:,}, one for each cluster. "
                f"Give {remedy}."
            )
        numbers = range(1, self.repeats + 1)
        generators = (np.random.default_rng([plan.settings.seed, number]) for number in numbers)
        halves = np.sort([generator.permutation(n)[:size] for generator in generators])
        for number, rows in enumerate(halves, 1):
            if (X[rows] == X[rows[0]]).all():
                raise InputError(
                    f"All {size:,} rows of half {number} are equal, so there is nothing to embed. "
                    "Give a larger --fraction, or drop the repeated rows."
                )
        return halves


def subset(dataset: Dataset, rows: np.ndarray) -> Dataset:
    """Rows of under two classes count as unlabelled, since accuracy means nothing there."""
    part = dataset.sample(rows)
    if part.labels is not None and len(np.unique(part.labels[part.labels >= 0])) < 2:
        return replace(part, labels=None)
    return part


def plan_for_half(plan: Plan, rows: int) -> Plan:
    """Leave out the default k and d that a half is too small for, and refuse the user's own."""
    for name, given in ("k", plan.settings.k), ("d", plan.settings.d):
        if given and given[-1] >= rows:
            raise InputError(
                f"{name} = {given[-1]} is too large for a half of {rows:,} rows; the most is "
                f"{rows - 1}. Give a smaller {name} or a larger --fraction."
            )
    if (landmarks := plan.settings.landmarks) and landmarks > rows:
        raise InputError(
            f"{landmarks:,} landmarks is more than a half's {rows:,} rows. "
            "Give fewer, or a larger --fraction."
        )
    k, d = (tuple(value for value in axis if value < rows) for axis in (plan.k, plan.d))
    smaller = replace(plan, k=k, d=d)
    if empty := [name for name in plan.settings.methods if not (d and smaller.fits(name))]:
        raise InputError(
            f"A half of {counted(rows, 'row')} is too small for every cell of {empty[0]}. "
            f"Give a larger --fraction, or a k and d of at most {rows - 1}."
        )
    return smaller


def on_full_grid(cells: list[Cell], grid: list[Cell], rows: int) -> list[Cell]:
    """Return a half's cell for each of `grid`, with a skipped one where the half is too small."""
    computed = {cell.key: cell for cell in cells}

    def skipped(cell: Cell) -> Cell:
        name = "k" if (cell.k or 0) >= rows else "d"
        note = f"{name} must be below the half's {rows:,} rows"
        return Cell(*cell.fit, cell.d, "skipped", note, cell.backend)

    return [computed.get(cell.key) or skipped(cell) for cell in grid]
