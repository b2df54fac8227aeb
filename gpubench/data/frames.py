"""A pandas DataFrame as a table."""

from typing import Any

import numpy as np

from gpubench.data.labels import class_name
from gpubench.data.phrases import quoted
from gpubench.data.table import TEXT, Column, Table
from gpubench.errors import InputError


def from_frame(frame: Any, source: str) -> Table:
    """The index names the rows, unless it is the default one or a label was moved into it."""
    if len(frame) == 0:
        raise InputError(f"{source} has no rows; at least 2 are needed.")
    columns = [
        column for name, series in frame.items() for column in _columns(str(name).strip(), series)
    ]
    index = frame.index
    if index.names != [None] and not (index.is_unique and index.nlevels == 1):
        columns += [
            Column(str(name), _texts(index.get_level_values(level)), categorical=True)
            for level, name in enumerate(index.names)
        ]
    ids = tuple(map(str, index))
    return Table(columns, ids=None if ids == tuple(map(str, range(len(ids)))) else ids)


def _columns(name: str, series: Any) -> list[Column]:
    kind = series.dtype.kind
    if kind == "c":
        raise InputError(
            f"Column {quoted(name)} holds complex numbers. "
            "Give their magnitudes, or the real and imaginary parts as separate columns."
        )
    if kind in "iu" and not series.hasnans:
        return [Column(name, series.to_numpy())]  # As floats, long ids would lose digits.
    if kind in "biuf":
        return [Column(name, series.to_numpy(np.float64, na_value=np.nan))]
    if (vectors := _vectors(series)) is not None:
        return [Column(f"{name}[{at}]", vectors[:, at]) for at in range(vectors.shape[1])]
    return [
        Column(name, _texts(series), categorical=str(series.dtype) == "category" or kind in "mM")
    ]


def _vectors(series: Any) -> np.ndarray | None:
    """Unpack a column with a list of numbers in each cell, as embeddings are often stored."""
    present = series.dropna().tolist()
    if not present or not all(isinstance(cell, list | np.ndarray) for cell in present):
        return None
    if any(np.asarray(cell).dtype.kind not in "biuf" or np.ndim(cell) != 1 for cell in present):
        return None
    lengths = set(map(len, present))
    if len(lengths) > 1:
        return None  # Such as token ids: reported as text.
    vectors = np.full((len(series), lengths.pop()), np.nan)
    vectors[series.notna().to_numpy()] = present
    return vectors


def _texts(series: Any) -> np.ndarray:
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return np.array(["" if blank else _text(cell) for cell, blank in cells], dtype=TEXT)


def _text(cell: Any) -> str:
    return class_name(cell) if isinstance(cell, bytes) else str(cell).strip()
