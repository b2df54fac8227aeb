"""A path and the user's choices to a `Dataset`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from gpubench.data.archive import draft_archive
from gpubench.data.dataset import Dataset, from_draft
from gpubench.data.readers import numpy_files
from gpubench.data.selection import Selection


def load(
    path: Path | None,
    *,
    labels: str | None = None,
    ignore: Sequence[str] = (),
    matrix: str | None = None,
    missing: str | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Dataset:
    if path is None:
        from sklearn.datasets import load_digits

        X, y = load_digits(return_X_y=True)
        archive, source = numpy_files.Archive({"X": X, "y": y}), "digits"
    else:
        archive, source = numpy_files.read(path), path.name
    selection = Selection(labels, True, tuple(ignore), matrix)
    return from_draft(draft_archive(archive, source, selection), source, missing)
