"""Carrying a half's clusters to rows that it never saw, and scoring them there."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from gpubench.backends.base import Array
from gpubench.data.dataset import Dataset
from gpubench.experiment.loop import Experiment
from gpubench.grid.cells import RAW, Cell
from gpubench.scores import agreement
from gpubench.scores.copies import Kinship
from gpubench.scores.graph_score import GraphScore
from gpubench.stages.points import row_blocks


def unseen_rows(kinship: Kinship, half: np.ndarray) -> np.ndarray:
    """Return the rows that neither share a group with a row of the half nor are its copies."""
    seen = [np.isin(sets, sets[half]) for sets in (kinship.groups, kinship.alike)]
    return np.flatnonzero(~np.any(seen, axis=0))


class Transform:
    """The `rows` left out of one half, which is the experiment's job of this `number`."""

    def __init__(self, experiment: Experiment, number: int, rows: np.ndarray) -> None:
        self._experiment, self._number, self._job = experiment, number, experiment.jobs[number]
        self._backend, self._unseen = experiment.executor.backend, replace(self._job, rows=rows)

    @cached_property
    def _dataset(self) -> Dataset:
        return self._unseen.data()

    def assign(self, cell: Cell, clusters: np.ndarray) -> np.ndarray:
        """Embed the rows as `cell` would, and give each the nearest centre of its `clusters`."""
        backend, X, names = self._backend, self._dataset.X, np.unique(clusters)
        if self._job.plan.settings.metric == "precomputed":  # their distances to the half's rows
            X = self._job.dataset.X[np.ix_(self._unseen.positions, self._job.positions)]
        trained, embed = self._fit(cell)
        means = [trained[clusters == name].mean(axis=0, dtype=float) for name in names]
        centres = backend.to_device(np.array(means))
        closest = []
        # An extension holds a few arrays of a block's rows by the half's.
        for rows in row_blocks(backend, len(X), 8 * max(self._job.size, X.shape[1])):
            placed = backend.to_device(embed(X[rows]), "float64")
            distances = backend.squared_distances(placed, centres)
            if not backend.xp.isfinite(distances).all():
                raise FloatingPointError("an unseen row lies too far out to be embedded")
            closest.append(backend.to_host(distances.argmin(axis=1)))
        return names[np.concatenate(closest)]

    def scores(self, assigned: np.ndarray) -> dict[str, float]:
        found = {"graph_score": self._graph_score(assigned)}
        if self._dataset.labels is not None:
            table = agreement.contingency(self._dataset.labels, assigned)
            found |= {"accuracy": agreement.accuracy(table), "ari": agreement.ari(table)}
        return found

    def _fit(self, cell: Cell) -> tuple[np.ndarray, Callable[[np.ndarray], Array]]:
        """Return the half's (n, d) coordinates, and the function that gives other rows theirs.

        The fit is made again, since keeping every extension would keep an n x n matrix for each.
        """
        backend, work = self._backend, self._job.workspace(self._backend)
        if cell.method == RAW:
            flat = work.flat
            centred = backend.to_host(flat.values - flat.median)
            return centred, lambda X: flat.like(backend, X) - flat.median
        embedding = self._experiment.refit(cell, self._number)
        coordinates = embedding.coordinates[: cell.d].T

        def like_nearest(X: np.ndarray) -> Array:
            """For a method with no `transform`."""
            twins = work.space.nearest(backend, X, 1).indices[:, 0]
            return coordinates[backend.to_device(twins)]

        if embedding.extension is None:
            return backend.to_host(coordinates), like_nearest
        extension = embedding.extension()
        return backend.to_host(coordinates), lambda X: extension(backend, X)[:, : cell.d]

    @cached_property
    def _graph_score(self) -> GraphScore:
        work, clusters = self._unseen.workspace(self._backend), self._job.plan.clusters
        return GraphScore.of(work, clusters, Kinship.of(work, self._dataset.groups, clusters))
