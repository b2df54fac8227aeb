"""Launchers for distances.cu and select.cu."""

from gpubench.backends.base import Array
from gpubench.backends.cuda.launcher import Launcher, blocks_for, require_shape

_MAX_GRID_ROWS = 65_535


def squared_distances(launch: Launcher, queries: Array, points: Array) -> Array:
    (m, p), n, tile = queries.shape, len(points), launch.tuning.tile
    require_shape(points, n, p)
    out = launch.xp.empty((m, n), queries.dtype)
    for start in range(0, m, tile * _MAX_GRID_ROWS):
        rows = slice(start, start + tile * _MAX_GRID_ROWS)
        count = len(queries[rows])
        grid = (blocks_for(n, tile), blocks_for(count, tile))
        launch("squared_distances", grid, queries[rows], points, count, n, p, out[rows])
    return out


def listed_distances(launch: Launcher, queries: Array, points: Array, listed: Array) -> Array:
    (m, k), p = listed.shape, points.shape[1]
    require_shape(queries, m, p)
    out = launch.xp.empty((m, k), "float64")
    launch("listed_distances", (blocks_for(m * k),), queries, points, listed, m, k, p, out)
    return out


def select_smallest(launch: Launcher, values: Array, k: int) -> Array:
    m, n = values.shape
    if not 1 <= k <= n:
        raise ValueError(f"cannot select {k} of {n} values")
    gathered, out = launch.xp.empty((m, k), "int32"), launch.xp.empty((m, k), "int32")
    launch("select_smallest", (m,), values, n, k, gathered, out)
    return out
