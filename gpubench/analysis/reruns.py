"""Clustering finished cells again, on seeds that the sweep never used."""

from collections.abc import Sequence

import numpy as np

from gpubench.experiment.copies import cluster_sources
from gpubench.experiment.loop import Experiment
from gpubench.experiment.runner import cell_seed, raw_coordinates, stored_coordinates
from gpubench.grid.cells import RAW, Cell
from gpubench.stages.kmeans import Problem, cluster

SEEDS = 8


def rerun(experiment: Experiment, cells: Sequence[Cell]) -> np.ndarray:
    """Return (cells, SEEDS, n) clusters, each the best of as many restarts as in the sweep."""
    runner, plan = experiment.runner, experiment.jobs[0].plan
    work = runner.work
    problems = [
        # From 1, since NumPy ignores a seed's trailing zeros.
        Problem(index, cell.d or work.p, [*cell_seed(plan.settings.seed, cell), repeat])
        for index, cell in enumerate(cells)
        for repeat in range(1, SEEDS + 1)
    ]
    embeddings = [
        raw_coordinates(work)
        if cell.method == RAW
        else stored_coordinates(work, experiment.embedding_of(cell))
        for cell in cells
    ]
    solved = cluster(work.backend, embeddings, problems, plan.clusters, plan.settings.n_init)
    sources = cluster_sources(runner.originals, plan.clusters)
    return np.array([one.labels[sources] for one in solved]).reshape(len(cells), SEEDS, work.n)
