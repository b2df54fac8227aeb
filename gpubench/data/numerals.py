"""Numbers as different locales write them, and which columns of a table hold numbers."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gpubench.data.labels import BLANK_SPELLINGS
from gpubench.data.phrases import quoted
from gpubench.data.table import Table
from gpubench.errors import InputError

_GAPS = {spelling.lower() for spelling in BLANK_SPELLINGS} | {
    *("none", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "inf", "-inf"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?"),
}
_AS_NAN = dict.fromkeys(BLANK_SPELLINGS, "nan")
_TRUTHS = {"true": 1.0, "false": 0.0}
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_MINUSES = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"}
_OTHER_MARK = {".": ",", ",": "."}
_NUMERAL = {
    mark: re.compile(
        rf"[+\-{''.join(_MINUSES)}]?(?=[{mark}]?\d)"
        rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{other}{_SPACERS}])\d{{3}}((?P=gap)\d{{3}})*)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_ANY_NUMERAL = re.compile(r"-?\d+(?:[.,]\d+)?").fullmatch  # The usual ones, quickly.
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", **_MINUSES, **dict.fromkeys(other + _SPACERS)})
    for mark, other in _OTHER_MARK.items()
}
# 12%, $5, (1.5), <0.1 and 1,23,456: clearly quantities, so not to be passed over as text.
_DRESSED_NUMERAL = re.compile(
    r"[-(<>']?\s?[$€£¥₹]?\s?[-+]?(\d+(,\d{2,3})*|\d+(\.\d{3})*)([.,]\d+)?\s?[%$€£¥₹]?[-)]?"
)


def is_gap(cell: str) -> bool:
    return cell.lower() in _GAPS


def is_numeral(cell: str) -> bool:
    return bool(
        _ANY_NUMERAL(cell) or _NUMERAL["."].fullmatch(cell) or _NUMERAL[","].fullmatch(cell)
    )


def is_word(cell: str) -> bool:
    return not (is_numeral(cell) or is_gap(cell) or _DRESSED_NUMERAL.fullmatch(cell))


def rough_values(cells: list[str]) -> np.ndarray:
    """Return the numbers with either decimal mark, where their order is all that matters."""
    values = _read([cell.replace(",", ".") for cell in cells], ".")
    if np.isnan(values).any():  # They may have thousands separators.
        readings = (values, _read(cells, "."), _read(cells, ","))
        return min(readings, key=lambda reading: np.isnan(reading).sum())
    return values


def read_numbers(
    table: Table, positions: list[int], decimal: str | None, known: bool = False
) -> tuple[np.ndarray, set[int], list[str]]:
    """Return (p, n) numbers with NaN for other cells, the `positions` that hold text, and notes.

    Columns that are `known` to hold numbers do so however many of their cells are words.
    """
    if table.is_matrix:
        return table.columns, set(), []
    numbers = np.full((len(table.names), table.height), np.nan)
    plain, readings, truths, text = [], {}, [], set()
    for at in positions:
        if (column := table.columns[at]).dtype.kind != "T":
            numbers[at] = column
        elif (values := _read_plain(cells := column.tolist())) is not None:
            numbers[at] = values
            plain.append(at)
        elif _holds_numbers(cells) or (known and any(map(is_numeral, cells))):
            readings[at] = _Readings.of(cells)
        elif {cell.lower() for cell in set(cells)} - _GAPS <= _TRUTHS.keys():
            numbers[at] = [_TRUTHS.get(cell.lower(), np.nan) for cell in cells]
            truths += [at] if np.isfinite(numbers[at]).any() else []
        else:
            text.add(at)
    notes = [f"Read true as 1 and false as 0 in column {table.titles(truths)}."] if truths else []
    has_commas = any(reading.has_commas for reading in readings.values())
    if table.separator == ";" or "," in (decimal, table.decimal) or has_commas:
        # Now even 1.234 is in doubt.
        readings |= {at: _Readings.of(table.columns[at].tolist()) for at in plain}
    marks = dict.fromkeys(readings, decimal) if decimal else _decimal_marks(table, readings)
    for at, mark in marks.items():
        numbers[at] = readings[at].values[mark]
    if "," in marks.values():
        notes.append("Read the comma as the decimal mark: 1,5 is one and a half.")
    if shown := {mark for at, mark in marks.items() if readings[at].has_fractions(mark)}:
        table.decimal = min(shown)
    for mark, other in _OTHER_MARK.items():
        if grouped := [at for at in marks if marks[at] == mark and readings[at].groups(mark)]:
            notes.append(f"Read 1{other}234 as 1234 in column {table.titles(grouped)}.")
    return numbers, text, notes


@dataclass(frozen=True)
class _Readings:
    """One column, read with each decimal mark."""

    values: dict[str, np.ndarray]
    has_commas: bool

    @classmethod
    def of(cls, cells: list[str]) -> "_Readings":
        return cls({mark: _read(cells, mark) for mark in _OTHER_MARK}, "," in "".join(cells))

    def proven_mark(self) -> str | None:
        """Return the mark with which more cells are numbers."""
        points, commas = (np.isfinite(self.values[mark]).sum() for mark in ".,")
        return None if points == commas else "." if points > commas else ","

    def has_fractions(self, mark: str) -> bool:
        return bool(np.any(self.values[mark] > np.floor(self.values[mark])))

    def groups(self, mark: str) -> bool:
        """Say whether this mark makes thousands of what the other would read as decimals."""
        return bool(np.any(np.abs(self.values[mark]) > np.abs(self.values[_OTHER_MARK[mark]])))


def _decimal_marks(table: Table, readings: dict[int, _Readings]) -> dict[int, str]:
    """Settle each column by its own cells, or else by the other columns, or else refuse."""
    marks = {at: reading.proven_mark() for at, reading in readings.items()}
    proven = {mark for mark in marks.values() if mark} or set(table.decimal or "")
    return {
        at: mark or _unproven_mark(table, at, readings[at], proven) for at, mark in marks.items()
    }


def _unproven_mark(table: Table, at: int, reading: _Readings, proven: set[str]) -> str:
    if not reading.groups(".") and not reading.groups(","):
        return "."
    if len(proven) == 1:
        return next(iter(proven))
    point, comma = reading.values["."], reading.values[","]
    in_doubt = (point < comma) | (point > comma)
    mark = "," if reading.has_commas else "."
    # With three decimals in every cell, they are no thousands that happen to be under a million.
    uniform = in_doubt[np.isfinite(point)].all()
    if not proven and (uniform if table.separator == ";" else mark == "."):
        return mark
    row = int(in_doubt.argmax())
    cell = table.cell(row, at)
    raise InputError(
        f"Row {row + 1}, column {table.titles([at])} holds {quoted(cell)}, "
        f"which may mean {point[row]:g} or {comma[row]:g}, and the other cells do not say which. "
        "Name the decimal mark with --decimal . or --decimal , or --ignore the column."
    )


def _read_plain(cells: list[str]) -> np.ndarray | None:
    """Read numbers as Python writes them, between the commonest gaps."""
    for spelled in cells, map(_AS_NAN.get, cells, cells):
        with suppress(ValueError):
            values = np.fromiter(map(float, spelled), np.float64, len(cells))
            return None if "_" in "".join(cells) else values  # Python reads the id 1_2 as twelve.
    return None


def _read(cells: list[str], mark: str) -> np.ndarray:
    if _OTHER_MARK[mark] not in "".join(cells):
        plain = _read_plain([cell.replace(mark, ".") for cell in cells])
        if plain is not None:
            return plain
    matches, to_python = _NUMERAL[mark].fullmatch, _TO_PYTHON[mark]
    return np.array(
        [float(cell.translate(to_python)) if matches(cell) else np.nan for cell in cells]
    )


def _holds_numbers(cells: list[str]) -> bool:
    """Most cells are numbers, or most distinct ones: "n.d." may outnumber the measurements."""
    distinct = {cell for cell in set(cells) if not is_gap(cell)}
    words = set(filter(is_word, distinct))
    if len(words) == len(distinct):
        return False
    if 2 * len(words) < len(distinct):
        return True
    return 2 * sum(cell in words for cell in cells) <= sum(cell in distinct for cell in cells)
