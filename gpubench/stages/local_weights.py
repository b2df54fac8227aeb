"""The weights that rebuild each point from its neighbours."""

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.stages.points import row_blocks


def local_weights(
    backend: Backend, queries: Array, points: Array, indices: np.ndarray, reg: float
) -> np.ndarray:
    """Return (m, k) weights that sum to 1 and best rebuild each query from `points[indices]`.

    As in scikit-learn, a local Gram matrix gets `reg` times its trace on its diagonal, or `reg`
    itself if the trace is 0. That makes it solvable for k above p, and among equal rows.
    """
    xp, (m, k) = backend.xp, indices.shape
    weights = np.empty((m, k))
    for rows in row_blocks(backend, m, 8 * k * (points.shape[1] + 2 * k)):
        offsets = points[backend.to_device(indices[rows])]
        offsets -= queries[rows, None, :]
        grams = offsets @ offsets.transpose(0, 2, 1)
        diagonals = grams.reshape(len(grams), k * k)[:, :: k + 1]
        traces = diagonals.sum(axis=1, keepdims=True)
        diagonals += reg * xp.where(traces > 0, traces, 1.0)
        solved = backend.to_host(xp.linalg.solve(grams, xp.ones((len(grams), k, 1))))[:, :, 0]
        weights[rows] = solved / solved.sum(axis=1, keepdims=True)
    if not np.isfinite(weights).all():
        raise np.linalg.LinAlgError(f"a neighbourhood is singular with reg={reg}; raise it")
    return weights
