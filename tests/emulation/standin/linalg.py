"""Factorisations, with the memory order and the silent failures of CuPy's calls to cuSOLVER."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.linalg

from tests.emulation.standin import device
from tests.emulation.standin.array import ndarray, unwrap


@contextmanager
def errstate(*, linalg: str | None = None) -> Iterator[None]:
    if linalg not in (None, "ignore", "raise"):
        raise NotImplementedError(f"linalg={linalg!r}")
    card = device.current()
    previous = card.raises_linalg_errors
    card.raises_linalg_errors = previous if linalg is None else linalg == "raise"
    try:
        yield
    finally:
        card.raises_linalg_errors = previous


def eigh(a: ndarray, UPLO: str = "L") -> tuple[ndarray, ndarray]:
    values, vectors = _factorise(lambda matrix: np.linalg.eigh(matrix, UPLO), _square(a))
    return _row_major(values), _column_major(vectors)


def eigvalsh(a: ndarray, UPLO: str = "L") -> ndarray:
    return eigh(a, UPLO)[0]


def cholesky(a: ndarray) -> ndarray:
    (lower,) = _factorise(lambda matrix: [np.linalg.cholesky(matrix)], _square(a))
    return _row_major(lower)


def inv(a: ndarray) -> ndarray:
    (inverse,) = _factorise(lambda matrix: [np.linalg.inv(matrix)], _square(a))
    return _column_major(inverse) if a.ndim == 2 and a.flags.f_contiguous else _row_major(inverse)


def qr(a: ndarray, mode: str = "reduced") -> Any:
    factors = np.linalg.qr(_matrix(a), mode)
    return _column_major(factors) if mode == "r" else tuple(map(_column_major, factors))


def svd(a: ndarray, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    u, values, vt = _factorise(lambda matrix: np.linalg.svd(matrix, full_matrices), _matrix(a))
    if not compute_uv:
        return _row_major(values)
    if a.ndim > 2:
        return _column_major(u), _row_major(values), _row_major(vt)
    # cuSOLVER takes only tall matrices, and reads a wide one in C order as its transpose.
    arrange = _row_major if a.shape[0] <= a.shape[1] else _column_major
    return arrange(u), _row_major(values), arrange(vt)


def solve(a: ndarray, b: ndarray) -> ndarray:
    matrix = _square(a)
    right = _floating(b)
    if b.ndim != 1 and a.shape[:-1] != b.shape[:-1]:
        raise ValueError("a must have (..., M, M) shape and b must have (..., M, K)")
    columns = right if b.ndim > 1 else np.broadcast_to(right, a.shape[:-1])[..., np.newaxis]
    (solution,) = _factorise(lambda *system: [np.linalg.solve(*system)], matrix, columns)
    return _column_major(solution) if b.ndim > 1 else _row_major(solution[..., 0])


def solve_triangular(
    a: ndarray,
    b: ndarray,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = False,
) -> ndarray:
    matrix = _square(a)
    right = _floating(b).astype(matrix.dtype)  # CuPy does not promote to the wider of the two.
    if b.shape[: a.ndim - 1] != a.shape[:-1] or b.ndim > a.ndim:
        raise ValueError("incompatible dimensions")
    if check_finite and not (np.isfinite(matrix).all() and np.isfinite(right).all()):
        raise ValueError("array must not contain infs or NaNs")

    # cuBLAS divides by a zero on the diagonal without a word, even under errstate.
    (trsm,) = scipy.linalg.get_blas_funcs(["trsm"], [matrix])
    options = {"lower": lower, "trans_a": trans not in (0, "N"), "diag": unit_diagonal}
    columns = right if b.ndim == a.ndim else right[..., np.newaxis]
    for index in np.ndindex(a.shape[:-2]):
        columns[index] = trsm(1, matrix[index], columns[index], **options)

    if overwrite_b and a.ndim == 2 and b.flags.f_contiguous and b.dtype == right.dtype:
        unwrap(b)[...] = right
        return b
    return _column_major(right) if b.ndim == a.ndim else _row_major(right)


def _factorise(routine: Callable, matrix: np.ndarray, *others: np.ndarray) -> list[np.ndarray]:
    """Apply a LAPACK routine to a matrix or a stack. One that fails gives NaN, unless it raises."""
    try:
        with np.errstate(all="ignore"):
            return list(routine(matrix, *others))
    except np.linalg.LinAlgError:
        if device.current().raises_linalg_errors:
            raise

    if matrix.ndim > 2:
        results = [_factorise(routine, *item) for item in zip(matrix, *others, strict=True)]
        return [np.stack(parts) for parts in zip(*results, strict=True)]
    # The identity cannot fail, and so tells the shapes of the results.
    harmless = routine(np.eye(*matrix.shape, dtype=matrix.dtype), *others)
    return [np.full_like(part, np.nan) for part in harmless]


def _floating(array: ndarray) -> np.ndarray:
    if not isinstance(array, ndarray):
        raise np.linalg.LinAlgError("cupy.linalg only supports cupy.ndarray")
    values = unwrap(array)
    return values if values.dtype.kind in "fc" else values.astype(np.float64)


def _matrix(array: ndarray) -> np.ndarray:
    values = _floating(array)
    if values.ndim < 2:
        raise np.linalg.LinAlgError(f"{values.ndim}-dimensional array given, not a matrix")
    return values


def _square(array: ndarray) -> np.ndarray:
    values = _matrix(array)
    if values.shape[-1] != values.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return values


def _row_major(values: np.ndarray) -> ndarray:
    return ndarray(np.ascontiguousarray(values))


def _column_major(matrices: np.ndarray) -> ndarray:
    return ndarray(np.ascontiguousarray(matrices.mT).mT)
