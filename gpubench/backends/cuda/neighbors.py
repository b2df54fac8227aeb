"""Launchers for distances.cu and select.cu."""

import numpy as np

from gpubench.backends.base import Array
from gpubench.backends.cuda.catalog import THREADS
from gpubench.backends.cuda.launcher import (
    STREAMED,
    Launcher,
    arithmetic,
    blocks_for,
    require_shape,
)

# The k-th smallest of a random 32nd of the points lets about 32 k of them all through. With k of at
# least 9, over four times as many pass for fewer than one query in 10^7.
THINNING = 32
_ROOM = 4


def squared_distances(launch: Launcher, queries: Array, points: Array) -> Array:
    return _all_pairs(launch, "squared_distances", queries, points)


def manhattan_distances(launch: Launcher, queries: Array, points: Array) -> Array:
    return _all_pairs(launch, "manhattan_distances", queries, points)


def shortlist_width(n: int, k: int) -> int:
    """The most 4-byte values that `shortlist` holds for each query."""
    return min(n, 2 * _ROOM * THINNING * k)


def shortlist(launch: Launcher, queries: Array, points: Array, k: int) -> tuple[Array, Array]:
    xp, (m, p), n = launch.xp, queries.shape, len(points)
    if shortlist_width(n, k) == n:
        values = _all_pairs(launch, "products", queries, points)
        listed = select_smallest(launch, values, k)
        return listed, xp.take_along_axis(values, listed[:, -1:], axis=1)[:, 0]

    sample = np.random.default_rng(0).choice(n, n // THINNING, replace=False, shuffle=False)
    limits = xp.ascontiguousarray(shortlist(launch, queries, points[xp.asarray(sample)], k)[1])
    capacity = _ROOM * THINNING * k
    counts, columns = xp.zeros(m, "int32"), xp.zeros((m, capacity), "int32")
    values = xp.full((m, capacity), np.inf, "float32")
    launch(
        "products_up_to",
        *_tiles(launch, queries, points),
        *(queries, points, limits, m, n, p, capacity, counts, columns, values),
    )
    slots = select_smallest(launch, values, k)
    cutoffs = xp.take_along_axis(values, slots[:, -1:], axis=1)[:, 0]
    whole = (k <= counts) & (counts <= capacity)
    return xp.take_along_axis(columns, slots, axis=1), xp.where(whole, cutoffs, np.float32(-np.inf))


def listed_distances(launch: Launcher, queries: Array, points: Array, listed: Array) -> Array:
    (m, k), p = listed.shape, points.shape[1]
    require_shape(queries, m, p)
    out = launch.xp.empty((m, k), "float64")
    cost = THREADS * p * (3 * arithmetic(points) + 2 * STREAMED)
    launch("listed_distances", blocks_for(m * k), cost, queries, points, listed, m, k, p, out)
    return out


def select_smallest(launch: Launcher, values: Array, k: int) -> Array:
    m, n = values.shape
    if not 1 <= k <= n:
        raise ValueError(f"cannot select {k} of {n} values")
    gathered, out = launch.xp.empty((m, k), "int32"), launch.xp.empty((m, k), "int32")
    passes = values.itemsize + 5  # at worst, among ties
    cost = passes * n * STREAMED + 8 * k * k
    launch("select_smallest", m, cost, values, n, k, gathered, out)
    return out


def _all_pairs(launch: Launcher, kernel: str, queries: Array, points: Array) -> Array:
    (m, p), n = queries.shape, len(points)
    out = launch.xp.empty((m, n), queries.dtype)
    launch(kernel, *_tiles(launch, queries, points), queries, points, m, n, p, out)
    return out


def _tiles(launch: Launcher, queries: Array, points: Array) -> tuple[int, int]:
    """The number of tiles among all pairs, and the cost of one."""
    (m, p), n, tile = queries.shape, len(points), launch.tuning.tile
    require_shape(points, n, p)
    cost = tile * tile * (3 * p * arithmetic(points) + STREAMED)
    return blocks_for(m, tile) * blocks_for(n, tile), cost
