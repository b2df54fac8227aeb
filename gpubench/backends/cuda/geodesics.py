"""Launchers for graph.cu, floyd_warshall.cu, dijkstra.cu and bellman_ford.cu."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from gpubench.backends.base import Array
from gpubench.backends.cuda.catalog import THREADS, WARP
from gpubench.backends.cuda.launcher import Launcher, blocks_for, require_shape
from gpubench.backends.cuda.sparse import upload

PIVOTS = 64  # as in floyd_warshall.cu
# With the kernel's static arrays, this stays within the 48 KB that every card gives a block.
STAGING_BYTES = 40_000
# Floyd-Warshall does n^3 / 2 relaxations from registers and Dijkstra about n x edges through
# memory, each taken as 100 times dearer. That is reasoned, not measured: see scripts/gpu_check.py.
_DENSE_SHARE = 1 / 200


def choose(graph: csr_array, all_pairs: bool) -> str:
    dense = graph.nnz >= _DENSE_SHARE * graph.shape[0] ** 2
    return "floyd-warshall" if dense and all_pairs else "dijkstra"


def floyd_warshall(launch: Launcher, graphs: Sequence[csr_array]) -> list[Array]:
    batch, n, dtype = len(graphs), graphs[0].shape[0], graphs[0].dtype
    matrices = launch.xp.empty((batch, n, n), dtype)
    for index, graph in enumerate(graphs):
        require_shape(graph, n, n)
        launch("edge_matrix", (n,), *upload(launch, graph), n, matrices[index])

    tile = launch.tuning.tile
    tiles = blocks_for(n, tile)
    squares = launch.xp.empty((batch, PIVOTS, PIVOTS), dtype)
    panels = launch.xp.empty((batch, PIVOTS, tiles * tile), dtype)
    panel_grid = (tiles * tile // PIVOTS, 1, batch)
    for first_pivot in range(0, n, PIVOTS):
        launch("floyd_warshall_pivot", (1, 1, batch), matrices, n, first_pivot, squares)
        launch("floyd_warshall_panel", panel_grid, matrices, squares, n, first_pivot, panels)
        launch("floyd_warshall_update", (tiles, tiles, batch), panels, n, matrices)
    side = blocks_for(n, PIVOTS)
    launch("mirror_upper", (side, side, batch), n, matrices)
    return [matrices[index] for index in range(batch)]


def dijkstra(
    launch: Launcher, graph: csr_array, sources: np.ndarray | None, staging_bytes: int
) -> Array:
    n, starts = graph.shape[0], _upload_sources(launch, graph, sources)
    pending_bytes = 8 * blocks_for(n, 64)
    staged_bytes = pending_bytes + n * graph.dtype.itemsize
    staged = staged_bytes <= staging_bytes
    # A bucket one mean edge wide settles most of its nodes for good, yet holds many of them.
    bucket_width = graph.data.mean() if graph.nnz else 0.0
    out = launch.xp.empty((len(starts), n), graph.dtype)
    launch(
        "dijkstra",
        (len(starts),),
        *upload(launch, graph),
        *(starts, n, bucket_width, int(staged), out),
        shared_bytes=staged_bytes if staged else pending_bytes,
    )
    return out


def bellman_ford(launch: Launcher, graph: csr_array, sources: np.ndarray | None) -> Array:
    xp, n, starts = launch.xp, graph.shape[0], _upload_sources(launch, graph, sources)
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    in_order = graph[order]
    target_groups = np.argsort(order)[in_order.indices] // WARP
    out = xp.empty((n, len(starts)), graph.dtype)
    warps = blocks_for(len(starts), WARP)
    launch(
        "bellman_ford",
        (max(blocks_for(len(starts)), min(warps, 256)),),
        *upload(launch, in_order),
        *(xp.asarray(target_groups, "int32"), xp.asarray(order.copy(), "int32")),
        *(starts, n, len(starts), out),
        shared_bytes=4 * (THREADS // WARP) * blocks_for(n, WARP * WARP),
    )
    return out if sources is None else xp.ascontiguousarray(out.T)  # all pairs are symmetric


def _upload_sources(launch: Launcher, graph: csr_array, sources: np.ndarray | None) -> Array:
    n = graph.shape[0]
    require_shape(graph, n, n)
    return launch.xp.asarray(np.arange(n)[slice(None) if sources is None else sources], "int32")
