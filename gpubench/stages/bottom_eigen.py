"""The bottom eigenpairs of M = A'A, for a sparse A whose rows sum to 0. Always in float64.

The wanted eigenvalues can be 1e-13 of the largest, and the null space often holds more than the
constant vector. Large problems iterate on the inverse of M + shift I, through one Cholesky factor.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array, Backend, Operator
from gpubench.errors import SolverError
from gpubench.stages import lanczos, subspace
from gpubench.stages.eigen import (
    accepted,
    check_residuals,
    first_accurate,
    misfits,
    require_accurate,
    with_standard_signs,
)
from gpubench.stages.together import Request

# All as shares of the norm of M.
_SHIFT = 1e-12
_BATCH_SHIFT = 1e-8  # larger, since an explicit inverse factor rounds more than a solve
_CLEAR = 1e-10  # everything under this is solved for together, since M's rounding mixes it
_NULL = 1e-20  # measured through A, a true zero comes out far under this
_RESIDUAL = 1e-11
_SPREAD = 1e5  # the range of the inverse's eigenvalues that one Lanczos run resolves


class BottomPairs(NamedTuple):
    values: np.ndarray  # (count,) ascending
    vectors: Array  # (count, n), orthogonal to the constant vector
    solver: str
    null_space: int  # its dimension, the constant vector included


class _Problem:
    def __init__(self, backend: Backend, A: csr_array, count: int) -> None:
        self.backend, self.A, self.count, self.n = backend, A, count, A.shape[0]
        self.times_a = backend.sparse_operator(A)
        self.times_transpose = backend.sparse_operator(A, transposed=True)
        # The largest diagonal entry is close enough.
        self.norm = float(np.bincount(A.indices, A.data**2).max())

    def times_m(self, rows: Array) -> Array:
        return self.times_transpose(self.times_a(rows.T)).T

    def matrix(self, lift: float) -> Array:
        """M, with the constant vector's eigenvalue raised to `lift`."""
        gram = self.backend.sparse_gram(self.A)
        gram += lift / self.n
        return gram

    def shifted_matrix(self) -> Array:
        matrix = self.matrix(4 * self.norm)  # the trace puts most eigenvalues under that
        matrix.ravel()[:: self.n + 1] += _BATCH_SHIFT * self.norm
        return matrix

    def refined(self, span: Array) -> tuple[np.ndarray, Array]:
        """A's singular values resolve eigenvalues down to eps^2, where M itself stops at eps."""
        backend, span = self.backend, span - span.mean(axis=1, keepdims=True)
        triangle = backend.xp.linalg.qr(self.times_a(span.T), mode="r")
        _, singular, mixes = np.linalg.svd(backend.to_host(triangle))
        values, vectors = singular[::-1] ** 2, backend.to_device(mixes[::-1]) @ span
        check_residuals(backend, self.times_m(vectors), values, vectors, _RESIDUAL * self.norm)
        return values, vectors

    def standardised(self, values: np.ndarray, vectors: Array, solver: str) -> BottomPairs:
        count, nulls = self.count, int((values <= _NULL * self.norm).sum())
        if nulls:
            vectors[: min(nulls, count)] = standard_basis(self.backend, vectors[:nulls], count)
        signed = with_standard_signs(self.backend, vectors[:count])
        return BottomPairs(values[:count], signed, solver, nulls + 1)

    def solve(self) -> BottomPairs:
        backend, A, n, count, clear = self.backend, self.A, self.n, self.count, _CLEAR * self.norm

        def iterate(block: int) -> tuple[np.ndarray, Array]:
            solve = backend.factorize(A, _SHIFT * self.norm)
            return self.refined(_span_by_inverse(backend, solve, n, count, block, clear))

        def dense() -> tuple[np.ndarray, Array]:
            size, over_all = count + 16, 2 * abs(A).sum(axis=0).max() * abs(A).sum(axis=1).max()
            while True:
                values, span = backend.partial_eigh(self.matrix(over_all), 0, min(size, n - 1))
                if size >= n - 1 or float(values[-1]) > clear:
                    return self.refined(span)
                size *= 4

        return self.standardised(*first_accurate(backend, n, "float64", count, iterate, dense))


def bottom_request(backend: Backend, A: csr_array, count: int) -> Request:
    """Ask for the `count` smallest eigenpairs of A'A after the constant vector's."""
    if subspace.suits(backend, A.shape[0], "float64", count):
        return Request("eigen", _bottom_together, (A, count), (A.shape, count))
    return Request("eigen", lambda on, _: [_Problem(on, A, count).solve()], None)


def _bottom_together(backend: Backend, given: list[tuple[csr_array, int]]) -> list[BottomPairs]:
    xp, count = backend.xp, given[0][1]
    problems = [_Problem(backend, A, count) for A, _ in given]
    spans: list[Array | None] = [None] * len(given)
    with suppress(MemoryError):  # Lanczos needs a quarter as much
        inverses = (backend.inverse_cholesky(problem.shifted_matrix()) for problem in problems)
        spans = subspace.leading_spans(
            backend, [[one.T, one] for one in inverses], count, _RESIDUAL / 10, None
        )

    def propose(place: int, span: Array) -> tuple[Array, ...]:
        images = problems[place].times_a(span.T)
        values, mixes = xp.linalg.eigh(images.T @ images)
        vectors = mixes.T @ span
        wanted = vectors[:count]
        return (
            vectors,
            values,
            *misfits(xp, problems[place].times_m(wanted), values[:count], wanted),
        )

    def accept(place: int, vectors: Array, values: np.ndarray, *errors: Any) -> BottomPairs:
        problem, (residuals, skew) = problems[place], errors
        require_accurate(residuals, skew, _RESIDUAL * problem.norm, "float64")
        if (low := int((values <= _CLEAR * problem.norm).sum())) == len(values):
            raise SolverError(f"the null space may have over {low} dimensions")
        if low:
            values[:low], vectors[:low] = problem.refined(vectors[:low])
        return problem.standardised(values, vectors, "subspace")

    found = accepted(backend, spans, propose, accept)
    return [pairs or problem.solve() for pairs, problem in zip(found, problems, strict=True)]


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
