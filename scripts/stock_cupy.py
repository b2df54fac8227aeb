"""What each kernel does, as one would write it in plain CuPy. `xp` is the array module."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array


def direct_distances(xp: Any, points: Array) -> Array:
    blocks = (points[start : start + 128, None] - points for start in range(0, len(points), 128))
    return xp.concatenate([(gaps * gaps).sum(axis=2) for gaps in blocks])


def manhattan_distances(xp: Any, points: Array) -> Array:
    blocks = (points[start : start + 128, None] - points for start in range(0, len(points), 128))
    return xp.concatenate([abs(gaps).sum(axis=2) for gaps in blocks])


def product_distances(queries: Array, points: Array) -> Array:
    """Faster than direct sums, but it cancels, so it could not replace the kernel."""
    lengths = (queries * queries).sum(axis=1)[:, None] + (points * points).sum(axis=1)
    return lengths - 2 * queries @ points.T


def listed_distances(points: Array, listed: Array) -> Array:
    return ((points[listed] - points[:, None]) ** 2).sum(axis=2)


def select_smallest(xp: Any, values: Array, k: int) -> Array:
    best = xp.argpartition(values, k - 1, axis=1)[:, :k]
    order = xp.argsort(xp.take_along_axis(values, best, axis=1), axis=1)
    return xp.take_along_axis(best, order, axis=1)


def shortlist_cutoffs(xp: Any, points: Array, k: int) -> Array:
    products = points @ points.T
    return xp.take_along_axis(products, select_smallest(xp, products, k)[:, -1:], axis=1)[:, 0]


def floyd_warshall(xp: Any, graph: csr_array) -> Array:
    n, edges = graph.shape[0], graph.tocoo()
    paths = xp.full((n, n), np.inf, graph.dtype)
    paths[xp.asarray(edges.row), xp.asarray(edges.col)] = xp.asarray(edges.data)
    paths[xp.arange(n), xp.arange(n)] = 0
    for way in range(n):
        xp.minimum(paths, paths[:, way, None] + paths[way], out=paths)
    return paths


def sparse_matrix(matrix: csr_array) -> Any:
    from cupyx.scipy.sparse import csr_matrix

    return csr_matrix(matrix)


def sparse_gram(matrix: csr_array) -> Array:
    on_device = sparse_matrix(matrix)
    return (on_device.T @ on_device).toarray()


def kmeans_inertia(xp: Any, points: Array, draws: np.ndarray) -> float:
    """Greedy k-means++ and Lloyd's iterations, from the same random numbers as the kernel's."""
    centres = points[int(draws[0, 0] * len(points))][None]
    closest = product_distances(centres, points)[0]
    for fractions in xp.asarray(draws[1:]):
        drawn = xp.searchsorted(xp.cumsum(closest), fractions * closest.sum())
        candidates = points[xp.minimum(drawn, len(points) - 1)]
        after = xp.minimum(product_distances(candidates, points), closest)
        best = after.sum(axis=1).argmin()
        centres, closest = xp.concatenate([centres, candidates[best][None]]), after[best]

    labels = xp.full(len(points), -1)
    for _ in range(300):
        distances = product_distances(centres, points)
        before, labels = labels, distances.argmin(axis=0)
        if bool((labels == before).all()):
            break
        members = (labels == xp.arange(len(centres))[:, None]).astype(points.dtype)
        centres = members @ points / xp.maximum(members.sum(axis=1, keepdims=True), 1)
    return float(distances.min(axis=0).sum())
