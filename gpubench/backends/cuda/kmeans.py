"""The launcher for kmeans_seed.cu and kmeans_lloyd.cu."""

import numpy as np

from gpubench.backends.base import KMEANS_MAX_ITERATIONS, Array, KMeansRuns
from gpubench.backends.cuda.catalog import THREADS, WARP
from gpubench.backends.cuda.launcher import (
    SCATTERED,
    STREAMED,
    Launcher,
    arithmetic,
    blocks_for,
    require_shape,
)

GROUP = 8  # as in kmeans.cuh
_LOOK_AFTER = (12, 48, 128)  # iterations, at which the host drops the runs that have finished


def kmeans(
    launch: Launcher,
    table: Array,
    first_rows: np.ndarray,
    dimensions: np.ndarray,
    draws: np.ndarray,
) -> KMeansRuns:
    xp, (runs, clusters, trials) = launch.xp, draws.shape
    require_shape(first_rows, runs)
    require_shape(dimensions, runs)
    if trials > GROUP or (first_rows + dimensions).max() > len(table):
        raise ValueError(f"runs must lie within the table and take at most {GROUP} trials")
    points = (table, xp.asarray(first_rows, "int32"), xp.asarray(dimensions, "int32"))
    shape = (runs, int(dimensions.max()), GROUP * blocks_for(clusters, GROUP))
    centres = xp.zeros(shape, table.dtype)
    _seed(launch, points, xp.asarray(draws), centres)
    return _lloyd(launch, points, clusters, centres)


def _measuring_cost(centres: Array) -> int:
    """Of a part's distances to GROUP centres."""
    return THREADS * centres.shape[1] * (2 * GROUP * arithmetic(centres) + STREAMED)


def _seed(launch: Launcher, points: tuple[Array, ...], draws: Array, centres: Array) -> None:
    xp, n, dtype = launch.xp, points[0].shape[1], centres.dtype
    (runs, clusters, trials), (_, deepest, width), parts = draws.shape, centres.shape, blocks_for(n)
    candidates, winners = xp.empty((runs, deepest, GROUP), dtype), xp.empty(runs, "int32")
    measured = (xp.empty((runs, trials, n), dtype), xp.empty((runs, trials, parts), "float64"))
    drawing_cost, trying_cost = GROUP * (2 * parts + deepest) * SCATTERED, _measuring_cost(centres)
    for cluster in range(clusters + 1):
        sizes = (n, cluster, clusters, trials, deepest, width)
        given = (*points, draws, *measured, *sizes, winners, candidates, centres)
        launch("kmeans_draw", runs, drawing_cost, *given)
        if cluster < clusters:
            given = (*points, candidates, winners, n, cluster, trials, deepest, *measured)
            launch("kmeans_try", runs * parts, trying_cost, *given)


def _lloyd(
    launch: Launcher, points: tuple[Array, ...], clusters: int, centres: Array
) -> KMeansRuns:
    xp, n, (runs, deepest, width) = launch.xp, points[0].shape[1], centres.shape
    labels, inertias = xp.full((runs, n), -1, "int32"), xp.empty(runs, "float64")
    by_warp = (xp.empty((runs, blocks_for(n, WARP)), dtype) for dtype in ("uint32", centres.dtype))
    state = (n, clusters, deepest, width, labels, xp.empty((runs, n), "int32"), *by_warp, centres)
    totals = (xp.zeros(centres.shape, "float64"), xp.zeros(centres.shape, "int32"), inertias)
    moved = xp.zeros((KMEANS_MAX_ITERATIONS + 1, runs), "int32")
    moved[0] = 1
    active = xp.arange(runs, dtype="int32")
    assigning_cost = width // GROUP * _measuring_cost(centres)
    updating_cost = n * (2 + 2 * WARP / clusters) * STREAMED
    for iteration in range(1, KMEANS_MAX_ITERATIONS + 1):
        given = (*points, active, moved[iteration - 1], moved[iteration], *state)
        launch("kmeans_assign", len(active) * blocks_for(n), assigning_cost, *given)
        blocks = len(active) * clusters * blocks_for(deepest, WARP)
        launch("kmeans_update", blocks, updating_cost, *given, *totals)
        if iteration in _LOOK_AFTER:
            active = xp.asarray(np.flatnonzero(moved[iteration].get()), "int32")
            if not len(active):
                break
    return KMeansRuns(labels, inertias, moved[:-1].sum(axis=0, dtype="int32"))
