"""Diffusion maps (Coifman and Lafon, 2006), on the neighbour graph.

A link of length r has the affinity K = exp(-r^2 / (bandwidth (s_i^2 + s_j^2) / 2)), where s is a
row's distance to its k-th neighbour, and a row's affinity to itself is 1. With Q holding K's row
sums, a random walk P follows the weights Q^-alpha K Q^-alpha. The coordinates are lambda^time psi,
for the top solutions of P psi = lambda psi after the constant one, each of mean square 1 under the
walk's stationary law.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import diags_array, eye_array

from gpubench.backends.base import Array, Backend
from gpubench.methods.base import Embedding, Method, Parameters
from gpubench.methods.parameters import Parameter, between, neighbors
from gpubench.stages.eigen import resolution, with_standard_signs
from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.laplacian import laplacian_eigenpairs
from gpubench.stages.neighbors import Neighbors
from gpubench.stages.space import Space
from gpubench.stages.workspace import Workspace


def fit(work: Workspace, given: Parameters) -> Embedding:
    backend, near = work.backend, work.neighbors(given.k)
    with work.stage("graph"):
        reach, component = near.distances[:, -1], work.components(given.k)
        K = neighbor_matrix(near.indices, np.exp(-_decay(near, reach, given.bandwidth)), work.n)
        K = K.maximum(K.T) + eye_array(work.n)
        discounts = K.sum(axis=1) ** -given.alpha
        roots = np.sqrt(discounts * (K @ discounts))
        sides = diags_array(discounts / roots)
        affinity = (sides @ K @ sides).tocsr()
    with work.stage("eigen"):
        gaps, vectors, solver = laplacian_eigenpairs(backend, affinity, roots, component, given.d)
        values = 1 - gaps[1 - gaps > 8 * resolution(work.n, "float64")]
        psi = vectors[: len(values)] * backend.to_device(np.linalg.norm(roots) / roots)
        psi = with_standard_signs(backend, psi)
        embedded = psi * backend.to_device(values[:, None] ** given.time)
    count = int(component.max()) + 1
    details = {"components": count, "null_space": count, "eigensolver": solver}

    def extension() -> Transform:
        arrays = map(backend.to_device, (reach, discounts, embedded.T, values))
        return Transform(work.space, given.k, given.bandwidth, *arrays)

    return Embedding(embedded, values, details=details, extension=extension)


def _decay(near: Neighbors, reach: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return -log K, which is at most 2 / bandwidth, since no link is longer than its row's s."""
    scales = np.hypot(near.distances[:, -1:], reach[near.indices])
    return 2 / bandwidth * (near.distances / np.where(scales > 0, scales, 1)) ** 2


@dataclass(frozen=True)
class Transform:
    """Nystrom's formula: the mean coordinates after a step to one of k neighbours, over lambda."""

    space: Space
    k: int
    bandwidth: float
    reach: Array  # (n,) s
    discounts: Array  # (n,) Q^-alpha
    embedding: Array  # (n, d)
    values: Array  # (d,)

    def __call__(self, backend: Backend, X: np.ndarray) -> Array:
        near = self.space.nearest(backend, X, self.k)
        reach, discounts = backend.fetch(self.reach, self.discounts)
        steps = np.exp(-_decay(near, reach, self.bandwidth)) * discounts[near.indices]
        steps /= steps.sum(axis=1, keepdims=True)
        walk = backend.sparse_operator(neighbor_matrix(near.indices, steps, len(reach)))
        # A training row would otherwise count itself as a neighbour.
        seen, first = map(backend.to_device, (near.distances[:, :1] == 0, near.indices[:, 0]))
        return backend.xp.where(seen, self.embedding[first], walk(self.embedding) / self.values)


PARAMETERS = {
    "k": neighbors(5, 10, 20),
    "alpha": Parameter(0.5, between(0, 1)),
    "time": Parameter(1.0, between(0, 1000)),
    "bandwidth": Parameter(1.0, between(0.02, 1000)),
}
METHOD = Method("Diffusion maps", fit, PARAMETERS, nested=True, dimensions=(2, 5, 10, 20))
