"""Clustering finished cells again, on seeds that the sweep never used."""

from collections.abc import Sequence

import numpy as np

from gpubench.backends.base import Array
from gpubench.grid.cells import Cell
from gpubench.grid.copies import cluster_sources
from gpubench.grid.journal import Journal
from gpubench.grid.plan import Plan
from gpubench.grid.runner import cell_seed, raw_coordinates
from gpubench.stages.kmeans import Problem, cluster
from gpubench.stages.workspace import Workspace

SEEDS = 8


def rerun(
    work: Workspace, plan: Plan, journal: Journal, originals: np.ndarray, cells: Sequence[Cell]
) -> np.ndarray:
    """Return (cells, SEEDS, n) clusters, each the best of as many restarts as in the sweep."""

    def coordinates(cell: Cell) -> Array:
        if cell.d is None:
            return raw_coordinates(work)
        return work.backend.to_device(stored_embedding(journal, cell).T, work.dtype)

    problems = [
        # From 1, since NumPy ignores a seed's trailing zeros.
        Problem(index, cell.d or work.p, [*cell_seed(plan.settings.seed, cell), repeat])
        for index, cell in enumerate(cells)
        for repeat in range(1, SEEDS + 1)
    ]
    embeddings = [coordinates(cell) for cell in cells]
    solved = cluster(work.backend, embeddings, problems, plan.clusters, plan.settings.n_init)
    sources = cluster_sources(originals, plan.clusters)
    return np.array([one.labels[sources] for one in solved]).reshape(len(cells), SEEDS, work.n)


def stored_embedding(journal: Journal, cell: Cell) -> np.ndarray:
    """Return a cell's (n, d) embedding, scaled exactly so that no square overflows or vanishes."""
    assert cell.d is not None
    embedding = journal.embedding(cell.fit, cell.d)
    return np.ldexp(embedding, -np.frexp(np.abs(embedding).max())[1])
