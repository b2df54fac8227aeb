"""UMAP's graph: how strongly each row belongs with each of its neighbours, from 0 to 1."""

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Backend
from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.neighbors import Neighbors
from gpubench.stages.points import row_blocks

_FASTEST_DECAY = 1000  # over a row's mean distance; ties can put the wanted sum out of reach
_NEWTON_STEPS = 12


def memberships(backend: Backend, neighbors: Neighbors, n: int, connectivity: float) -> csr_array:
    """Return exp(-(distance - rho) / sigma) for each of m rows' k neighbours, as (m, n).

    A row's rho is its distance to neighbour number `connectivity`, its copies apart. Its sigma
    makes its memberships sum to log2(k + 1). Neither depends on another row, nor on the units.
    """
    xp, (m, k) = backend.xp, neighbors.distances.shape
    strengths = np.empty((m, k))

    def weigh(rows: slice) -> None:
        distances = backend.to_device(neighbors.distances[rows])
        mean = distances.sum(axis=1, keepdims=True) / (k + 1)
        distances = distances / xp.where(mean > 0, mean, 1)
        # rho is the sum of the first `connectivity` rises from one distance to the next.
        rises = distances.copy()
        rises[:, 1:] -= distances[:, :-1]
        shares = xp.clip(connectivity + 1 - xp.cumsum(distances > 0, axis=1), 0, 1)
        gaps = xp.maximum(distances - (shares * rises).sum(axis=1, keepdims=True), 0)

        # The sum's logarithm is convex in 1 / sigma, so Newton's method never overshoots from 0.
        decay, terms = xp.zeros_like(mean), xp.ones_like(gaps)
        for _ in range(_NEWTON_STEPS):
            total, slope = (one.sum(axis=1, keepdims=True) for one in (terms, terms * gaps))
            decay += total * xp.log(total / np.log2(k + 1)) / xp.maximum(slope, 1e-100)
            decay = xp.minimum(decay, _FASTEST_DECAY)
            terms = xp.exp(-decay * gaps)
        strengths[rows] = backend.to_host(terms)

    backend.run_blocks(weigh, row_blocks(backend, m, 32 * k))
    return neighbor_matrix(neighbors.indices, strengths, n)


def symmetrised(one_way: csr_array, union: float = 1.0) -> csr_array:
    """Mix the fuzzy union of the two directions, a + b - ab, with their intersection, ab."""
    one_way.sort_indices()
    other_way = one_way.T.tocsr()
    return union * (one_way + other_way) + (1 - 2 * union) * one_way.multiply(other_way)


def supervised(graph: csr_array, classes: np.ndarray, weight: float) -> csr_array:
    """Weaken the links between classes, and less so those of rows whose class is -1, unknown."""
    links = graph.tocoo(copy=True)
    first, second = classes[links.row], classes[links.col]
    apart = 2.5 / (1 - weight) if weight < 1 else np.inf
    links.data *= np.exp(-np.select([(first < 0) | (second < 0), first != second], [1, apart]))
    links.eliminate_zeros()
    links.data /= links.max(axis=1).toarray().ravel()[links.row]
    return symmetrised(links.tocsr())
