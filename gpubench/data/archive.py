"""Features and labels from a file of named arrays."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpubench.data.draft import Draft
from gpubench.data.labels import LIKELY_LABEL_NAMES, could_be_classes, label_vector
from gpubench.data.matrix import as_matrix
from gpubench.data.phrases import column_title, listed, quoted
from gpubench.data.selection import Selection, find_ignored, find_label_column, named
from gpubench.errors import InputError

# With the names that MATLAB's clustering benchmarks give their ground truth.
_LIKELY_ARRAYS = (*LIKELY_LABEL_NAMES, "gnd", "gt", "truth", "truelabel")


@dataclass
class Archive:
    """A file's arrays, dense or sparse. A name such as obsm/X_pca is a path within the file."""

    arrays: dict[str, Any]
    ids: tuple[str, ...] | None = None
    column_names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)  # Why, and the remedy.
    notes: list[str] = field(default_factory=list)

    def find(self, wanted: str) -> str | None:
        """Return the array with this name or last part of a name. X{1} means X/1."""
        wanted = re.sub(r"\{(\d+)\}", r"/\1", wanted)
        names = [*self.arrays, *self.unreadable]
        found = named(wanted, names)
        if not found and not wanted.isdigit():
            found = named(wanted, [_last_part(name) for name in names])
        return names[found[0]] if len(found) == 1 else None

    def get(self, name: str) -> Any:
        if name in self.unreadable:
            raise InputError(self.unreadable[name])
        return self.arrays[name]

    def matrices(self) -> list[str]:
        return [name for name, array in self.arrays.items() if _is_matrix(array)]

    def vectors(self) -> list[str]:
        shapes = {name: array.shape for name, array in self.arrays.items() if array.ndim <= 2}
        return [name for name, shape in shapes.items() if sum(size > 1 for size in shape) == 1]

    def likely_labels(self) -> list[str]:
        names = [*self.arrays, *self.unreadable]
        return [
            name
            for likely in _LIKELY_ARRAYS
            for name in names
            if _last_part(name).lower() == likely
        ]

    def describe(self, names: list[str]) -> str:
        shapes = (" x ".join(map(str, self.arrays[name].shape)) or "1" for name in names)
        return listed((f"{name} ({shape})" for name, shape in zip(names, shapes, strict=True)), 20)


def draft_archive(archive: Archive, source: str, selection: Selection) -> Draft:
    label_array = archive.find(selection.labels) if selection.labels else None
    matrix = _choose_matrix(archive, source, selection.matrix, label_array)
    title = source if len(archive.arrays) == 1 else f"Array {quoted(matrix)} of {source}"
    draft = Draft(as_matrix(archive.get(matrix), title), ids=archive.ids, notes=[*archive.notes])
    draft.feature_names = archive.column_names.get(matrix)
    if others := [name for name in archive.matrices() if name not in (matrix, label_array)]:
        choices = archive.describe(others)
        draft.notes.append(f"The features are array {quoted(matrix)}; --matrix can name {choices}.")
    if selection.labels is None and selection.guess_labels:
        label_array = _guess_labels(archive, matrix, draft)
    if label_array is not None:
        origin = f"array {quoted(label_array)} of {source}"
        labels = label_vector(archive.get(label_array), origin)
        draft.set_labels(labels, origin, selection.may_transpose)
    if draft.ids is not None and len(draft.ids) != len(draft.X):
        draft.ids = None
    _take_columns(draft, archive, None if label_array else selection.labels, selection.ignore)
    return draft


def _choose_matrix(archive: Archive, source: str, wanted: str | None, labels: str | None) -> str:
    if wanted is not None:
        if found := archive.find(wanted):
            return found
        raise InputError(
            f"--matrix names {quoted(wanted)}, but {source} has no such array. "
            f"Choose from {archive.describe(archive.matrices() or list(archive.arrays))}."
        )
    if "X" in archive.arrays or "X" in archive.unreadable:
        return "X"
    matrices = [name for name in archive.matrices() if name != labels]
    unlike_labels = [name for name in matrices if name not in archive.likely_labels()]
    if len(choices := unlike_labels or matrices) == 1:
        return choices[0]
    if choices:
        raise InputError(
            f"{source} holds several matrices: {archive.describe(choices)}. "
            f"Name one, for example with --matrix {choices[0]}."
        )
    held = archive.describe(list(archive.arrays))
    raise InputError(
        " ".join(
            [
                f"{source} holds no matrix of numbers (rows x features){held and ', only '}{held}.",
                *(list(archive.unreadable.values())[:1] or ["Give the file with the features."]),
            ]
        )
    )


def _guess_labels(archive: Archive, matrix: str, draft: Draft) -> str | None:
    for name in archive.likely_labels():
        if name != matrix:
            if name != "y":
                draft.notes.append(f"The labels are array {quoted(name)}, going by its name.")
            return name
    vectors = {name: archive.arrays[name] for name in archive.vectors()}
    draft.label_choices = [
        name
        for name, vector in vectors.items()
        if len(draft.X) in vector.shape and could_be_classes(label_vector(vector, name))
    ]
    return None


def _take_columns(
    draft: Draft, archive: Archive, labels: str | None, ignore: tuple[str, ...]
) -> None:
    """Take the label column and the ignored columns out of the matrix."""
    names = draft.feature_names or [""] * draft.X.shape[1]
    left_out = find_ignored(ignore, names)
    if left_out:
        titles = listed(column_title(names[at], at) for at in left_out)
        draft.notes.append(f"Left out as asked: column {titles}.")
    if labels is not None:
        if archive.vectors() and not (named(labels, names) or labels.lstrip("-").isdigit()):
            raise InputError(
                f"--labels names {quoted(labels)}, but there is no such array, column or file. "
                f"Choose from {listed(archive.vectors(), 30)}."
            )
        at = find_label_column(labels, names)
        draft.labels = draft.X[:, at].copy()
        draft.notes.append(f"The labels are column {column_title(names[at], at)}.")
        left_out.append(at)
    if left_out:
        draft.positions = sorted(set(range(len(names))).difference(left_out))
        draft.X = np.ascontiguousarray(draft.X[:, draft.positions])
        if draft.feature_names:
            draft.feature_names = tuple(names[at] for at in draft.positions)


def _is_matrix(array: Any) -> bool:
    return len(array.shape) > 1 and min(array.shape[:2]) > 1 and array.dtype.kind in "biufc"


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]
