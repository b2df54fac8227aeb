"""Spot checks of a device's results on the host, on the user's own data and at its real size.

The self-check sees only small inputs. Each check here uses SciPy and none of our kernels, and
allows for the worst rounding, so a failure means that the device is wrong.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from gpubench.errors import DeviceError, SolverError

_MOST_ROWS, _MOST_TERMS = 16, 2_000_000  # of the neighbours' check, which measures whole rows
_SAMPLE = 64  # nodes or points
# SciPy's own cosine cancels for close rows, where the squared distance of unit rows does not.
_OF_PREPARED_ROWS = {
    "cosine": "sqeuclidean",
    "correlation": "sqeuclidean",
    "manhattan": "cityblock",
}


def check_neighbors(
    values: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
    metric: str = "euclidean",
    exact: bool = True,
) -> None:
    """A few of the prepared rows' listed distances are right and, if exact, are the smallest."""
    rows = _sample(len(values), int(np.clip(_MOST_TERMS // values.size, 2, _MOST_ROWS)))
    listed, k = indices[rows], indices.shape[1]
    _require(((listed >= 0) & (listed < len(values))).all(), "neighbours")
    measured = values[rows]
    if metric != "precomputed":
        measured = cdist(measured, values, _OF_PREPARED_ROWS.get(metric, metric))
    measured[np.arange(len(rows)), rows] = np.inf
    smallest = np.sort(np.partition(measured, k - 1, axis=1)[:, :k], axis=1)
    for expected in [np.take_along_axis(measured, listed, axis=1), smallest][: 1 + exact]:
        _require(np.allclose(distances[rows], expected, rtol=1e-9, atol=1e-150), "neighbours")


def check_geodesics(edges: csr_array, source: int, paths: np.ndarray) -> None:
    """Bellman's equation holds at some nodes: each is as far as its best neighbour makes it."""
    _require(paths[source] == 0 and np.isfinite(paths).all(), "geodesics")
    n, limits = len(paths), np.finfo(paths.dtype)
    nodes = np.setdiff1d(_sample(n, _SAMPLE), source)
    chosen, best = np.zeros(n, bool), np.full(n, np.inf)
    chosen[nodes] = True
    outward = np.concatenate([np.arange(*edges.indptr[node : node + 2]) for node in nodes])
    links = np.concatenate([outward, np.flatnonzero(chosen.take(edges.indices))])
    ends = np.searchsorted(edges.indptr, links, "right") - 1, edges.indices[links]
    for near, far in ends, ends[::-1]:
        np.minimum.at(best, near, paths[far] + edges.data[links].astype(float))
    # Floyd-Warshall adds up a path in an order of its own, with a rounding for each edge.
    holds = np.allclose(paths[nodes], best[nodes], min(n, 1 << 16) * limits.eps, n * limits.tiny)
    _require(holds, "geodesics")


def check_clusters(coordinates: np.ndarray, labels: np.ndarray, inertia: float) -> None:
    """Of a converged run on (d, n) points: the means give its inertia, and some points' labels."""
    n, points = len(labels), coordinates.T.astype("float64", order="C")
    _require(labels.min() >= 0 and labels.max() < n, "clusters")
    sizes = np.bincount(labels)
    members = csr_array((1 / sizes[labels], labels, np.arange(n + 1)), shape=(n, len(sizes))).T
    centres, total = members @ points, np.einsum("ij,ij->", points, points)
    if not 4 * total < np.finfo(coordinates.dtype).max:  # the data's fault, and not the device's
        raise SolverError(f"the embedding is too large to cluster in {coordinates.dtype}")
    squares = np.einsum("ij,ij->i", centres, centres)
    rounding = 1e-6 * np.sqrt(squares.max())  # of a centre, in float32
    _require(abs(total - sizes @ squares - inertia) <= 1e-3 * total, "clusters")

    rows = _sample(n, _SAMPLE)
    distances = cdist(points[rows], centres)
    own, least = distances[np.arange(len(rows)), labels[rows]], distances[:, sizes > 0].min(axis=1)
    _require((own <= 1.001 * least + rounding).all(), "clusters")


def _sample(n: int, count: int) -> np.ndarray:
    """The last is always among them, since an offset that overflows shows there."""
    return np.union1d(np.random.default_rng(n).integers(n, size=count - 1), n - 1)


def _require(holds: object, what: str) -> None:
    if not holds:
        raise DeviceError(f"The GPU's {what} failed a spot check on the host.")
