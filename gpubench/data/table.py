"""A table as a reader gives it, before any column has a role."""

from dataclasses import dataclass, field

import numpy as np

TEXT = np.dtypes.StringDType()  # A third of the memory of Python strings.


@dataclass(frozen=True)
class Column:
    name: str  # Empty if it has none.
    values: np.ndarray  # Numbers with NaN for a gap, or stripped TEXT with "" for one.
    categorical: bool = (
        False  # The file says that these are no quantities, whatever they look like.
    )

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind == "T"

    def text(self, row: int) -> str:
        value = self.values[row]
        return value if self.is_text else "" if np.isnan(value) else str(value)


@dataclass
class Table:
    columns: list[Column]
    ids: tuple[str, ...] | None = None
    lines: list[int] | None = None  # Where each row stands in its file or sheet, from 1.
    separator: str = ""  # Of a text file. It hints at the decimal mark.
    default_labels: int | None = None  # The column that the format's custom makes the class.
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def has_header(self) -> bool:
        return any(self.names)
