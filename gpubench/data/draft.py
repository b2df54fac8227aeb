"""Data between its reader and the last checks."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gpubench.errors import InputError


@dataclass
class Draft:
    """The chosen features and labels of every input row, gaps included."""

    X: np.ndarray  # (n, p) float64 that we own; a gap or a stray word is NaN
    labels: np.ndarray | None = None  # (n,) numbers or text, as stored
    ids: tuple[str, ...] | None = None
    feature_names: tuple[str, ...] | None = None
    positions: list[int] | None = None  # Each feature's column in the input, if not all are kept.
    cell_text: Callable[[int, int], str] | None = None  # What a table held at X[row, feature].
    notes: list[str] = field(default_factory=list)

    @property
    def is_table(self) -> bool:
        return self.cell_text is not None

    def set_labels(self, labels: np.ndarray, origin: str) -> None:
        if len(labels) != len(self.X):
            raise InputError(
                f"{origin} has {len(labels):,} labels, but the data has {len(self.X):,} rows. "
                "Give one label a row, in the same order."
            )
        self.labels = labels
