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
    groups: np.ndarray | None = None  # (n,) likewise
    ids: tuple[str, ...] | None = None
    feature_names: tuple[str, ...] | None = None
    positions: list[int] | None = None  # Each feature's column in the input, if not all are kept.
    cell_text: Callable[[int, int], str] | None = None  # What a table held at X[row, feature].
    lines: list[int] | None = None  # Where each row stands in its file or sheet, from 1.
    label_choices: list[str] = field(default_factory=list)  # What --labels might name.
    notes: list[str] = field(default_factory=list)

    @property
    def is_table(self) -> bool:
        return self.cell_text is not None

    def set_labels(self, labels: np.ndarray, origin: str, may_transpose: bool = False) -> None:
        if may_transpose and len(self.X) != len(labels) == self.X.shape[1]:
            self.X = np.ascontiguousarray(self.X.T)
            self.notes.append(f"Transposed the matrix: its {len(labels):,} columns fit the labels.")
        if len(labels) != len(self.X):
            raise InputError(
                f"The data has {len(self.X):,} rows, but there are {len(labels):,} labels in "
                f"{origin}. Give one label a row, in the same order."
            )
        self.labels = labels
