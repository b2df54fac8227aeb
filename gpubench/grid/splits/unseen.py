"""Carrying a half's clusters to rows that it never saw, and scoring them there."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpubench.backends.base import Array
from gpubench.data.dataset import Dataset
from gpubench.grid.cells import Cell
from gpubench.grid.job import Job
from gpubench.grid.plan import RAW
from gpubench.methods import get_method
from gpubench.scores import agreement
from gpubench.scores.graph_score import GraphScore
from gpubench.stages.points import row_blocks
from gpubench.stages.workspace import Workspace


def unseen_rows(originals: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Return the other rows, given each row's first copy. A copy of a row of the half was seen."""
    return np.flatnonzero(~np.isin(originals, originals[half]))


class Unseen:
    """The rows left out of the half that `job` swept."""

    def __init__(self, job: Job, dataset: Dataset) -> None:
        self._job, self._dataset = job, dataset

    def assign(self, cell: Cell, clusters: np.ndarray) -> np.ndarray:
        """Embed the rows as `cell` would, and give each the nearest centre of its `clusters`."""
        backend, X, names = self._job.backend, self._dataset.X, np.unique(clusters)
        trained, embed = self._fit(cell)
        means = [trained[clusters == name].mean(axis=0, dtype=float) for name in names]
        centres = backend.to_device(np.array(means))
        nearest = []
        # An extension holds a few arrays of a block's rows by the half's.
        for rows in row_blocks(backend, len(X), 8 * max(self._job.dataset.X.shape)):
            placed = backend.to_device(embed(X[rows]), "float64")
            distances = backend.squared_distances(placed, centres)
            if not backend.xp.isfinite(distances).all():
                raise FloatingPointError("an unseen row lies too far out to be embedded")
            nearest.append(backend.to_host(distances.argmin(axis=1)))
        return names[np.concatenate(nearest)]

    def scores(self, assigned: np.ndarray) -> dict[str, float]:
        found = {"graph_score": self._judge(assigned)}
        if self._dataset.labels is not None:
            table = agreement.contingency(self._dataset.labels, assigned)
            found |= {"accuracy": agreement.accuracy(table), "ari": agreement.ari(table)}
        return found

    def _fit(self, cell: Cell) -> tuple[np.ndarray, Callable[[np.ndarray], Array]]:
        """Return the half's (n, d) coordinates, and the function that gives other rows theirs.

        The fit is made again, since keeping every extension would keep an n x n matrix for each.
        """
        backend, plan = self._job.backend, self._job.plan
        work = self._workspace(self._job.dataset)
        if cell.method == RAW:
            points = work.points
            centred = backend.to_host(points.values - points.median)
            return centred, lambda X: points.like(backend, X) - points.median
        embedding = get_method(cell.method).embed(work, plan.parameters(cell.fit))
        if embedding.extension is None:
            raise NotImplementedError(f"{cell.method} cannot embed unseen rows")
        extension = embedding.extension()
        trained = backend.to_host(embedding.coordinates[: cell.d]).T
        return trained, lambda X: extension(backend, X)[:, : cell.d]

    @cached_property
    def _judge(self) -> GraphScore:
        return GraphScore.of(self._workspace(self._dataset), self._job.plan.clusters)

    def _workspace(self, dataset: Dataset) -> Workspace:
        settings = self._job.plan.settings
        return Workspace(self._job.backend, dataset.X, settings.dtype, geodesics=settings.geodesics)
