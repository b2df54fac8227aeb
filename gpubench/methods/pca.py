"""Principal component analysis (Pearson, 1901): the linear baseline.

The centred rows, projected on the top eigenvectors of their covariance.
"""

from dataclasses import dataclass

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.methods.base import Embedding, Method, Parameters
from gpubench.methods.gram import coordinates
from gpubench.stages.eigen import Symmetric, top_eigenpairs, with_standard_signs
from gpubench.stages.points import Points
from gpubench.stages.workspace import Workspace


def fit(work: Workspace, given: Parameters) -> Embedding:
    return principal_components(work, work.points, given.d)


def principal_components(work: Workspace, points: Points, d: int) -> Embedding:
    backend, tall = work.backend, work.n >= points.values.shape[1]
    with work.stage("matrix"):
        centred = points.values - points.median
        mean = centred.mean(axis=0)
        centred -= mean
        # X'X and XX' have the same eigenvalues, so take the smaller.
        products = centred.T @ centred if tall else centred @ centred.T
    with work.stage("eigen"):
        pairs = top_eigenpairs(backend, Symmetric.of(backend, products), d)
        scores = pairs.vectors @ centred.T if tall else coordinates(backend, pairs)
        scores = with_standard_signs(backend, scores)
    return Embedding(
        scores,
        pairs.values,
        points.exponent,
        {"eigensolver": pairs.solver},
        lambda: Transform(points, mean, (scores @ centred).T / backend.to_device(pairs.values)),
    )


@dataclass(frozen=True)
class Transform:
    points: Points
    mean: Array  # (p,) about the median
    axes: Array  # (p, d)

    def __call__(self, backend: Backend, X: np.ndarray) -> Array:
        return (self.points.like(backend, X) - self.points.median - self.mean) @ self.axes


METHOD = Method("PCA", fit, nested=True)
