"""k-means for many cells at once, each keeping its restart of lowest inertia."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpubench.backends.base import KMEANS_MAX_ITERATIONS, Array, Backend
from gpubench.stages import audit
from gpubench.stages.points import row_blocks

_MAX_TRIALS = 8


class Problem(NamedTuple):
    """Cluster the first `d` coordinates of an embedding."""

    embedding: int  # a position in the list of embeddings
    d: int
    seed: Sequence[int]


class Clustering(NamedTuple):
    labels: np.ndarray  # (n,) int32
    inertia: float
    work: int  # iterations x d over all restarts, by which a batch's time is divided


def cluster(
    backend: Backend,
    embeddings: Sequence[Array],
    problems: Sequence[Problem],
    clusters: int,
    n_init: int,
) -> list[Clustering]:
    """Solve each problem. The embeddings are (d, n) on the device, all of one dtype."""
    table = backend.to_device(backend.xp.concatenate(embeddings))
    first_rows = np.cumsum([0, *map(len, embeddings)])
    trials = min(2 + int(np.log(clusters)), _MAX_TRIALS)  # scikit-learn's number
    # A run's labels and scratch space, for each point and for each coordinate of a centre.
    deepest = max(problem.d for problem in problems)
    run_bytes = (16 + trials * table.itemsize) * table.shape[1] + 20 * deepest * (clusters + 8)

    solved = []
    for block in row_blocks(backend, len(problems), n_init * run_bytes):
        batch = problems[block]
        # Drawn on the host, so that both back ends start alike.
        draws = [
            np.random.default_rng(one.seed).random((n_init, clusters, trials)) for one in batch
        ]
        runs = backend.kmeans(
            table,
            np.repeat([first_rows[one.embedding] for one in batch], n_init),
            np.repeat([one.d for one in batch], n_init),
            np.concatenate(draws),
        )
        inertias = runs.inertias.reshape(-1, n_init)
        winners = inertias.argmin(axis=1) + n_init * backend.xp.arange(len(batch))
        audited = len(batch) // 2
        coordinates = embeddings[batch[audited].embedding][: batch[audited].d * backend.audited]
        winners, labels, inertias, iterations, coordinates = backend.fetch(
            winners, runs.labels[winners], runs.inertias, runs.iterations, coordinates
        )
        if backend.audited and iterations[winners[audited]] < KMEANS_MAX_ITERATIONS:
            audit.check_clusters(coordinates, labels[audited], inertias[winners[audited]])
        work = iterations.reshape(-1, n_init).sum(axis=1)
        solved += [
            Clustering(labels[i], float(inertias[winners[i]]), int(work[i]) * one.d)
            for i, one in enumerate(batch)
        ]
    return solved
