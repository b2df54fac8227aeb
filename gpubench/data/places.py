"""Where the labels, the groups and the ids are: as the user says, or going by names."""

import os
import shlex
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from gpubench.data.archive import Archive
from gpubench.data.join import Annotation, Key
from gpubench.data.labels import are_measurements, class_names_of, label_vector, likely_labels
from gpubench.data.numerals import rough_values
from gpubench.data.options import find_column, named
from gpubench.data.phrases import listed, quoted
from gpubench.data.second_file import read_annotation
from gpubench.data.table import Table, row_names
from gpubench.errors import InputError

# A column of the table, values from outside it, or nowhere.
Place = int | Annotation | None

_MOST_CLASSES_BESIDE_X = 20


def locate(wanted: Any, option: str, table: Table, archive: Archive, encoding: str | None) -> Place:
    """A name wins over "none", over a file and over a position."""
    if wanted is None:
        return None
    if not isinstance(wanted, str | Integral | os.PathLike):
        origin = "y" if option == "--labels" else option[2:]
        ids = row_names(wanted.index) if hasattr(wanted, "iloc") else None
        keys = [Key.of_index(ids)] if ids else []
        return Annotation(
            label_vector(wanted, origin), origin, keys, is_indexed=hasattr(wanted, "iloc")
        )
    if not (wanted := str(wanted)).strip():
        raise InputError(f"{option} is empty. Give a column, an array, a file or none.")
    if name := archive.find(wanted):
        return from_array(archive, name)
    if not named(wanted, table.names) and not wanted.lstrip("-").isdigit():
        if wanted.lower() == "none":
            return None
        file, _, part = wanted.rpartition(":")
        for path, inside in (wanted, None), (file, part):
            # Unlike Path's, this test does not raise for a name that is too long or not ours.
            if option != "--id" and os.path.exists(path):  # noqa: PTH110
                found = read_annotation(Path(path), inside, option, table, encoding)
                return replace(found, in_own_file=True)
        if archive.vectors():
            raise InputError(
                f"{option} names {quoted(wanted)}, but there is no such array, column or file. "
                f"Choose from {listed(archive.vectors(), 30)}."
            )
    return find_column(wanted, table.names, option)


def from_array(archive: Archive, name: str) -> Annotation:
    origin = f"array {quoted(name)}"
    return Annotation(label_vector(archive.get(name), origin), origin)


def label_columns(table: Table, free: set[int], must_guess: bool) -> tuple[list[int], list[str]]:
    """Return those of the `free` columns that are named like labels and could be, and notes."""
    likely = [] if table.is_matrix else [at for at in likely_labels(table.names) if at in free]
    coordinates = [at for at in likely if _is_coordinate(table, at)]
    measured = [at for at in likely if at in coordinates or are_measurements(table.columns[at])]
    likely = [at for at in likely if at not in measured]
    targets = [at for at in measured if at not in coordinates]
    if must_guess and targets and not likely and table.default_labels not in free:
        name = shlex.quote(table.names[targets[0]])
        raise InputError(
            f"Column {table.titles(targets[:1])} is named like labels, but holds measurements. "
            f"Leave it out with --ignore {name}, keep it as a feature with --labels none, or take "
            f"its values as classes with --labels {name} --exact-labels."
        )
    note = f"Column {table.titles(measured)} holds measurements, so it is a feature."
    return likely, [note] if measured else []


def _is_coordinate(table: Table, at: int) -> bool:
    """A y beside an x is one if it takes many values, or about as many as x."""
    if table.names[at].lower() != "y" or not (beside := named("x", table.names)):
        return False
    x, y = (rough_values(class_names_of(table.columns[c])) for c in (beside[0], at))
    across, down = (len(np.unique(values[np.isfinite(values)])) for values in (x, y))
    return (
        down > _MOST_CLASSES_BESIDE_X
        or (down > 2 and 0 < across <= 3 * down)
        or bool(np.any(y % 1 > 0))
    )
