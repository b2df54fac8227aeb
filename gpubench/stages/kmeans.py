"""k-means for many cells at once, each keeping its restart of lowest inertia."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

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


def cluster_from_samples(
    backend: Backend,
    embeddings: Sequence[Array],
    problems: Sequence[Problem],
    clusters: int,
    n_init: int,
    size: int,
) -> np.ndarray:
    """Solve each problem on a seeded sample of rows, and give all rows their nearest centre."""
    n, centres = embeddings[0].shape[1], {}
    labels = np.empty((len(problems), n), np.int32)

    def solve(place: int) -> None:
        embedding, d, seed = problems[place]
        rows = np.random.default_rng([1, *seed]).choice(n, size, replace=False)
        sample = embeddings[embedding][:d].take(backend.to_device(rows), axis=1)
        (found,) = cluster(backend, [sample], [Problem(0, d, seed)], clusters, n_init)
        means = group_means(found.labels, backend.to_host(sample).T)
        centres[place] = backend.to_device(means, sample.dtype)

    def assign(rows: slice) -> None:
        points = [backend.to_device(embedding[:, rows].T) for embedding in embeddings]
        for place, one in enumerate(problems):
            block = backend.to_device(points[one.embedding][:, : one.d])
            distances = backend.squared_distances(block, centres[place])
            labels[place, rows] = backend.to_host(distances.argmin(axis=1))

    backend.run_blocks(solve, range(len(problems)))
    backend.run_blocks(assign, row_blocks(backend, n, 8 * (clusters + sum(map(len, embeddings)))))
    return labels


def group_means(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the mean row of each group that has any, in float64."""
    _, place, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return csr_array((1 / sizes[place], (place, np.arange(len(place))))) @ rows


def narrowed(backend: Backend, embedding: Array) -> Array:
    """(d, n) -> at most about (n, n), with the same distances between the n points."""
    d, n = embedding.shape
    if d < 2 * n:
        return embedding
    wide = embedding.astype("float64")
    products = wide.T @ wide
    # Each point moves a hair along an axis of its own, which lets copies through the factor.
    products.ravel()[:: n + 1] += 1e-10 * products.diagonal() + 1e-200
    return backend.to_device(backend.xp.linalg.cholesky(products).T, embedding.dtype)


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
