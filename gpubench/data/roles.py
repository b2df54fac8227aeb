"""Which columns of a table are features, which is the label, and which names the rows."""

import re

import numpy as np

from gpubench.data.draft import Draft
from gpubench.data.labels import LIKELY_LABEL_NAMES, are_measurements, class_name, could_be_classes
from gpubench.data.numerals import is_gap, read_numbers
from gpubench.data.phrases import column_title, listed
from gpubench.data.selection import Selection, find_ignored, find_label_column
from gpubench.data.table import Column, Table
from gpubench.errors import InputError

# What pandas, R and Spark call an index that they saved or read back.
_INDEX_NAME = re.compile(r"|index|unnamed: \d+(\.\d+)?|level_\d|__index_level_\d__|\.\.\.1|_c0")
_COUNTER_NAME = re.compile(r"#|id|idx|n[or]\.?|row|row[ _]?(id|number|names?)")
_FEWEST_ROWS_OF_A_COUNTER = 10  # Fewer may count up by chance.
_MOST_CLASSES_BESIDE_X = 20


def draft_table(table: Table, source: str, selection: Selection) -> Draft:
    ignored = find_ignored(selection.ignore, table.names)
    label, spare_labels, label_notes = _choose_labels(table, selection, ignored)
    taken = {*ignored, *spare_labels, label}
    free = [at for at in range(len(table.columns)) if at not in taken]
    numbers, number_notes = read_numbers(table, free)
    empty = [at for at in free if _is_empty(table.columns[at], numbers.get(at))]
    numbers = {at: values for at, values in numbers.items() if at not in empty}
    first = min(set(range(len(table.columns))).difference(empty), default=0)
    indices = [at for at in numbers if _is_row_index(table, at, numbers[at], at == first)]
    text = sorted(set(free).difference(numbers, empty))
    features = [at for at in numbers if at not in indices]
    left_out = {
        "as asked": [at for at in ignored if at != label],
        "as named like labels": spare_labels,
        "as a row index": indices,
        "as text": text,
        "as empty": [at for at in empty if table.columns[at].name or not table.has_header],
    }
    left_notes = [
        f"Left out {why}: column {_titles(table, columns)}."
        for why, columns in left_out.items()
        if columns
    ]
    if not features:
        raise InputError(
            " ".join([f"{source} has no column of numbers to use as a feature.", *left_notes])
            + " Give a table with one row a sample and one column a measurement."
        )
    X = np.empty((len(numbers[features[0]]), len(features)))
    for feature, at in enumerate(features):
        X[:, feature] = numbers[at]
    ids, id_notes = _row_names(table, [*text, *indices])
    draft = Draft(
        X,
        ids=ids,
        feature_names=tuple(table.columns[at].name or str(at + 1) for at in features),
        positions=features,
        cell_text=lambda row, feature: table.columns[features[feature]].text(row),
        lines=table.lines,
        label_choices=[
            _titles(table, [at]) for at in text if could_be_classes(table.columns[at].values)
        ],
        notes=[*table.notes, *label_notes, *left_notes, *id_notes, *number_notes],
    )
    if label is not None:
        draft.labels = table.columns[label].values
    return draft


def likely_label_columns(table: Table) -> list[int]:
    names = [name.lower() for name in table.names]
    return [at for likely in LIKELY_LABEL_NAMES for at, name in enumerate(names) if name == likely]


def distinct_names(column: Column) -> tuple[str, ...] | None:
    """Return the cells as text, if each row has one of its own."""
    values = column.values.tolist()
    names = tuple(values if column.is_text else map(class_name, values))
    return names if all(names) and len(set(names)) == len(names) else None


def _choose_labels(
    table: Table, selection: Selection, ignored: list[int]
) -> tuple[int | None, list[int], list[str]]:
    """Return the label column, other columns that are named like one, and notes."""
    likely = [at for at in likely_label_columns(table) if at not in ignored]
    label = find_label_column(selection.labels, table.names) if selection.labels else None
    measured = [at for at in likely if at != label and _is_measured(table, at)]
    likely = [at for at in likely if at not in measured]
    notes = []
    if label is not None:
        # A header of numbers makes "3" both a name and a position, so say which was taken.
        place = f" (position {label + 1})" if table.columns[label].name.isdigit() else ""
        notes.append(f"The labels are column {_titles(table, [label])}{place}.")
    elif selection.guess_labels and likely:
        label = likely[0]
        notes.append(f"The labels are column {_titles(table, [label])}, going by its name.")
    elif selection.guess_labels and table.default_labels not in (None, *ignored):
        label = table.default_labels
        notes.append("The labels are the last column, as is usual in this format.")
    elif selection.guess_labels and (targets := [at for at in measured if not _is_axis(table, at)]):
        raise InputError(
            f"Column {_titles(table, targets[:1])} is named like labels, but holds measurements. "
            f"Leave it out with --ignore {table.columns[targets[0]].name}, "
            "or keep it as a feature with --labels none."
        )
    if measured:
        notes.append(f"Column {_titles(table, measured)} holds measurements, so it is a feature.")
    return label, [at for at in likely if at != label], notes


def _is_axis(table: Table, at: int) -> bool:
    names = [name.lower() for name in table.names]
    return names[at] == "y" and "x" in names


def _is_measured(table: Table, at: int) -> bool:
    values = table.columns[at].values
    many = len(set(values.tolist())) > _MOST_CLASSES_BESIDE_X
    coordinate = _is_axis(table, at) and many and at in read_numbers(table, [at])[0]
    return coordinate or are_measurements(values)


def _is_empty(column: Column, numbers: np.ndarray | None) -> bool:
    if numbers is not None and not np.isnan(numbers).all():
        return False
    return not column.is_text or all(map(is_gap, column.values.tolist()))


def _is_row_index(table: Table, at: int, values: np.ndarray, is_first: bool) -> bool:
    name = table.columns[at].name
    if table.has_header and (name or is_first) and _INDEX_NAME.fullmatch(name.lower()):
        whole = bool(np.all(values == np.round(values)))
        # After a shuffle or a concatenation, a saved index neither counts up nor is distinct.
        return whole and (name.lower() != "index" or len(np.unique(values)) > len(values) / 2)
    if values[0] not in (0, 1) or not np.array_equal(values, values[0] + np.arange(len(values))):
        return False
    named_so = bool(_COUNTER_NAME.fullmatch(name.lower()))
    return named_so or (is_first and len(values) >= _FEWEST_ROWS_OF_A_COUNTER)


def _row_names(table: Table, candidates: list[int]) -> tuple[tuple[str, ...] | None, list[str]]:
    if table.ids is None:
        for at in sorted(candidates):
            names = distinct_names(table.columns[at])
            if names and names != tuple(map(str, range(len(names)))):
                return names, [f"Column {_titles(table, [at])} names the rows."]
    return table.ids, []


def _titles(table: Table, positions: list[int]) -> str:
    return listed((column_title(table.columns[at].name, at) for at in positions), 12)
