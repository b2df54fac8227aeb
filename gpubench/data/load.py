"""A path and the user's choices to a `Dataset`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from gpubench.data.archive import Archive
from gpubench.data.dataset import Dataset, from_arrays
from gpubench.data.sources import OnProgress


def load(
    path: str | Path | None,
    *,
    precomputed: bool = False,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Dataset:
    """Read a file, a folder or, for None, scikit-learn's bundled digits.

    The other keywords are the command's data options: see `DataOptions`. With `precomputed`, the
    data is a square matrix of distances. `on_progress(done, total)` follows a folder's pictures.
    """
    if path is not None:
        return from_arrays(path, precomputed=precomputed, on_progress=on_progress, **options)
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    digits = from_arrays(Archive({"X": X, "y": y}), precomputed=precomputed, **options)
    return replace(digits, source="digits")
