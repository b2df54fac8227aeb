"""Data between its reader and the last checks."""

from dataclasses import dataclass, field

import numpy as np

from gpubench.data.sparse import Rows
from gpubench.data.table import Table


@dataclass
class Draft:
    """The chosen features and labels of every input row, gaps included."""

    table: Table
    features: list[int]  # Their columns in the table.
    X: Rows  # (n, p) float64 that we own; a gap or a stray word is NaN
    labels: np.ndarray | None  # (n,) positions in class_names, or -1
    class_names: tuple[str, ...]
    groups: np.ndarray | None
    ids: tuple[str, ...] | None
    notes: list[str]
    doubts: set[int]  # Columns among the features that may be ids or dates.
    left_out: dict[str, np.ndarray] = field(default_factory=dict)  # Other columns, by name.
