"""Laplacian eigenmaps (Belkin and Niyogi, 2003), as in scikit-learn's SpectralEmbedding.

The bottom solutions of (D - W) y = lambda D y after the constant one, where W is 1 between mutual
neighbours and 1/2 between one-sided ones, and D holds its row sums.
"""

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.csgraph import connected_components

from gpubench.methods.base import Embedding, Method, Parameters
from gpubench.stages.eigen import with_standard_signs
from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.laplacian import laplacian_eigenpairs
from gpubench.stages.workspace import Workspace


def fit(work: Workspace, given: Parameters) -> Embedding:
    backend, indices = work.backend, work.neighbors(given.k).indices
    with work.stage("graph"):
        one_sided = neighbor_matrix(indices, np.full(indices.shape, 0.5), work.n)
        W = one_sided + one_sided.T
        count, component = connected_components(W, directed=False)
        roots = np.sqrt(W.sum(axis=1))
        affinity = (diags_array(1 / roots) @ W @ diags_array(1 / roots)).tocsr()
    with work.stage("eigen"):
        values, vectors, solver = laplacian_eigenpairs(backend, affinity, roots, component, given.d)
        embedded = with_standard_signs(backend, vectors / backend.to_device(roots))
    details = {"components": count, "null_space": count, "eigensolver": solver}
    return Embedding(embedded, values, details=details)


METHOD = Method("Spectral", fit, "k")
