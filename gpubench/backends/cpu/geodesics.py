"""The CPU's shortest-path algorithms: our own, and SciPy's two to compare it with."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from gpubench.backends.cpu.bellman_ford import bellman_ford
from gpubench.memory import require_host_bytes

_SOURCES = 256  # SciPy answers in float64, so a few rows at a time spare a second matrix


def dijkstra(graph: csr_array, sources: np.ndarray) -> np.ndarray:
    out = np.empty((len(sources), graph.shape[0]), graph.dtype)
    for first in range(0, len(out), _SOURCES):
        rows = slice(first, first + _SOURCES)
        out[rows] = csgraph.dijkstra(graph, indices=sources[rows])
    return out


def floyd_warshall(graph: csr_array, sources: np.ndarray) -> np.ndarray:
    needed = (8 + graph.dtype.itemsize) * graph.shape[0] ** 2
    require_host_bytes(needed, "SciPy's Floyd-Warshall", "choose other geodesics")
    return csgraph.floyd_warshall(graph).astype(graph.dtype, copy=False)[sources]


ALGORITHMS = {"bellman-ford": bellman_ford, "dijkstra": dijkstra, "floyd-warshall": floyd_warshall}
