"""Laying a weighted graph out, as UMAP does: a spectral start, then epochs of pulls and pushes.

The layout magnifies any difference in its input. So the weights and the start are rounded to a
coarse grid, which hides the last bits that vary with the data's units and with the back end.
"""

from functools import cache

import numpy as np
from scipy.sparse import csr_array, diags_array

from gpubench.backends.base import Array, Backend
from gpubench.backends.forces import FULL_RATE, WINDOW, Forces
from gpubench.backends.threads import one_blas_thread

_ROUNDS, _DEGREE = 8, 12  # of the spectral start's filter
_SIDE, _GRID = 10, 256  # the start fills a cube of this side, with this many places to a unit


@cache
def similarity_curve(min_dist: float, spread: float) -> tuple[float, float]:
    """Fit 1 / (1 + a x^2b) to 1 up to `min_dist`, and exp(-(x - min_dist) / spread) beyond."""
    from scipy.optimize import least_squares

    x = np.linspace(0, 3, 300)[1:]  # in spreads
    wanted = np.exp(-np.maximum(x - min_dist / spread, 0))
    a, b = least_squares(lambda ab: 1 / (1 + ab[0] * x ** (2 * ab[1])) - wanted, [1, 1]).x.round(4)
    return float(a / spread ** (2 * b)), float(b)


def as_rates(graph: csr_array) -> csr_array:
    """Weights from 0 to 1 -> whole rates up to FULL_RATE."""
    links = (graph * FULL_RATE).rint().astype(np.int32)
    links.eliminate_zeros()
    return links


def spectral_start(backend: Backend, links: csr_array, noise: np.ndarray) -> np.ndarray:
    """Smooth (n, d) noise over the graph, towards its Laplacian's bottom eigenvectors.

    A start need not converge. A fixed number of Chebyshev filters costs the same on any graph,
    whether it is in many parts or has a million rows, and cannot fail.
    """
    xp, (n, d) = backend.xp, noise.shape
    roots = np.sqrt(np.maximum(links.sum(axis=1, dtype=np.float64), 1))
    walk = backend.sparse_operator(diags_array(1 / roots) @ links @ diags_array(1 / roots))
    trivial, vectors = map(backend.to_device, (roots[:, None], noise[:, : n - 1]))
    with one_blas_thread:  # since BLAS rounds differently on more
        for done in range(_ROUNDS + 1):
            basis, triangle = xp.linalg.qr(xp.concatenate([trivial, vectors], axis=1))
            vectors = (basis * xp.where(triangle.diagonal() < 0, -1.0, 1.0))[:, 1:]
            if done == _ROUNDS:
                break
            # Damp the eigenvalues from -1 to well under those that the vectors have reached.
            image = walk(vectors)
            half = 1 - xp.clip(2 * (1 - (vectors * image).sum(axis=0).min()), 0.005, 0.5)
            last, vectors = vectors, (image + (1 - half) * vectors) / half
            for _ in range(_DEGREE - 1):
                last, vectors = vectors, (walk(vectors) + (1 - half) * vectors) * (2 / half) - last
    return np.hstack([backend.to_host(vectors), noise[:, n - 1 : d]])


def in_cube(start: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(n, d) -> (d, n) float32 in the starting cube. A jitter parts the rows that coincide."""
    spans = np.ptp(start, axis=0)
    places = np.rint((start - start.min(axis=0)) / np.where(spans, spans, 1) * _SIDE * _GRID)
    return ((places + random.random(start.shape)) / _GRID - _SIDE / 2).T.astype(np.float32)


def lay_out(
    backend: Backend, links: csr_array, start: Array, forces: Forces, fixed: Array = None
) -> Array:
    """Move (d, m) points among themselves or, if those are given, among (d, n) fixed ones."""
    n, points = links.shape[1], backend.to_device(start, "float32")
    order = np.resize(np.random.default_rng(forces.seed).permutation(n), n + WINDOW)
    order, move = backend.to_device(order), backend.layout_epoch(links, forces)
    shuffled = None if fixed is None else fixed.take(order, axis=1)
    for epoch in range(forces.epochs):
        if fixed is None:
            points = move(points, points, points.take(order, axis=1), epoch)
        else:
            points = move(points, fixed, shuffled, epoch)
    return points
