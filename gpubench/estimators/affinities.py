"""Laplacian eigenmaps of any symmetric matrix of affinities, dense or sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse
from scipy.sparse.csgraph import connected_components

from gpubench.backends.base import Array, Backend
from gpubench.errors import InputError
from gpubench.methods.base import Embedding
from gpubench.stages.eigen import with_standard_signs
from gpubench.stages.laplacian import laplacian_eigenpairs


def embed_affinities(backend: Backend, affinities: Any, d: int) -> Embedding:
    """As in scikit-learn, the diagonal is ignored, and a row with no other affinity is put at 0."""
    n, own = affinities.shape[0], affinities.diagonal().astype(np.float64)
    if issparse(affinities):
        W = csr_array(affinities, dtype=np.float64) - diags_array(own)
    else:
        W = np.array(affinities, np.float64, order="C")
        np.fill_diagonal(W, 0)
    degrees = W.sum(axis=1)
    if degrees.min() < 0:
        raise InputError(
            f"The affinities of row {degrees.argmin()} (counting from 0) to the others add up to "
            f"{degrees.min():g}. Give similarities that are not negative."
        )
    linked = np.flatnonzero(degrees)
    if len(linked) < 2:
        raise InputError(
            "No two rows have any affinity, so there is nothing to embed. With the rbf affinity, "
            "use a smaller gamma or scale the data."
        )
    if len(linked) < n:
        W = W[np.ix_(linked, linked)]
    component, roots = _components(W), np.sqrt(degrees[linked])
    if issparse(W):
        W = (diags_array(1 / roots) @ W @ diags_array(1 / roots)).tocsr()
    else:
        W /= roots[:, None]
        W /= roots
    values, vectors, _ = laplacian_eigenpairs(backend, W, roots, component, min(d, len(linked) - 1))

    # Dividing by a tiny root magnifies the solver's rounding. One product with W removes it first.
    vectors, steady = backend.to_host(vectors), np.abs(1 - values) > 0.01
    vectors[steady] = (W @ vectors[steady].T / (1 - values[steady])).T
    coordinates = np.zeros((len(values), n))
    coordinates[:, linked] = vectors / roots
    embedded = with_standard_signs(backend, backend.to_device(coordinates))
    return Embedding(
        embedded,
        values,
        details={"components": int(component.max()) + 1 + n - len(linked)},
        extension=lambda: Transform(*map(backend.to_device, (own, embedded.T, values))),
    )


def _components(W: Any) -> np.ndarray:
    links = W != 0
    if links.sum(axis=1).max() == W.shape[0] - 1:  # one row joins all, as is usual for a kernel
        return np.zeros(W.shape[0], np.int32)
    return connected_components(csr_array(links), directed=False)[1]


@dataclass(frozen=True)
class Transform:
    """Nystrom's formula, y = w Y / ((sum(w) - s) (1 - lambda) + s), from a row's affinities w.

    The fit ignored each row's affinity to itself, and s, the largest of w up to that size, allows
    for it. So a training row is put where the fit put it, and rows near it are put nearby.
    """

    own: Array  # (n,) each training row's affinity to itself
    embedding: Array  # (n, d)
    values: Array  # (d,)

    def __call__(self, backend: Backend, X: np.ndarray) -> Array:
        xp, weights = backend.xp, backend.to_device(X)
        own = xp.minimum(weights.max(axis=1), self.own[weights.argmax(axis=1)])[:, None]
        total = weights.sum(axis=1, keepdims=True)
        divisors = (total - own) * (1 - self.values) + own
        return weights @ self.embedding / xp.where(abs(divisors) > 1e-8 * total, divisors, np.inf)
