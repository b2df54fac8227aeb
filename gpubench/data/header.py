"""Which row of a grid names the columns, and where its data starts."""

from itertools import pairwise, takewhile

from gpubench.data.labels import LIKELY_LABEL_NAMES
from gpubench.data.numerals import is_numeral, is_word
from gpubench.data.text_rows import Body, Row

_MOST_ROWS_ABOVE_DATA = 100
_USUAL_NAMES = {*LIKELY_LABEL_NAMES, "id", "index", "name", "sample", "unnamed: 0"} - {"y"}
# Fewer numbers than this may step evenly, or rise, by chance.
_EVEN_STEPS = 5
_RISING_STEPS = 8


def find_header(rows: list[Row], body: Body) -> tuple[Row | None, int]:
    """Return the header, if there is one, and the position of the first row of data."""
    candidates = []
    for at, row in enumerate(rows[:_MOST_ROWS_ABOVE_DATA]):
        cells = row.cells.tolist()
        if _is_title(row, body):
            continue
        if _is_header(cells, body):
            candidates.append(at)
        elif 2 * body.count(cells)[0] > len(body.numeric):
            break
        if not body.numeric:
            break
    if not candidates:
        return None, len(list(takewhile(lambda row: _is_title(row, body), rows)))
    best = max(candidates, key=lambda at: _merit(rows[at], rows[at + 1 : at + 2]))
    units = takewhile(lambda row: _is_units(row, body), rows[best + 1 :])
    return rows[best], best + 1 + len(list(units))


def _merit(row: Row, below: list[Row]) -> tuple[bool, int, int, bool]:
    """Rank rows that could be the header. A title with commas in it has fewer distinct names."""
    names = {cell.lower() for cell in row.filled()}
    touches_data = bool(below) and below[0].line == row.line + 1
    has_label = not names.isdisjoint(LIKELY_LABEL_NAMES)
    return has_label, len(names), sum(map(is_word, names)), touches_data


def _is_title(row: Row, body: Body) -> bool:
    filled = row.filled()
    if body.extent == 1 or not is_word(filled[0]):
        return False
    if len(filled) == 1:
        # Unless it is the one name of a header whose first cell is blank.
        return len(body.numeric) > 1 or bool(row.cells[0])
    return len(row.cells) < body.extent - 1 and 2 * len(filled) <= body.extent


def _is_units(row: Row, body: Body) -> bool:
    cells = row.cells.tolist()
    numbers, words = body.count(cells)
    if set("".join(cells)) <= set("-=: "):
        return True
    wordy = not numbers and words > 1 and 2 * words >= len(body.numeric)
    return wordy and not body.shares_a_word(cells)


def _is_header(cells: list[str], body: Body) -> bool:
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
    if not cells[0] and numbers == len(body.numeric) - (0 in body.numeric) and _names_rows(body):
        return True
    if _is_series(numerals):
        others = (row for row in body.rows if row != cells)
        return not any(_is_series(list(filter(is_numeral, row))) for row in others)
    return _is_a_scale(cells, body)


def _names_rows(body: Body) -> bool:
    """Say whether the first column names the rows, so that a blank above it is a corner."""
    first = [row[0] for row in body.rows]
    return body.starts_with_row_names() and (all(map(is_word, first)) or _steps(first) == {1})


def _is_series(numerals: list[str]) -> bool:
    """Columns numbered 0, 1, 2..., or many in other even steps."""
    steps = _steps(numerals)
    if steps == {1} and numerals[0] == "0":
        return True
    return len(numerals) >= _EVEN_STEPS and len(steps) == 1 and min(steps) > 0


def _is_a_scale(cells: list[str], body: Body) -> bool:
    """Years or wavelengths as names: they rise, and each is far from the values below it."""
    try:
        names, *rows = (
            [float(row[at].replace(",", ".")) for at in body.numeric]
            for row in [cells, *(row for row in body.rows if row != cells)]
        )
    except (ValueError, IndexError):
        return False
    enough = len(names) >= (2 if any(map(is_word, cells)) else _RISING_STEPS) and len(rows) > 1
    if not enough or any(before >= after for before, after in pairwise(names)):
        return False
    return all(
        name > 10 * max(map(abs, column))
        for name, column in zip(names, zip(*rows, strict=True), strict=True)
    )


def _steps(cells: list[str]) -> set[int]:
    if not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return set()
    return {int(after) - int(before) for before, after in pairwise(cells)}
