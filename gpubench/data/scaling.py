"""Rescaling on request, and the check for one column that drowns the others."""

import shlex

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.data.phrases import quoted
from gpubench.errors import InputError

_DOMINANT_SHARE = 0.9
_FEWEST_COLUMNS = 5
# A column whose whole range is this many float64 steps of its size holds only rounding.
_ROUNDING_STEPS = 4


def rescale(X: np.ndarray, scale: str) -> np.ndarray:
    """Return X itself for "none", or else a rescaled float64 copy.

    "standard" gives each column mean 0 and variance 1, and makes a constant column 0.
    "unit" gives each row length 1, and leaves a row of zeros as it is.
    """
    if scale == "none":
        return X
    if scale == "standard":
        centred, _ = _centred_columns(X)
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X))
        return np.divide(centred, spread, out=centred, where=spread > 0)
    if scale == "unit":
        rows, _ = _near_one(X, axis=1)
        length = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        return np.divide(rows, length, out=rows, where=length > 0)
    raise InputError(f"--scale is {quoted(scale)}; choose none, standard or unit.")


def refuse_dominant_column(dataset: Dataset) -> None:
    """Stop if one of a table's five or more features holds over 90% of the variance."""
    if not dataset.is_table or dataset.X.shape[1] < _FEWEST_COLUMNS:
        return
    centred, exponents = _centred_columns(dataset.X)
    squares = np.einsum("ij,ij->j", centred, centred)
    if not squares.any():
        return
    variances = np.ldexp(squares, 2 * (exponents - exponents[squares > 0].max()))
    top = int(variances.argmax())
    share = variances[top] / variances.sum()
    if share > _DOMINANT_SHARE:
        name = dataset.feature_names[top] if dataset.feature_names else str(top + 1)
        raise InputError(
            f"Column {quoted(name)} holds {share:.1%} of the variance of the {len(variances):,} "
            "features, so it would decide the result alone. If it is an id or a label, add "
            f"--ignore {shlex.quote(name)}. If it is only in larger units, add --scale standard. "
            "To go on as it is, add --scale none."
        )


def _near_one(X: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Divide exactly by powers of two, so that no square overflows or vanishes."""
    X = np.asarray(X, dtype=np.float64)
    _, exponents = np.frexp(np.abs(X).max(axis=axis, keepdims=True))
    return np.ldexp(X, -exponents, order="C"), exponents.ravel()


def _centred_columns(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    columns, exponents = _near_one(X, axis=0)
    constant = np.ptp(columns, axis=0) <= _ROUNDING_STEPS * np.spacing(0.5)
    columns -= columns[0].copy()  # A large offset would cost the mean its last digits.
    columns -= columns.mean(axis=0)
    columns[:, constant] = 0
    return columns, exponents
