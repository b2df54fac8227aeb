"""The launcher for kmeans.cu."""

import numpy as np

from gpubench.backends.base import KMEANS_MAX_ITERATIONS, Array, KMeansRuns
from gpubench.backends.cuda.launcher import Launcher, blocks_for, require_shape

GROUP = 8  # as in kmeans.cu


def kmeans(
    launch: Launcher,
    table: Array,
    first_rows: np.ndarray,
    dimensions: np.ndarray,
    draws: np.ndarray,
) -> KMeansRuns:
    xp, n = launch.xp, table.shape[1]
    runs, clusters, trials = draws.shape
    require_shape(first_rows, runs)
    require_shape(dimensions, runs)
    if trials > GROUP or (first_rows + dimensions).max() > len(table):
        raise ValueError(f"runs must lie within the table and take at most {GROUP} trials")

    deepest, width = int(dimensions.max()), GROUP * blocks_for(clusters, GROUP)
    inputs = (table, xp.asarray(first_rows, "int32"), xp.asarray(dimensions, "int32"))
    centres = xp.zeros((runs, deepest, width), table.dtype)
    launch(
        "kmeans_seed",
        (runs,),
        *(*inputs, xp.asarray(draws)),
        *(n, clusters, trials, deepest, width),
        xp.empty((runs, deepest, GROUP), table.dtype),
        xp.empty((runs, trials, n), table.dtype),
        centres,
    )
    result = KMeansRuns(
        xp.full((runs, n), -1, "int32"), xp.empty(runs, "float64"), xp.empty(runs, "int32")
    )
    launch(
        "kmeans_lloyd",
        (runs,),
        *inputs,
        *(n, clusters, deepest, width, KMEANS_MAX_ITERATIONS),
        centres,
        xp.zeros(centres.shape, "float64"),
        xp.zeros(centres.shape, "int32"),
        xp.empty((runs, n, 3), "int32"),
        *result,
    )
    return result
