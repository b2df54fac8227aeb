"""Labels from a second file."""

from collections import Counter
from itertools import takewhile
from pathlib import Path

import numpy as np

from gpubench.data.archive import Archive
from gpubench.data.draft import Draft
from gpubench.data.formats import read_file
from gpubench.data.labels import LIKELY_LABEL_NAMES, label_vector
from gpubench.data.layout import tabulate
from gpubench.data.numerals import is_word
from gpubench.data.phrases import column_title, counted, listed, quoted
from gpubench.data.roles import distinct_names, likely_label_columns
from gpubench.data.selection import find_label_column
from gpubench.data.table import Table
from gpubench.data.text_rows import Grid
from gpubench.errors import InputError


def add_labels(draft: Draft, path: Path, part: str | None, may_transpose: bool) -> None:
    """Give the draft the labels in `path`, from its column or array `part` if that is given."""
    contents = read_file(path)
    if isinstance(contents, Grid) and contents.separator == " ":
        contents = _rejoin(contents)
    if isinstance(contents, Archive):
        labels, origin = _from_archive(contents, path, part)
    elif isinstance(contents, Grid) and _is_a_list(contents):
        labels, origin = _from_list(contents, len(draft.X), path.name)
    else:
        table = tabulate(contents, path.name) if isinstance(contents, Grid) else contents
        labels, origin = _from_table(table, path, part, draft)
    draft.set_labels(labels, origin, may_transpose)
    draft.notes.append(f"The labels are from {origin}.")


def _from_archive(archive: Archive, path: Path, part: str | None) -> tuple[np.ndarray, str]:
    every = [*archive.arrays, *archive.unreadable]
    choices = archive.likely_labels()[:1] or archive.vectors() or every
    name = archive.find(part) if part else choices[0] if len(choices) == 1 else None
    if name is None:
        raise InputError(
            f"{path.name} holds {listed(every, 20) or 'no array'}. "
            f"Name the one with the labels: --labels {path}:NAME."
        )
    origin = path.name if len(every) == 1 else f"array {quoted(name)} of {path.name}"
    return label_vector(archive.get(name), origin), origin


def _rejoin(grid: Grid) -> Grid:
    """A line such as "type 1" is one label, though in a data file it would be two cells."""
    if not any(is_word(cell) for row in grid.rows[1:] for cell in row.filled()):
        return grid
    if len({row.cells[0] for row in grid.rows}) > 0.9 * len(grid.rows):
        return grid  # Each label follows the name of its row.
    lines = [(row.line, [" ".join(row.filled())]) for row in grid.rows]
    return Grid.of([*lines, (grid.last_line, [])], grid.separator)


def _is_a_list(grid: Grid) -> bool:
    return len(grid.rows) == 1 or all(row.filled() == [row.cells[0]] for row in grid.rows)


def _from_list(grid: Grid, n: int, name: str) -> tuple[np.ndarray, str]:
    """Read one label a line, or all on one line."""
    if not grid.rows:
        return np.empty(0), name
    if len(grid.rows) == 1 and len(grid.rows[0].cells) > 1:
        return grid.rows[0].cells, name
    by_line = {row.line: row.cells[0] for row in grid.rows}
    start = 1
    if (header := _header_position(list(by_line.values()), n)) is not None:
        start = grid.rows[header].line + 1
        name = f"{name} (below its header, {quoted(by_line[start - 1])})"
        by_line = {line: label for line, label in by_line.items() if line >= start}
    if len(by_line) < n <= grid.last_line - start + 1 and max(by_line, default=0) < start + n:
        # The count shows that the empty lines are blank labels.
        return np.array([by_line.get(start + row, "") for row in range(n)]), name
    return np.array(list(by_line.values())), name


def _header_position(values: list[str], n: int) -> int | None:
    """A header is a word that stands once, above labels that are numbers or that repeat."""
    counts = Counter(values)
    top = list(takewhile(lambda value: counts[value] == 1 and is_word(value), values))
    for at, value in enumerate(top):
        if value.lower() in LIKELY_LABEL_NAMES:
            return at
    rest = values[1:]
    unlike_rest = all(counts[value] > 1 for value in rest) or not any(map(is_word, rest))
    return 0 if top and (len(rest) == n or unlike_rest) else None


def _from_table(table: Table, path: Path, part: str | None, draft: Draft) -> tuple[np.ndarray, str]:
    keys = {at: distinct_names(column) for at, column in enumerate(table.columns)}
    at = find_label_column(part, table.names) if part else _guess_column(table, keys, path)
    labels = table.columns[at].values
    origin = f"column {column_title(table.columns[at].name, at)} of {path.name}"
    others = [ids for ids in (table.ids, *(keys[key] for key in keys if key != at)) if ids]
    if not others:
        return labels, origin
    own_ids = set(draft.ids or ())
    ids = max(others, key=lambda ids: len(own_ids.intersection(ids)))
    counts_from_zero = ids == tuple(map(str, range(len(ids))))
    if draft.ids and not own_ids.isdisjoint(ids) and not counts_from_zero:
        label_of = dict(zip(ids, labels.tolist(), strict=True))
        matched = np.array([label_of.get(row_id) for row_id in draft.ids], dtype=object)
        found = counted(len(own_ids.intersection(ids)), "row")
        return matched, f"{origin}, matched by name to {found}"
    return labels, f"{origin}, in the order of its rows"


def _guess_column(table: Table, keys: dict[int, tuple[str, ...] | None], path: Path) -> int:
    repeating = [at for at, ids in keys.items() if ids is None and table.columns[at].values.any()]
    choices = likely_label_columns(table)[:1] or repeating or list(keys)
    if len(choices) != 1:
        titles = listed((column_title(name, at) for at, name in enumerate(table.names)), 20)
        raise InputError(
            f"{path.name} has columns {titles}. "
            f"Name the one with the labels: --labels {path}:COLUMN."
        )
    return choices[0]
