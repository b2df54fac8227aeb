"""Clustering finished cells again, on seeds that the sweep never used."""

from collections.abc import Sequence

import numpy as np

from gpubench.experiment.loop import Experiment
from gpubench.experiment.runner import cell_seed, raw_coordinates, stored_coordinates
from gpubench.grid.cells import RAW, Cell
from gpubench.stages.kmeans import Problem, cluster

SEEDS = 8


def rerun(experiment: Experiment, cells: Sequence[Cell]) -> np.ndarray:
    """Return (cells, SEEDS, n) clusters, each the best of as many restarts as in the sweep."""
    runner, plan = experiment.runner, experiment.jobs[0].plan
    work = runner.work
    embeddings = [
        raw_coordinates(work)
        if cell.method == RAW
        else stored_coordinates(work, experiment.embedding_of(cell))
        for cell in cells
    ]
    problems = [
        # From 1, since NumPy ignores a seed's trailing zeros.
        Problem(index, len(embeddings[index]), [*cell_seed(plan.settings.seed, cell), repeat])
        for index, cell in enumerate(cells)
        for repeat in range(1, SEEDS + 1)
    ]
    solved = cluster(work.backend, embeddings, problems, plan.clusters, plan.settings.n_init)
    return np.array([one.labels[runner.kinship.equal] for one in solved]).reshape(-1, SEEDS, work.n)
