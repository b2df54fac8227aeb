"""How well the data falls into each number of clusters, against a shuffled copy of itself.

Both sides get the same spectral clustering (Ng, Jordan and Weiss, 2002), so neither a label nor
the grid has a say. docs/unlabelled.md gives the evidence.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from gpubench.backends.base import Array
from gpubench.scores.agreement import entropy
from gpubench.scores.copies import NEIGHBORS, Kinship
from gpubench.scores.graph_score import only_small, second_view, strangers
from gpubench.scores.shuffle import shuffled
from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.kmeans import Problem, cluster
from gpubench.stages.laplacian import laplacian_eigenpairs
from gpubench.stages.workspace import Workspace

COUNTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50)
MORE_COUNTS = (60, 70, 85, 100)  # tried only if one of the last two above is the best
_RESTARTS = 3
_FEWEST_ROWS = 4


class Cut(NamedTuple):
    """How some clusters divide the links between neighbours."""

    separation: float = 0  # the share of a row's cluster that its neighbour's tells
    modularity: float = 0
    evenness: float = 0  # the clusters' entropy, as a share of its largest value


class Structure(NamedTuple):
    """The separation of both sides, at the count where the data's lead is the most telling."""

    score: float
    shuffled: float
    needed: float  # the least lead that is clear
    clusters: int

    @property
    def clear(self) -> bool:
        return self.score - self.shuffled >= self.needed


class Side:
    """The data or its shuffled copy."""

    def __init__(self, work: Workspace, groups: np.ndarray, seed: int) -> None:
        self._backend, self._seed = work.backend, seed
        self._graph = _graph(work, groups)
        # Links that the second view confirms carry half of the weight.
        confirmed = self._graph.multiply(_graph(second_view(work), groups))
        self._links = (self._graph / self._graph.sum() + confirmed / (confirmed.sum() or 1)).tocoo()
        self._vectors: dict[int, Array] = {}
        self._cuts: dict[int, Cut] = {}

    def cut(self, count: int) -> Cut:
        if count not in self._cuts:
            self._cuts[count] = self._measure(self._clusters(count), count)
        return self._cuts[count]

    def _clusters(self, count: int) -> np.ndarray:
        width = COUNTS[-1] if count <= COUNTS[-1] else MORE_COUNTS[-1]
        if width not in self._vectors:
            self._vectors[width] = self._eigenvectors(width)
        vectors = self._vectors[width][:count]
        rows = (vectors / self._backend.xp.sqrt((vectors * vectors).sum(axis=0))).astype("float32")
        problem = Problem(0, len(rows), [self._seed, count])
        return cluster(self._backend, [rows], [problem], count, _RESTARTS)[0].labels

    def _eigenvectors(self, count: int) -> Array:
        """The trivial one comes first."""
        links, backend = self._graph + self._graph.T, self._backend
        roots = np.sqrt(links.sum(axis=1))
        affinity = (diags_array(1 / roots) @ links @ diags_array(1 / roots)).tocsr()
        component, count = connected_components(links)[1], min(count, len(roots)) - 1
        vectors = laplacian_eigenpairs(backend, affinity, roots, component, count).vectors
        trivial = backend.to_device(roots[None] / np.linalg.norm(roots))
        return backend.xp.concatenate([trivial, vectors])

    def _measure(self, labels: np.ndarray, count: int) -> Cut:
        links = self._links
        table = csr_array((links.data, (labels[links.row], labels[links.col])), (count, count))
        table = (table + table.T) / (2 * links.sum())
        shares = table.sum(axis=0)
        if np.count_nonzero(shares) < 2:
            return Cut()
        alone, modularity = entropy(shares), table.trace() - shares @ shares
        separation = min(1, 2 - entropy(table.data) / alone)
        return Cut(separation, max(0, modularity), alone / np.log(count))


class Survey:
    """A set of near-copies is one row here, and no link joins two rows of a group."""

    def __init__(self, work: Workspace, named: np.ndarray | None, seed: int) -> None:
        backend, dtype, metric, X = work.backend, work.dtype.name, work.metric, work.X
        # The count is not known yet, so a set of over sqrt(n) rows is taken for a possible cluster.
        clusters = max(2, int(np.sqrt(work.n) / 2))
        kinship = Kinship.of(work, named, clusters)
        kept = np.unique(only_small(kinship.alike, clusters))
        groups = only_small(kinship.groups, clusters)[kept]
        self.rows, self._groups = len(kept), len(np.unique(groups))
        self._most = max(2, self.rows // 8, int(np.sqrt(self.rows)))
        self._sides: list[Side] = []
        if self._groups < _FEWEST_ROWS or (kinship.equal == 0).all():
            return
        if metric == "precomputed":  # only coordinates can be shuffled, so both sides use those
            X, metric = backend.to_host(work.flat.values), "euclidean"
        if len(kept) < work.n or X is not work.X:
            work = Workspace(backend, X[kept], dtype, metric=metric)
        null = shuffled(work, groups, np.random.default_rng(seed))
        works = work, Workspace(backend, null, dtype, metric=metric)
        self._sides = [Side(one, groups, seed) for one in works]

    def curve(self, counts: Iterable[int] | None = None) -> dict[int, float]:
        """Score these counts, or else a ladder and then every count around the best of it."""
        if counts is None:
            counts = ladder = self._ladder(COUNTS)
            if max(ladder, key=self.score) in COUNTS[-2:]:
                ladder = self._ladder(COUNTS + MORE_COUNTS)
            at = ladder.index(max(ladder, key=self.score))
            below, *_, above = ladder[max(at - 1, 0) : at + 2] * 2
            counts = {*ladder, *range(below, above)}
        return {count: self.score(count) for count in sorted(counts)}

    def score(self, count: int) -> float:
        """The share of the possible lead in separation, for clusters that are many and even."""
        real, null = self._cuts(count)
        lead = (real.separation - null.separation) / (
            1 - min(real.separation, null.separation) or 1
        )
        return float(lead * real.modularity * real.evenness)

    def structure(self) -> Structure:
        """What falls short of full separation varies as a count does, so its root is compared."""
        margin, found = 0.08 + 1.5 / np.sqrt(self._groups), {}
        for count in self._ladder(COUNTS):
            real, null = (float(cut.separation) for cut in self._cuts(count))
            room = np.sqrt(1 - null)
            needed = margin * (2 * max(room, margin) - margin)
            found[Structure(real, null, float(needed), count)] = room - np.sqrt(1 - real)
        return max(found, key=found.__getitem__)

    def _ladder(self, counts: Iterable[int]) -> list[int]:
        return sorted({min(count, self._most) for count in counts})

    def _cuts(self, count: int) -> list[Cut]:
        return [side.cut(count) for side in self._sides if count <= self.rows] or [Cut(), Cut()]


def _graph(work: Workspace, groups: np.ndarray) -> csr_array:
    near = strangers(work, groups, min(max(3, work.n // 10), NEIGHBORS), work.n)
    graph = neighbor_matrix(near.indices, np.isfinite(near.distances) * 1.0, work.n)
    graph.eliminate_zeros()
    return graph
