"""Kernel PCA of a matrix that was made on the host: by the user, or by scikit-learn's kernels."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.methods.base import Embedding
from gpubench.methods.gram import Projection, coordinates
from gpubench.stages.eigen import Symmetric, top_eigenpairs


def embed_kernel(backend: Backend, K: np.ndarray, d: int, dtype: np.dtype) -> Embedding:
    """K is (n, n) float64, and is overwritten."""
    largest, column_means = np.abs(K).max(), K.mean(axis=0)
    K -= column_means
    K -= K.mean(axis=1, keepdims=True)
    varying = np.abs(K).max()
    if varying <= 64 * np.finfo(float).eps * largest:
        K[:] = 0  # a constant kernel, and its rounding
    if (K - K.T).max() > 1e-3 * varying:
        warnings.warn(
            "The centred kernel matrix is not symmetric, so it is averaged with its transpose.",
            stacklevel=4,
        )
    K += K.T
    exponent = int(np.frexp(varying)[1]) // 2
    matrix = backend.to_device(np.ldexp(K, -2 * exponent - 1, out=K), dtype)
    pairs = top_eigenpairs(backend, Symmetric.centred(backend, matrix), d, semidefinite=True)
    means = backend.to_device(np.ldexp(column_means, -2 * exponent))
    projection = replace(Projection.of(backend, matrix, pairs, 1.0), column_means=means)
    return Embedding(
        coordinates(backend, pairs),
        pairs.values,
        exponent,
        extension=lambda: Transform(exponent, projection),
    )


@dataclass(frozen=True)
class Transform:
    exponent: int
    projection: Projection

    def __call__(self, backend: Backend, X: np.ndarray) -> Array:
        """X holds the unseen rows' kernel values against the training rows."""
        return self.projection(backend.to_device(np.ldexp(X, -2 * self.exponent)))
