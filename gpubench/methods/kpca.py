"""Kernel PCA (Scholkopf, Smola and Muller, 1998).

The top eigenvectors of H K H, where K holds the kernel of each pair and H subtracts the mean.
"""

from dataclasses import dataclass

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.methods.base import Embedding, Method, Parameters
from gpubench.methods.gram import Projection, coordinates
from gpubench.stages.eigen import Symmetric, top_eigenpairs
from gpubench.stages.kernel_matrix import Kernel
from gpubench.stages.workspace import Workspace


def fit(work: Workspace, given: Parameters) -> Embedding:
    backend = work.backend
    with work.stage("matrix"):
        kernel = Kernel(work.points, given.kernel, given.gamma, given.degree, given.coef0)
        matrix, exponent = kernel.matrix(backend, work.dtype)
    with work.stage("eigen"):
        pairs = top_eigenpairs(backend, Symmetric.centred(matrix), given.d)
        return Embedding(
            coordinates(backend, pairs),
            pairs.values,
            exponent,
            {"eigensolver": pairs.solver},
            lambda: Unseen(kernel, exponent, Projection.of(backend, matrix, pairs, 1.0)),
        )


@dataclass(frozen=True)
class Unseen:
    kernel: Kernel
    exponent: int
    projection: Projection

    def __call__(self, backend: Backend, X: np.ndarray) -> Array:
        return self.projection(self.kernel.rows(backend, X, self.exponent))


METHOD = Method("Kernel PCA", fit, "gamma", pair_bytes=lambda backend, itemsize: itemsize)
