"""The bottom eigenpairs of a graph's normalised Laplacian."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from gpubench.backends.base import Array, Backend, Operator
from gpubench.stages.eigen import Eigenpairs, Symmetric, top_eigenpairs


def laplacian_eigenpairs(
    backend: Backend,
    affinity: csr_array | np.ndarray,
    roots: np.ndarray,
    component: np.ndarray,
    count: int,
) -> Eigenpairs:
    """Return the `count` smallest eigenpairs of I - affinity after the trivial one, `roots`.

    The null space is known: `roots`, the square roots of the degrees, cut to each component.
    """
    xp, n = backend.xp, len(roots)
    lengths = np.sqrt(np.bincount(component, roots**2))
    nulls = csr_array((roots / lengths[component], (component, np.arange(n))))

    # A basis that depends on the graph alone: seeded vectors, projected and orthonormalised.
    probes = np.random.default_rng(0).standard_normal((min(count, len(lengths) - 1), n))
    mixes = np.linalg.qr(nulls @ np.vstack([roots, probes]).T)[0][:, 1:]
    null_vectors = backend.to_device((nulls.T @ mixes).T)
    if len(null_vectors) == count:
        return Eigenpairs(np.zeros(count), null_vectors, "closed-form")

    # 2 I + affinity has its eigenvalues in [1, 3], in reverse order. The null space is sent to 0.
    shifted = _plus_twice_identity(backend, affinity)
    known = backend.to_device(nulls.toarray())

    def apply(rows: Array) -> Array:
        return shifted(rows) - 3 * (rows @ known.T) @ known

    flipped = Symmetric(n, "float64", apply, lambda: xp.ascontiguousarray(apply(xp.eye(n))))
    values, vectors, solver = top_eigenpairs(backend, flipped, count - len(null_vectors))
    values = np.concatenate([np.zeros(len(null_vectors)), 3 - values])
    return Eigenpairs(values, xp.concatenate([null_vectors, vectors]), solver)


def _plus_twice_identity(backend: Backend, matrix: csr_array | np.ndarray) -> Operator:
    if isinstance(matrix, np.ndarray):
        dense = backend.to_device(matrix)
        return lambda rows: backend.symmetric_product(rows, dense) + 2 * rows
    product = backend.sparse_operator((matrix + 2 * eye_array(matrix.shape[0])).tocsr())
    return lambda rows: product(rows.T).T
