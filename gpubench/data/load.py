"""A path and the user's choices to a `Dataset`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpubench.data.archive import Archive, draft_archive
from gpubench.data.dataset import Dataset, from_draft
from gpubench.data.draft import Draft
from gpubench.data.formats import read_file
from gpubench.data.label_file import add_labels
from gpubench.data.labels import named_labels
from gpubench.data.layout import tabulate
from gpubench.data.phrases import listed, quoted
from gpubench.data.roles import draft_table
from gpubench.data.selection import Selection, named
from gpubench.data.table import Table
from gpubench.data.text_rows import Grid
from gpubench.errors import InputError

OnProgress = Callable[[int, int], None]

_NO_LABELS = "none"


def load(
    path: Path | None,
    *,
    labels: str | None = None,
    ignore: Sequence[str] = (),
    matrix: str | None = None,
    missing: str | None = None,
    groups: str | None = None,
    precomputed: bool = False,
    on_progress: OnProgress | None = None,
) -> Dataset:
    """Read a file, a folder of photographs or, for None, scikit-learn's bundled digits.

    The keywords are the command's options of the same names. `on_progress(done, total)` follows
    the pictures of a folder.
    """
    path = None if path is None else Path(path)
    source = "digits" if path is None else path.name or path.resolve().name
    contents = _read(path, source, matrix, on_progress)
    inside, label_file = _locate_labels(None if labels is None else str(labels), contents)
    ignored = (ignore,) if isinstance(ignore, str) else tuple(map(str, ignore))
    # MATLAB code often keeps one sample a column.
    may_transpose = source.lower().endswith(".mat") and not ignored
    column, group_file = _locate_labels(groups, contents)
    if column and not (isinstance(contents, Archive) and contents.find(column)):
        ignored += (column,)
    selection = Selection(inside, labels is None, ignored, matrix, may_transpose)
    draft = _draft(contents, source, selection)
    if label_file is not None:
        add_labels(draft, *label_file, may_transpose)
    elif labels is None and draft.labels is None and draft.label_choices:
        choices = listed(draft.label_choices, 12)
        draft.notes.append(f"No labels were chosen; --labels can name {choices}.")
    if column:
        draft.groups = _draft(contents, source, Selection(column, matrix=matrix)).labels
    elif group_file:
        other = replace(draft, notes=[])
        add_labels(other, *group_file, False)
        draft.groups = other.labels
    elif groups:
        draft.groups = np.arange(len(draft.X))
    return from_draft(draft, source, missing, precomputed)


def _draft(contents: Archive | Table, source: str, selection: Selection) -> Draft:
    if isinstance(contents, Archive):
        return draft_archive(contents, source, selection)
    return draft_table(contents, source, selection)


def _read(
    path: Path | None, source: str, matrix: str | None, on_progress: OnProgress | None
) -> Archive | Table:
    if path is None:
        from sklearn.datasets import load_digits

        X, y = load_digits(return_X_y=True)
        return Archive({"X": X, "y": y})
    try:
        path.stat()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot open {path}: {reason}. Give a local file or folder.") from error
    if path.is_dir():
        return _read_photos(path, on_progress)
    contents = read_file(path, matrix)
    if isinstance(contents, Archive):
        return contents
    if matrix is not None and (isinstance(contents, Table) or contents.separator):
        raise InputError(
            f"--matrix names {quoted(matrix)}, but {source} is a single table. "
            "Leave --matrix out; --ignore drops columns."
        )
    return tabulate(contents, source) if isinstance(contents, Grid) else contents


def _read_photos(folder: Path, on_progress: OnProgress | None) -> Archive:
    from gpubench.data.photos import describe_folder

    photos = describe_folder(folder, on_progress)
    archive = Archive({"X": photos.X}, ids=tuple(photos.file_names), notes=list(photos.notes))
    if photos.y is not None:
        archive.arrays["y"] = named_labels(photos.y, photos.class_names)
    return archive


def _locate_labels(
    labels: str | None, contents: Archive | Table
) -> tuple[str | None, tuple[Path, str | None] | None]:
    """Return the column or array that --labels names, or else the file and the part of it."""
    if labels is None:
        return None, None
    if not labels.strip():
        raise InputError("--labels is empty. Give a column, an array, a file or none.")
    if contents.find(labels) if isinstance(contents, Archive) else named(labels, contents.names):
        return labels, None
    if labels.lower() == _NO_LABELS:
        return None, None
    file, _, part = labels.rpartition(":")
    # Unlike Path's, this test does not raise for a name that is too long or not ours to see.
    is_file = os.path.isfile
    if not labels.lstrip("-").isdigit() and is_file(labels):
        return None, (Path(labels), None)
    return (None, (Path(file), part)) if is_file(file) else (labels, None)
