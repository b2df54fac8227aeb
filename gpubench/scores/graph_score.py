"""A score that needs no labels: how much a row's cluster tells about its neighbour's.

Euclidean neighbours are swayed by a few strong directions (the lighting of a face) and by noise in
very many weak ones. So a link counts only if a second view, blind to both, finds it too.
docs/choosing.md gives the evidence.
"""

import numpy as np

from gpubench.backends.base import Backend
from gpubench.methods import pca
from gpubench.methods.base import Parameters
from gpubench.scores.agreement import entropy
from gpubench.stages.neighbors import Neighbors, nearest_others
from gpubench.stages.points import Points
from gpubench.stages.workspace import Workspace

NEIGHBORS = 10
COMPONENTS = 30


def whitened_neighbors(backend: Backend, components: np.ndarray, k: int) -> np.ndarray:
    """The second view: neighbours by angle among (n, d) principal components of equal variance."""
    # The constant column keeps a sense of length, without which one or two components lose order.
    view = np.column_stack([components / components.std(axis=0), np.ones(len(components))])
    view /= np.linalg.norm(view, axis=1, keepdims=True)
    return nearest_others(backend, Points.upload(backend, view), k).indices


class GraphScore:
    """The mutual information of the clusters at a link's two ends, as a share of its largest value.

    It is 1 for clusters that hold equally many links and cut none, and 0 for one giant cluster.
    """

    def __init__(
        self, neighbors: Neighbors, second_view: np.ndarray | None = None, clusters: int = 2
    ) -> None:
        """With no second view, or one that confirms nothing, every link counts."""
        first = neighbors.indices
        second = first if second_view is None else second_view
        confirmed = (first[:, :, None] == second[:, None, :]).any(axis=2)
        rows, places = np.nonzero(confirmed | ~confirmed.any())
        self._sources, self._targets = rows, first[rows, places].astype(np.intp)
        self._clusters = clusters

    @classmethod
    def of(cls, work: Workspace, clusters: int) -> "GraphScore":
        """Return the score that a sweep of this data gives its cells."""
        k, count = min(NEIGHBORS, work.n - 1), min(COMPONENTS, work.p, work.n - 1)
        components = work.backend.to_host(pca.fit(work, Parameters(count)).coordinates).T
        return cls(work.neighbors(k), whitened_neighbors(work.backend, components, k), clusters)

    def __call__(self, clusters: np.ndarray) -> float:
        count = max(self._clusters, int(clusters.max()) + 1)
        ends = [clusters.take(end).astype(np.int64) for end in (self._sources, self._targets)]
        if count <= 256:  # each link counts in both directions
            table = np.bincount(ends[0] * count + ends[1], minlength=count**2).reshape(count, count)
            pairs = table + table.T
            singles = pairs.sum(axis=0)
        else:
            singles = np.bincount(both := np.concatenate(ends))
            pairs = np.unique(both * count + np.concatenate(ends[::-1]), return_counts=True)[1]
        # Sorted, so that the same clusters under other numbers tie to the last bit.
        alone, together = entropy(np.sort(singles)), entropy(np.sort(pairs, axis=None))
        return float(np.clip((2 * alone - together) / np.log(count), 0, 1))
