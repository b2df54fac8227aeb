"""The bottom eigenpairs of M = A'A, for a sparse A whose rows sum to 0. Always in float64.

The wanted eigenvalues can be 1e-13 of the largest, and the null space often holds more than the
constant vector. Large problems iterate on the inverse of M + shift I, through one Cholesky factor.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array, Backend, Operator
from gpubench.errors import SolverError
from gpubench.stages import lanczos
from gpubench.stages.eigen import check_residuals, first_accurate, with_standard_signs

# All as shares of the norm of M.
_SHIFT = 1e-12
_CLEAR = 1e-10  # everything under this is solved for together, since M's rounding mixes it
_NULL = 1e-20  # measured through A, a true zero comes out far under this
_RESIDUAL = 1e-11
_SPREAD = 1e5  # the range of the inverse's eigenvalues that one Lanczos run resolves


class BottomPairs(NamedTuple):
    values: np.ndarray  # (count,) ascending
    vectors: Array  # (count, n), orthogonal to the constant vector
    solver: str
    null_space: int  # its dimension, the constant vector included


def bottom_eigenpairs(backend: Backend, A: csr_array, count: int) -> BottomPairs:
    """Return the `count` smallest eigenpairs of A'A after the constant vector's."""
    xp, n = backend.xp, A.shape[0]
    times_a, times_transpose = backend.sparse_operator(A), backend.sparse_operator(A.T.tocsr())
    norm = float(
        np.bincount(A.indices, A.data**2).max()
    )  # the largest diagonal entry is close enough

    def matrix() -> Array:
        """M, with the constant vector's eigenvalue lifted over all the others."""
        gram = backend.sparse_gram(A)
        gram += 2 * float(abs(A).sum(axis=0).max() * abs(A).sum(axis=1).max()) / n
        return gram

    def refined(span: Array) -> tuple[np.ndarray, Array]:
        # A's singular values resolve eigenvalues down to eps^2, where M itself stops at eps.
        span = span - span.mean(axis=1, keepdims=True)
        _, singular, mixes = np.linalg.svd(backend.to_host(xp.linalg.qr(times_a(span.T), mode="r")))
        values, vectors = singular[::-1] ** 2, backend.to_device(mixes[::-1]) @ span
        images = times_transpose(times_a(vectors.T)).T
        check_residuals(backend, images, values, vectors, _RESIDUAL * norm)
        return values, vectors

    def iterate(block: int) -> tuple[np.ndarray, Array]:
        solve = backend.factorize(A, _SHIFT * norm)
        return refined(_span_by_inverse(backend, solve, n, count, block, _CLEAR * norm))

    def dense() -> tuple[np.ndarray, Array]:
        size = count + 16
        while True:
            values, span = backend.partial_eigh(matrix(), 0, min(size, n - 1))
            if size >= n - 1 or float(values[-1]) > _CLEAR * norm:
                return refined(span)
            size *= 4

    values, vectors, solver = first_accurate(backend, n, "float64", count, iterate, dense)
    nulls = int((values <= _NULL * norm).sum())
    if nulls:
        vectors[: min(nulls, count)] = standard_basis(backend, vectors[:nulls], count)
    signed = with_standard_signs(backend, vectors[:count])
    return BottomPairs(values[:count], signed, solver, nulls + 1)


def standard_basis(backend: Backend, rows: Array, count: int) -> Array:
    """Return the first `count` vectors of a basis that depends only on the span of `rows`.

    Seeded vectors are projected onto the span and orthonormalised in order, so every solver, back
    end and count gives the same ones, up to sign.
    """
    probes = np.random.default_rng(0).standard_normal((min(count, len(rows)), rows.shape[1]))
    mixes = np.linalg.qr(backend.to_host(rows @ backend.to_device(probes).T))[0]
    return backend.to_device(mixes.T) @ rows


def _span_by_inverse(
    backend: Backend, solve: Operator, n: int, count: int, block: int, clear: float
) -> Array:
    """Return orthonormal rows that span the bottom `count` eigenvectors and all under `clear`.

    The inverse's eigenvalues range too widely for one run: the largest would drown the rest in
    rounding. So each run's vectors are projected out of the next.
    """
    found = backend.to_device(np.full((1, n), n**-0.5))  # the constant vector is known

    def beside_found(rows: Array) -> Array:
        return lanczos.beside(backend, rows, found)

    def inverse(rows: Array) -> Array:
        return beside_found(solve(beside_found(rows)))

    while True:
        wanted = count + 1 - len(found) if len(found) <= count else len(found)
        if not lanczos.has_room(n - len(found), wanted, block):
            raise SolverError(f"the null space has over {len(found)} dimensions")
        values, vectors = lanczos.largest_eigenpairs(
            backend, inverse, n, "float64", wanted, block, tolerance=1e-14, spread=_SPREAD
        )
        lanczos.refuse_hidden_copies(values, block, 1e-13 * values[0])
        # One more solve damps the errors along M's top eigenvectors, which dominate a residual.
        damped = inverse(vectors) / backend.to_device(values[:, None])
        vectors = lanczos.orthonormal(backend, damped, found, np.random.default_rng(0))
        found = backend.xp.concatenate([found, vectors])
        if len(found) > count and 1 / values[-1] > clear:
            return found[1:]
