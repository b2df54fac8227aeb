"""The top eigenpairs of a symmetric matrix, with every solve checked. Vectors are rows."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gpubench.backends.base import Array, Backend, Operator
from gpubench.backends.threads import one_blas_thread
from gpubench.errors import InputError, SolverError
from gpubench.memory import format_bytes
from gpubench.stages import lanczos, subspace
from gpubench.stages.together import Request


class Eigenpairs(NamedTuple):
    values: np.ndarray  # (count,) float64
    vectors: Array  # (count, n)
    solver: str


@dataclass(frozen=True)
class Symmetric:
    """A symmetric matrix, known by what it does."""

    n: int
    dtype: Any
    apply: Operator  # rows -> rows @ matrix
    dense: Callable[[], Array]  # a copy that the solver may destroy
    floor: Array = 0.0  # rounding is relative to this, where it is more than the top eigenvalue

    @classmethod
    def of(cls, backend: Backend, matrix: Array) -> "Symmetric":
        apply = partial(backend.symmetric_product, matrix=matrix)
        return cls(len(matrix), matrix.dtype, apply, matrix.copy)

    @classmethod
    def centred(cls, backend: Backend, matrix: Array, factor: float = 1.0) -> "Symmetric":
        """`factor * H matrix H`, where H subtracts the mean. The matrix itself is left as it is."""

        def less_means(rows: Array) -> Array:
            return rows - rows.mean(axis=1, keepdims=True, dtype="float64").astype(rows.dtype)

        return cls(
            len(matrix),
            matrix.dtype,
            lambda rows: factor * less_means(backend.symmetric_product(less_means(rows), matrix)),
            lambda: factor * less_means(less_means(matrix).T).T,
            # Centring cancels the entries' common size, and not its rounding.
            8 * abs(factor * matrix[-1].mean(dtype="float64")),
        )


def resolution(n: int, dtype: Any) -> float:
    """The share of the largest eigenvalue under which rounding could explain another.

    Rounding errors add up like a random walk. The worst case, n x eps, would call everything
    under 1% zero for 100,000 rows in float32.
    """
    return min(n, 10 * np.sqrt(n)) * float(np.finfo(dtype).eps)


def _tolerance(dtype: Any) -> float:
    """Near eps in float64 would take longer, and the vectors are right to 1e-9 well before."""
    return max(8 * float(np.finfo(dtype).eps), 1e-14)


def top_eigenpairs(
    backend: Backend, matrix: Symmetric, count: int, semidefinite: bool = False
) -> Eigenpairs:
    """Return the positive ones of the `count` largest algebraic eigenvalues, descending.

    If the user's matrix is meant to be `semidefinite`, a clearly negative one of them is an error.
    """
    n, count = matrix.n, min(count, matrix.n)
    if not n:
        return Eigenpairs(np.empty(0), backend.xp.empty((0, 0), matrix.dtype), "dense")
    eps = float(np.finfo(matrix.dtype).eps)

    def checked(values: np.ndarray, vectors: Array) -> tuple[np.ndarray, Array]:
        positive = _count_positive(matrix, values)
        if semidefinite and values[-1] < -np.cbrt(eps) * abs(values[0]):
            raise InputError(
                f"There are significant negative eigenvalues among the largest {count}, so the "
                f"matrix is not a kernel. Only {positive} are positive; ask for no more than that."
            )
        values, vectors = values[:positive], vectors[:positive]
        if positive:
            limit = _residual_limit(matrix, values, float(matrix.floor))
            check_residuals(backend, matrix.apply(vectors), values, vectors, limit)
        return values, vectors

    def iterate(block: int) -> tuple[np.ndarray, Array]:
        tolerance = _tolerance(matrix.dtype)
        values, vectors = checked(
            *lanczos.largest_eigenpairs(
                backend, matrix.apply, n, matrix.dtype, count, block, tolerance=tolerance
            )
        )
        lanczos.refuse_hidden_copies(values, block, 4 * tolerance * values.max(initial=0))
        return values, vectors

    def dense() -> tuple[np.ndarray, Array]:
        values, vectors = backend.partial_eigh(matrix.dense(), n - count, count)
        return checked(backend.to_host(values)[::-1].astype(np.float64), vectors[::-1].copy())

    found = first_accurate(backend, n, count, iterate, dense)
    return found._replace(vectors=with_standard_signs(backend, found.vectors))


def top_request(backend: Backend, matrix: Symmetric, count: int) -> Request:
    """Ask for `top_eigenpairs`, in a batch where that is quicker."""
    if subspace.suits(backend, matrix.n, matrix.dtype, count):
        return Request("eigen", _top_together, (matrix, count), (matrix.n, matrix.dtype, count))
    return Request("eigen", lambda on, _: [top_eigenpairs(on, matrix, count)], None)


def _top_together(backend: Backend, problems: list[tuple[Symmetric, int]]) -> list[Eigenpairs]:
    xp, (first, count) = backend.xp, problems[0]
    matrices = [matrix for matrix, _ in problems]
    tolerances = _tolerance(first.dtype), resolution(first.n, first.dtype)
    spans: list[Array | None] = [None] * len(problems)
    with suppress(MemoryError):  # Lanczos needs no copies
        spans = subspace.leading_spans(backend, [[m.dense()] for m in matrices], count, *tolerances)

    def propose(place: int, span: Array) -> tuple[Array, ...]:
        values, mixes = xp.linalg.eigh(matrices[place].apply(span) @ span.T)
        values, vectors = values[::-1][:count], mixes.T[::-1][:count] @ span
        errors = misfits(xp, matrices[place].apply(vectors), values, vectors)
        return vectors, values.astype("float64"), xp.asarray(matrices[place].floor), *errors

    def accept(place: int, vectors: Array, values: np.ndarray, *measures: Any) -> Eigenpairs:
        positive, (floor, residuals, skew) = _count_positive(first, values), measures
        limit = _residual_limit(first, values, floor)
        require_accurate(residuals[:positive], skew, limit, vectors.dtype)
        signed = with_standard_signs(backend, vectors[:positive])
        return Eigenpairs(values[:positive], signed, "subspace")

    found = accepted(backend, spans, propose, accept)
    return [
        pairs or top_eigenpairs(backend, matrix, count)
        for pairs, matrix in zip(found, matrices, strict=True)
    ]


def accepted(
    backend: Backend,
    spans: list[Array | None],
    propose: Callable[[int, Array], tuple[Array, ...]],
    accept: Callable[..., Any],
) -> list[Any]:
    """Turn each span into a checked answer, or None, with one wait for them all.

    `propose` returns vectors and measures of them, on the device. `accept` is given the same, with
    the measures on the host, and may raise SolverError.
    """
    proposals = {place: propose(place, one) for place, one in enumerate(spans) if one is not None}
    fetched = iter(backend.fetch(*(one for _, *measures in proposals.values() for one in measures)))
    answers = [None] * len(spans)
    for place, (vectors, *measures) in proposals.items():
        with suppress(SolverError):
            answers[place] = accept(place, vectors, *islice(fetched, len(measures)))
    return answers


def _count_positive(matrix: Symmetric, values: np.ndarray) -> int:
    if not np.isfinite(values).all():
        raise SolverError("the matrix is not finite")
    return int((values > resolution(matrix.n, matrix.dtype) * max(values[0], 0)).sum())


def _residual_limit(matrix: Symmetric, values: np.ndarray, floor: float) -> float:
    share = max(resolution(matrix.n, matrix.dtype), 200 * float(np.finfo(matrix.dtype).eps))
    return share * max(values[0], floor)


def first_accurate(
    backend: Backend,
    n: int,
    count: int,
    iterate: Callable[[int], tuple[np.ndarray, Array]],
    dense: Callable[[], tuple[np.ndarray, Array]],
) -> Eigenpairs:
    """Try the solvers from the fastest to the safest, until one passes its own checks."""
    solvers: dict[str, Callable[[], tuple[np.ndarray, Array]]] = {}
    if n > backend.dense_eigen_limit:
        narrow = backend.lanczos_block
        for name, block in ("lanczos", narrow), ("wide-lanczos", count + narrow):
            if lanczos.has_room(n, count, block):
                solvers[name] = partial(iterate, block)
    solvers["dense"] = dense

    faults: list[str] = []
    for name, solve in solvers.items():
        needed = backend.dense_eigen_copies * n * n * 8  # NumPy solves in float64
        if name == "dense" and n > backend.largest_dense_eigen:
            faults.append(f"dense: it takes at most {backend.largest_dense_eigen:,} rows")
            continue
        if name == "dense" and faults and needed > backend.free_bytes():
            faults.append(f"dense: it would need {format_bytes(needed)}, more than is free")
            continue
        try:
            with nullcontext() if name == "dense" else one_blas_thread:
                return Eigenpairs(*solve(), name)
        except (SolverError, np.linalg.LinAlgError) as fault:
            faults.append(f"{name}: {fault}")
    raise SolverError(f"no eigensolver was accurate ({'; '.join(faults)})")


def check_residuals(
    backend: Backend, images: Array, values: np.ndarray, vectors: Array, limit: float
) -> None:
    """Raise unless `images`, the matrix times orthonormal `vectors`, are their multiples."""
    errors = misfits(backend.xp, images, backend.to_device(values), vectors)
    residuals, skew = backend.fetch(*errors)
    require_accurate(residuals, skew, limit, vectors.dtype)


def misfits(xp: Any, images: Array, values: Array, vectors: Array) -> tuple[Array, Array]:
    """Return each pair's residual, and how far the vectors are from orthonormal."""
    wide = vectors.astype("float64", copy=False)
    residuals = xp.linalg.norm(images - values[:, None] * wide, axis=1)
    return residuals, xp.abs(wide @ wide.T - xp.eye(len(wide))).max()


def require_accurate(residuals: np.ndarray, skew: np.ndarray, limit: float, dtype: Any) -> None:
    if not (worst := residuals.max(initial=0)) <= limit:
        raise SolverError(f"a residual of {worst:.1e} is over the limit of {limit:.1e}")
    if not skew <= np.sqrt(np.finfo(dtype).eps):
        raise SolverError(f"the vectors are {skew:.1e} from orthonormal")


def with_standard_signs(backend: Backend, rows: Array) -> Array:
    """Make each row's largest entry positive; the first of them, if several nearly tie."""
    if not len(rows):
        return rows
    xp = backend.xp
    sizes = xp.abs(rows)
    leaders = (sizes >= 0.999 * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return xp.ascontiguousarray(rows * xp.sign(xp.take_along_axis(rows, leaders[:, None], axis=1)))
