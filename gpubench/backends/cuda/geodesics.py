"""Launchers for graph.cu, floyd_warshall.cu and dijkstra.cu."""

from collections.abc import Sequence

from scipy.sparse import csr_array

from gpubench.backends.base import Array
from gpubench.backends.cuda.launcher import Launcher, blocks_for, require_shape
from gpubench.backends.cuda.neighbors import TILE
from gpubench.backends.cuda.sparse import upload

PIVOTS = 64  # as in floyd_warshall.cu
# With the kernel's static arrays, this stays within the 48 KB that every card gives a block.
STAGING_BYTES = 40_000
# Floyd-Warshall does n^3 / 2 relaxations from registers and Dijkstra about n x edges through
# memory, each taken as 100 times dearer. That is reasoned, not measured: see scripts/gpu_check.py.
_DENSE_SHARE = 1 / 200


def choose(graph: csr_array) -> str:
    return "floyd-warshall" if graph.nnz >= _DENSE_SHARE * graph.shape[0] ** 2 else "dijkstra"


def floyd_warshall(launch: Launcher, graphs: Sequence[csr_array]) -> list[Array]:
    batch, n, dtype = len(graphs), graphs[0].shape[0], graphs[0].dtype
    matrices = launch.xp.empty((batch, n, n), dtype)
    for index, graph in enumerate(graphs):
        require_shape(graph, n, n)
        launch("edge_matrix", (n,), *upload(launch, graph), n, matrices[index])

    tiles = blocks_for(n, TILE)
    squares = launch.xp.empty((batch, PIVOTS, PIVOTS), dtype)
    panels = launch.xp.empty((batch, PIVOTS, tiles * TILE), dtype)
    panel_grid = (tiles * TILE // PIVOTS, 1, batch)
    for first_pivot in range(0, n, PIVOTS):
        launch("floyd_warshall_pivot", (1, 1, batch), matrices, n, first_pivot, squares)
        launch("floyd_warshall_panel", panel_grid, matrices, squares, n, first_pivot, panels)
        launch("floyd_warshall_update", (tiles, tiles, batch), panels, n, matrices)
    side = blocks_for(n, PIVOTS)
    launch("mirror_upper", (side, side, batch), n, matrices)
    return [matrices[index] for index in range(batch)]


def dijkstra(launch: Launcher, graph: csr_array, staging_bytes: int) -> Array:
    n = graph.shape[0]
    require_shape(graph, n, n)
    pending_bytes = 8 * blocks_for(n, 64)
    staged_bytes = pending_bytes + n * graph.dtype.itemsize
    staged = staged_bytes <= staging_bytes
    # A bucket one mean edge wide settles most of its nodes for good, yet holds many of them.
    bucket_width = graph.data.mean() if graph.nnz else 0.0
    out = launch.xp.empty((n, n), graph.dtype)
    arguments = (*upload(launch, graph), n, bucket_width, int(staged), out)
    launch("dijkstra", (n,), *arguments, shared_bytes=staged_bytes if staged else pending_bytes)
    return out
