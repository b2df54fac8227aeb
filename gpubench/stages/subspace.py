"""Chebyshev-filtered subspace iteration on a stack of matrices. Vectors are rows.

It takes more arithmetic than Lanczos, but in few and large products, and the host looks only once
a round. That suits a GPU while one matrix is too small to fill it.

Each step is Chebyshev's recurrence, Y+ = 2 Y A / h - Y-, which damps the eigenvalues within +-h,
the smallest in the block. Both Y+ and Y are then mixed by the triangular matrix that makes Y+
orthonormal, which keeps the recurrence exact and sorts the rows by the size of their eigenvalues.
The filter is symmetric, since Isomap has nearly as many large negative eigenvalues as positive
ones: holding them in the block takes several times fewer steps than damping them.
"""

from collections.abc import Sequence
from functools import reduce
from operator import matmul
from typing import Any

import numpy as np

from gpubench.backends.base import Array, Backend

_POWER_STEPS, _STEPS_A_ROUND, _MAX_ROUNDS = 3, 4, 16
_SPARES = 2  # converged beyond the count, since the rows are not quite sorted


def block_size(count: int) -> int:
    """Room for as many negative eigenvalues as wanted ones, and for a gap after them."""
    return 32 * -(-(12 * count // 5 + 16) // 32)


def suits(backend: Backend, n: int, dtype: Any, count: int) -> bool:
    return n in backend.subspace_sizes(dtype) and n >= 2 * block_size(count)


def leading_spans(
    backend: Backend,
    factors: Sequence[Array],
    count: int,
    tolerance: float,
    negligible: float | None,
) -> list[Array | None]:
    """Return orthonormal rows that span each matrix's top `count` eigenvectors, or else None.

    The (batch, n, n) `factors` multiply to the symmetric matrices. Eigenvalues under `negligible`
    times the largest are not sought, and residuals are within `tolerance` of that largest. With
    None there, each residual is within `tolerance` of its own eigenvalue.
    """
    xp, (batch, n, _), dtype = backend.xp, factors[0].shape, factors[0].dtype
    block, eps = block_size(count), float(np.finfo(dtype).eps)

    def times_matrix(rows: Array) -> Array:
        return reduce(matmul, factors, rows)

    def orthonormal_mix(rows: Array, shift: float = 0.0) -> Array:
        grams = rows @ rows.transpose(0, 2, 1)
        if shift:
            grams.reshape(len(rows), -1)[:, :: block + 1] *= 1 + shift
        return backend.inverse_cholesky(grams)

    rows = xp.empty((batch, block, n), dtype)
    rows[:] = backend.to_device(np.random.default_rng(0).random((block, n), "float32") - 0.5)
    for _ in range(_POWER_STEPS):
        rows = times_matrix(rows)
        # Until the rows are sorted they are nearly parallel, and a plain factor would not exist.
        for _ in range(2):
            rows = orthonormal_mix(rows, 2 * block * eps) @ rows

    spans: list[Array | None] = [None] * batch
    members, behind = np.arange(batch), xp.zeros(rows.shape, dtype)
    for rounds_left in reversed(range(_MAX_ROUNDS)):
        mix = orthonormal_mix(rows)
        rows, behind = mix @ rows, mix @ behind
        images = times_matrix(rows)
        leaks = images - images @ rows.transpose(0, 2, 1) @ rows
        sums = ((one * images).sum(axis=2) for one in (rows, images))
        quotients, squares, leaked = backend.fetch(*sums, (leaks * leaks).sum(axis=2))
        with np.errstate(all="ignore"):
            outlooks = [
                _outlook(*one, count, tolerance, negligible)
                for one in zip(quotients, np.sqrt(squares), np.sqrt(leaked), strict=True)
            ]
        steps_needed, half_widths = np.array(outlooks).T
        for place in np.flatnonzero(steps_needed == 0):
            spans[members[place]] = rows[place].copy()
        going = np.flatnonzero((steps_needed > 0) & (steps_needed <= rounds_left * _STEPS_A_ROUND))
        if not len(going):
            break
        if len(going) < len(members):
            members, kept = members[going], backend.to_device(going)
            rows, behind, images, *factors = (one[kept] for one in (rows, behind, images, *factors))

        scales = backend.to_device(2 / half_widths[going, None, None], dtype)
        for step in range(_STEPS_A_ROUND):
            ahead = (times_matrix(rows) if step else images) * scales - behind
            mix = orthonormal_mix(ahead)
            rows, behind = mix @ ahead, mix @ rows
    return spans


def _outlook(
    quotients: np.ndarray,
    sizes: np.ndarray,
    residuals: np.ndarray,
    count: int,
    tolerance: float,
    negligible: float | None,
) -> tuple[float, float]:
    """Return about how many more steps one matrix needs, or NaN, and its filter's half-width.

    For each row y, these are y A y', |y A|, and the length of the part of y A outside the block.
    """
    floor = (negligible or 0) * sizes.max()
    half_width = max(sizes.min(), floor / 4)
    # A row's quotient is its size if its eigenvalue is positive, and minus that if it is negative.
    positive_before = np.cumsum(np.r_[0, 1 + quotients / sizes][:-1]) / 2
    wanted = (positive_before < count + _SPARES) & (sizes > floor / 2)
    if wanted[-1] or not wanted.any() or not np.isfinite(residuals).all():
        return np.nan, half_width
    limits = tolerance * (sizes if negligible is None else sizes.max())
    gains = np.log(np.maximum(residuals / limits, 1)) / np.arccosh(sizes / half_width)
    return gains[wanted].max(), half_width
