"""Find the header and the data among the rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpubench.data.labels import LIKELY_LABEL_NAMES
from gpubench.data.numerals import is_gap, is_numeral, is_word
from gpubench.data.phrases import counted, listed, quoted
from gpubench.data.table import TEXT, Column, Table
from gpubench.errors import InputError

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 100_000
_USUAL_NAMES = {*LIKELY_LABEL_NAMES, "id", "index", "name", "sample", "unnamed: 0"} - {"y"}
_SUMMARIES = {"total", "totals", "grand total", "sum", "subtotal", "mean", "average"}


class Row(NamedTuple):
    line: int
    cells: np.ndarray

    def filled(self) -> list[str]:
        return [cell for cell in self.cells.tolist() if cell]


@dataclass(frozen=True)
class Grid:
    """Rows of stripped text. Empty rows are not kept, but show as steps in the line numbers."""

    rows: list[Row]
    last_line: int
    separator: str  # Empty for a sheet.
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, lines: Iterable[tuple[int, list[str]]], separator: str = "") -> "Grid":
        rows, line = [], 0
        for line, cells in lines:
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append(Row(line, np.array(stripped, dtype=TEXT)))
        return cls(rows, line, separator)


def tabulate(grid: Grid, source: str) -> Table:
    """Return the columns. Every row that is passed over is named in the notes."""
    if not grid.rows:
        raise InputError(f"{source} is empty. Give a table with one row a sample.")
    body = _Body.of(grid.rows)
    header, start = _find_header(grid.rows, body)
    rows = _data_rows(grid.rows[start:], header, body)
    if not rows:
        raise InputError(f"{source} has a header but no rows of data; at least 2 are needed.")
    names, notes = _column_names(header, body, source)
    cells = np.stack([_fit(row, names, body, source) for row in rows])
    used = {row.line for row in rows} | ({header.line} if header else set())
    if passed := [row for row in grid.rows if row.line not in used]:
        shown = listed((f"{row.line} ({quoted(' '.join(row.filled()))})" for row in passed), 3)
        notes.append(f"Passed over, as not data: line {shown}.")
    notes = grid.notes + notes
    columns = [Column(name, cells[:, at]) for at, name in enumerate(names)]
    return Table(columns, lines=[row.line for row in rows], separator=grid.separator, notes=notes)


@dataclass(frozen=True)
class _Body:
    """What rows of data look like, judged on some that are clear of any title."""

    rows: list[list[str]]
    width: int
    extent: int  # The width without any empty columns at the right.
    numeric: list[int]

    @classmethod
    def of(cls, rows: list[Row]) -> "_Body":
        head = rows[:_SAMPLE_ROWS]
        sample = head[len(head) // 2 :][: max(5, _SAMPLE_CELLS // len(head[-1].cells))]
        wide = [row for row in sample if len(row.cells) > 1] or sample
        width = Counter(len(row.cells) for row in wide).most_common(1)[0][0]
        cells = [row.cells.tolist() for row in sample if len(row.cells) == width]
        filled = [
            [cell for cell in column if not is_gap(cell)] for column in zip(*cells, strict=True)
        ]
        numeric = [
            at
            for at, column in enumerate(filled)
            if column and 2 * sum(map(is_word, column)) <= len(column)
        ]
        return cls(cells, width, max(map(_extent, cells)), numeric)

    def count(self, cells: list[str]) -> tuple[int, int]:
        """Return how many numbers and how many words stand where numbers belong."""
        present = [cells[at] for at in self.numeric if at < len(cells) and not is_gap(cells[at])]
        words = sum(map(is_word, present))
        return len(present) - words, words

    def shares_a_word(self, cells: list[str]) -> bool:
        """Say whether a text cell recurs in its column, as a class does and a name does not."""
        others = [row for row in self.rows if row != cells]
        text = set(range(min(len(cells), self.width))).difference(self.numeric)
        return any(cells[at] == row[at] for at in text if cells[at] for row in others)

    def starts_with_row_names(self) -> bool:
        first = [row[0] for row in self.rows]
        return len(set(first)) == len(first) and all(c.isdigit() or is_word(c) for c in first)


def _find_header(rows: list[Row], body: _Body) -> tuple[Row | None, int]:
    """Return the header, if any, and where the data starts."""
    candidates: list[Row] = []
    start = 0
    for at, row in enumerate(rows[:_SAMPLE_ROWS]):
        cells = row.cells.tolist()
        numbers, words = body.count(cells)
        if _is_title(row, body):
            # Below a header, a row with nothing but its name is a row with gaps.
            start = start if candidates else at + 1
        elif candidates and (numbers or not words) and not _is_header_after_title(cells, body):
            break
        elif _is_header(cells, body):
            candidates.append(row)
            start = at + 1
        else:
            break
    if not candidates:
        return None, start
    # A title with commas above the names, or units below them, has fewer distinct cells.
    return max(reversed(candidates), key=_header_merit), start


def _header_merit(row: Row) -> tuple[bool, int]:
    names = {cell.lower() for cell in row.filled()}
    return not names.isdisjoint(LIKELY_LABEL_NAMES), len(names)


def _is_title(row: Row, body: _Body) -> bool:
    filled = row.filled()
    if body.extent == 1 or not is_word(filled[0]):
        return False
    if len(filled) == 1:
        # Unless it is the one name of a header whose first cell is blank.
        return len(body.numeric) > 1 or bool(row.cells[0])
    return len(row.cells) < body.extent - 1 and 2 * len(filled) <= body.extent


def _is_header_after_title(cells: list[str], body: _Body) -> bool:
    numbers, words = body.count(cells)
    return words > numbers and any(cell.lower() in LIKELY_LABEL_NAMES for cell in cells)


def _is_header(cells: list[str], body: _Body) -> bool:
    numbers, words = body.count(cells)
    if words and not numbers:
        return True
    if body.shares_a_word(cells):
        return False
    if not body.numeric or any(cell.lower() in _USUAL_NAMES for cell in cells):
        return True
    numerals = [cell for cell in cells if is_numeral(cell)]
    if words and words >= numbers and all(cell.isdigit() for cell in numerals):
        return True
    if not cells[0] and numbers and body.extent > 1 and _has_blank_corner(body):
        return True
    return _is_series(numerals) and not any(
        _is_series([cell for cell in row if is_numeral(cell)]) for row in body.rows if row != cells
    )


def _has_blank_corner(body: _Body) -> bool:
    first = [row[0] for row in body.rows]
    return body.starts_with_row_names() and (all(map(is_word, first)) or _steps(first) == {1})


def _is_series(numerals: list[str]) -> bool:
    """Columns numbered 0, 1, 2..., or many that are named by year or by wavelength."""
    steps = _steps(numerals)
    if steps == {1} and numerals[0] == "0":
        return True
    return len(numerals) >= 5 and len(steps) == 1 and min(steps) > 0


def _steps(cells: list[str]) -> set[int]:
    if not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return set()
    return {int(after) - int(before) for before, after in pairwise(cells)}


def _data_rows(rows: list[Row], header: Row | None, body: _Body) -> list[Row]:
    """Leave out repeats of the header, comments, and footnotes and totals at the end."""
    repeat = header.cells.tolist() if header and any(map(is_word, header.filled())) else [None]
    kept = [
        row
        for row in rows
        if not (row.cells[0] == repeat[0] and row.cells.tolist() == repeat)
        and not (row.cells[0].startswith("#") and _is_remark(row, body))
    ]
    while kept and (_is_remark(kept[-1], body) or _is_summary(kept)):
        kept.pop()
    return kept


def _is_remark(row: Row, body: _Body) -> bool:
    filled = row.filled()
    if body.extent == 1 or not body.numeric or not is_word(filled[0]):
        return False
    if len(row.cells) == body.width:
        return len(filled) == 1 and bool(row.cells[0]) and (0 in body.numeric or " " in filled[0])
    return filled[0].startswith("#") or not any(map(is_numeral, filled))


def _is_summary(rows: list[Row]) -> bool:
    cells = rows[-1].cells.tolist()
    return any(
        cell.lower().rstrip(":") in _SUMMARIES
        and not any(cell in row.cells[at : at + 1] for row in rows[:-1])
        for at, cell in enumerate(cells)
    )


def _column_names(header: Row | None, body: _Body, source: str) -> tuple[list[str], list[str]]:
    if header is None:
        return [""] * body.width, ["There is no header: the first row is data."]
    names, notes = header.cells.tolist(), []
    if len(names) + 1 == body.extent > 2 and body.starts_with_row_names():
        names.insert(0, "")  # As R's write.table saves row names.
        notes.append("The header is one name short, so the first column is taken as row names.")
    if len(names) < body.extent or _extent(names) > body.width:
        raise InputError(
            f"The header of {source} (line {header.line}) has {counted(len(names), 'name')}, but "
            f"the rows have {counted(body.width, 'cell')}. Give every column a name, and put "
            "quotes around any cell that holds the separator, such as a decimal comma."
        )
    if body.count(names)[0]:
        notes.append(f"Line {header.line} is taken as the header, though it holds numbers.")
    names = [" ".join(name.split()) for name in names]
    return (names + [""] * body.width)[: body.width], notes


def _fit(row: Row, names: list[str], body: _Body, source: str) -> np.ndarray:
    """Return the row at the table's width. Only spare separators at its end may differ."""
    if len(row.cells) == body.width:
        return row.cells
    cells = row.cells.tolist()
    if len(cells) < max(body.extent, _extent(names)) or _extent(cells) > body.width:
        raise InputError(
            f"Line {row.line} of {source} has {counted(len(cells), 'cell')}, but other rows have "
            f"{body.width}: {quoted(' | '.join(cells))}. Remove the line, keep the separator for "
            "an empty cell, or put quotes around a cell that holds the separator."
        )
    return np.array((cells + [""] * body.width)[: body.width], dtype=TEXT)


def _extent(cells: list[str]) -> int:
    return next((at + 1 for at in reversed(range(len(cells))) if cells[at]), 0)
