"""A score that needs no labels: how well clusters respect the raw data's neighbour graph."""

import numpy as np

from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.neighbors import Neighbors

NEIGHBORS = 10


class GraphScore:
    """Newman's modularity on the union of each row's links to its nearest others."""

    def __init__(self, neighbors: Neighbors) -> None:
        indices = neighbors.indices
        links = neighbor_matrix(indices, np.ones(indices.shape), len(indices))
        self._sources, self._targets = (links + links.T).nonzero()

    def __call__(self, clusters: np.ndarray) -> float:
        at_source = clusters[self._sources]
        by_chance = ((np.bincount(at_source) / len(at_source)) ** 2).sum()
        return float((at_source == clusters[self._targets]).mean() - by_chance)
