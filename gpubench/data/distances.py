"""A square matrix of distances, given on purpose or by mistake."""

import numpy as np

from gpubench.data.draft import Draft
from gpubench.errors import InputError

_FEWEST_ROWS = 4


def refuse_distances(X: np.ndarray, source: str) -> None:
    """Stop at a symmetric matrix with zeros on its diagonal and few elsewhere, unlike a graph's."""
    n = len(X)
    if X.shape != (n, n) or n < _FEWEST_ROWS or X.max() <= 0:
        return
    rounding = 1e-6 * X.max()
    hollow = np.abs(X.diagonal()).max() <= rounding and X.min() >= -rounding
    if hollow and 2 * np.count_nonzero(X) > X.size and np.abs(X - X.T).max() <= 1e3 * rounding:
        raise InputError(
            f"{source} holds distances: it is {n:,} x {n:,} and symmetric, with zeros on its "
            "diagonal. Add --metric precomputed."
        )


def square_up(draft: Draft, source: str, missing: str | None) -> None:
    """Check that each row has its column, and put the columns in the order of the rows."""
    n, p = draft.X.shape
    if n != p:
        raise InputError(
            f"--metric precomputed needs a square matrix, but {source} has {n:,} rows and {p:,} "
            "columns of numbers. Name any other column with --labels, --id or --ignore."
        )
    if missing is not None and not np.isfinite(draft.X).all():
        raise InputError(
            f"{source} lacks some distances, and --missing {missing} cannot mend a matrix of "
            "them. Give every distance."
        )
    names = draft.feature_names
    if draft.ids and names and names != draft.ids and sorted(names) == sorted(set(draft.ids)):
        place = {name: at for at, name in enumerate(names)}
        draft.X = np.ascontiguousarray(draft.X[:, [place[name] for name in draft.ids]])
        draft.feature_names = draft.ids
