"""A pandas DataFrame as a table."""

from typing import Any

import numpy as np

from gpubench.data.labels import class_name
from gpubench.data.phrases import quoted
from gpubench.data.table import TEXT, Table, row_names
from gpubench.errors import InputError


def from_frame(frame: Any, source: str) -> Table:
    """The index names the rows. If a label was moved into it, it is a column too."""
    if 0 in frame.shape:
        raise InputError(f"{source} has no {'columns' if len(frame) else 'rows'}, so no features.")
    table = Table([], [], ids=row_names(frame.index))
    # A block at a time, since pandas is slow to hand out many columns.
    kinds = np.array([dtype.kind if isinstance(dtype, np.dtype) else "" for dtype in frame.dtypes])
    blocks = {kind: iter(frame.iloc[:, kinds == kind].to_numpy().T) for kind in "iuf"}
    for at, (label, kind) in enumerate(zip(frame.columns, kinds.tolist(), strict=True)):
        name = str(label).strip()
        if kind in blocks:
            table.names.append(name)
            table.columns.append(next(blocks[kind]))
        else:
            _add_column(table, name, frame.iloc[:, at])
    index = frame.index
    if index.names != [None] and not (index.is_unique and index.nlevels == 1):
        for level, name in enumerate(index.names):
            _add_column(table, str(name), index.get_level_values(level).astype("category"))
    return table


def _add_column(table: Table, name: str, series: Any) -> None:
    kind, columns = series.dtype.kind, {}
    if kind == "c":
        raise InputError(
            f"Column {quoted(name)} holds complex numbers. "
            "Give their magnitudes, or the real and imaginary parts as separate columns."
        )
    if kind in "iu" and not series.hasnans:
        columns[name] = series.to_numpy(np.int64)  # As floats, long ids would lose digits.
    elif kind in "biuf":
        columns[name] = series.to_numpy(np.float64, na_value=np.nan)
    elif (vectors := _vectors(series)) is not None:
        columns = {f"{name}[{at}]": column for at, column in enumerate(vectors.T)}
    else:
        columns[name] = _texts(series)
        if str(series.dtype) == "category" or kind in "mM":
            table.categories.add(len(table.names))
    table.names += columns
    table.columns += columns.values()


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
