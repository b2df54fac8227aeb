"""The top eigenpairs of a symmetric matrix, with every solve checked. Vectors are rows."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpubench.backends.base import Array, Backend, Operator
from gpubench.backends.cpu.threads import one_blas_thread
from gpubench.errors import SolverError
from gpubench.memory import format_bytes
from gpubench.stages import lanczos

# The matrix, cuSOLVER's copy of it for the vectors, and a workspace of two more.
DENSE_COPIES = 4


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
    floor: float = 0.0  # rounding is relative to this, where it is more than the top eigenvalue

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
            8 * abs(factor * float(matrix[-1].mean(dtype="float64"))),
        )


def resolution(n: int, dtype: Any) -> float:
    """The share of the largest eigenvalue under which rounding could explain another.

    Rounding errors add up like a random walk. The worst case, n x eps, would call everything
    under 1% zero for 100,000 rows in float32.
    """
    return min(n, 10 * np.sqrt(n)) * float(np.finfo(dtype).eps)


def top_eigenpairs(backend: Backend, matrix: Symmetric, count: int) -> Eigenpairs:
    """Return the positive ones of the `count` largest algebraic eigenvalues, descending."""
    n, count = matrix.n, min(count, matrix.n)
    if not n:
        return Eigenpairs(np.empty(0), backend.xp.empty((0, 0), matrix.dtype), "dense")
    eps, noise = float(np.finfo(matrix.dtype).eps), resolution(n, matrix.dtype)

    def checked(values: np.ndarray, vectors: Array) -> tuple[np.ndarray, Array]:
        if not np.isfinite(values).all():
            raise SolverError("the matrix is not finite")
        positive = int((values > noise * max(values[0], 0)).sum())
        values, vectors = values[:positive], vectors[:positive]
        if positive:
            limit = max(noise, 200 * eps) * max(values[0], matrix.floor)
            check_residuals(backend, matrix.apply(vectors), values, vectors, limit)
        return values, vectors

    def iterate(block: int) -> tuple[np.ndarray, Array]:
        # Near eps in float64 would take longer, and the vectors are right to 1e-9 well before.
        tolerance = max(2 * eps, 1e-14)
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

    found = first_accurate(backend, n, matrix.dtype, count, iterate, dense)
    return found._replace(vectors=with_standard_signs(backend, found.vectors))


def first_accurate(
    backend: Backend,
    n: int,
    dtype: Any,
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
        needed = DENSE_COPIES * n * n * np.dtype(dtype).itemsize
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
    xp, wide = backend.xp, vectors.astype("float64", copy=False)
    worst = float(xp.linalg.norm(images - backend.to_device(values)[:, None] * wide, axis=1).max())
    if not worst <= limit:
        raise SolverError(f"a residual of {worst:.1e} is over the limit of {limit:.1e}")
    skew = float(xp.abs(wide @ wide.T - xp.eye(len(wide))).max())
    if not skew <= np.sqrt(np.finfo(vectors.dtype).eps):
        raise SolverError(f"the vectors are {skew:.1e} from orthonormal")


def with_standard_signs(backend: Backend, rows: Array) -> Array:
    """Make each row's largest entry positive; the first of them, if several nearly tie."""
    if not len(rows):
        return rows
    xp = backend.xp
    sizes = xp.abs(rows)
    leaders = (sizes >= 0.999 * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return xp.ascontiguousarray(rows * xp.sign(xp.take_along_axis(rows, leaders[:, None], axis=1)))
