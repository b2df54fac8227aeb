"""A score that needs no labels: how much a row's cluster tells about its neighbour's.

Euclidean neighbours are swayed by a few strong directions (the lighting of a face) and by noise in
very many weak ones. So a link counts only if a second view, blind to both, finds it too.
docs/choosing.md gives the evidence.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array
from gpubench.methods.pca import principal_components
from gpubench.scores.agreement import entropy
from gpubench.scores.copies import NEIGHBORS, Kinship, largest_set
from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.neighbors import Neighbors, nearest_by_measuring
from gpubench.stages.workspace import Workspace

COMPONENTS = 30
_ENOUGH_LINKS = 3000  # with far fewer, the highest of many scores is mostly luck
_MOST_NEIGHBORS = 50
_LINKED_ROWS = 5000  # if the search is approximate; in standard order they are a random sample
_FEW_VALUES = 5  # in a column, as on a scale of ratings
Links = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # sources, targets and weights


def second_view(work: Workspace) -> Workspace:
    """Angles among principal components of equal variance."""
    count = min(COMPONENTS, work.flat.values.shape[1], work.n - 1)
    components = work.backend.to_host(principal_components(work, work.flat, count).coordinates).T
    # The constant column keeps a sense of length, without which one or two components lose order.
    view = np.column_stack([components / components.std(axis=0), np.ones(work.n)])
    view /= np.linalg.norm(view, axis=1, keepdims=True)
    return Workspace(work.backend, view, work.dtype.name)


class GraphScore:
    """The mutual information of the clusters at a link's two ends, as a share of its largest value.

    It is 1 for clusters that hold equally many links and cut none, and 0 for one giant cluster.
    """

    def __init__(
        self, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, clusters: int
    ) -> None:
        self._ends, self._weights, self._clusters = (sources, targets), weights, clusters

    @classmethod
    def of(
        cls, work: Workspace, clusters: int, kinship: Kinship, known: dict[Any, Links] | None = None
    ) -> "GraphScore":
        """Return the score that a sweep of this data gives its cells.

        Links among near-copies would reward any clusters that keep those together. So a set of
        them is one row here, which weighs as much as all of them. `known` keeps the links of one
        data set, which most numbers of clusters share.
        """
        alike, groups = (only_small(sets, clusters) for sets in (kinship.alike, kinship.groups))
        rows, sizes = np.unique(alike, return_counts=True)
        if len(rows) < work.n:
            part = work.X[np.ix_(rows, rows)] if work.metric == "precomputed" else work.X[rows]
            work = work.for_rows(part)
        groups = groups[rows]
        # Fewer sets than rows would give fewer links, so each takes more, up to a cluster's size.
        sets = len(np.unique(groups))
        wanted = min(NEIGHBORS * len(alike), _ENOUGH_LINKS) // sets
        most = min(max(NEIGHBORS, min(_MOST_NEIGHBORS, work.n // clusters)), work.n - 1)
        known, key = {} if known is None else known, (alike.tobytes(), groups.tobytes(), most)
        if key in known:
            return cls(*known[key], clusters)
        m = min(work.n, _LINKED_ROWS) if work.approximate else work.n
        first = strangers(work, groups, k := min(max(NEIGHBORS, wanted), most), m)
        if coarse := _is_coarse(work.X, first):
            first = strangers(work, groups, k := most, m)
        second = strangers(second_view(work), groups, min(k * (1 + coarse), work.n - 1), m)
        shares = (
            sizes[:m, None] * sizes[first.indices] / sizes[first.indices].mean(1, keepdims=True)
        )
        links = _links(first, np.round(shares * 1024) / 1024, work.n)  # so that every sum is exact
        confirmed = links.multiply(_links(second, np.ones(second.indices.shape), work.n))
        links = (confirmed if confirmed.sum() else links).tocoo()
        weights = None if (links.data == 1).all() else links.data
        known[key] = rows[links.row], rows[links.col], weights
        return cls(*known[key], clusters)

    def __call__(self, clusters: np.ndarray) -> float:
        count = max(self._clusters, int(clusters.max()) + 1)
        first, second = (clusters.take(end).astype(np.int64) for end in self._ends)
        if count <= 256:
            table = np.bincount(first * count + second, self._weights, count**2).reshape(count, -1)
        else:
            weights = np.ones(len(first)) if self._weights is None else self._weights
            table = csr_array((weights, (first, second)), shape=(count, count))
        table = table + table.T  # each link counts in both directions
        singles, pairs = table.sum(axis=0), table if count <= 256 else table.data
        # Sorted, so that the same clusters under other numbers tie to the last bit.
        alone, together = entropy(np.sort(singles)), entropy(np.sort(pairs, axis=None))
        return float(np.clip((2 * alone - together) / np.log(count), 0, 1))


class Cut(NamedTuple):
    """How some clusters divide a graph's links."""

    separation: float  # the share of a row's cluster that its neighbour's tells; 1 if none is cut
    merit: float  # the graph score times the modularity

    @classmethod
    def of(cls, links: csr_array, labels: np.ndarray, count: int) -> "Cut":
        ends = links.tocoo()
        table = csr_array((ends.data, (labels[ends.row], labels[ends.col])), (count, count))
        table = (table + table.T) / (2 * ends.sum())
        shares = table.sum(axis=0)
        if np.count_nonzero(shares) < 2:
            return cls(0.0, 0.0)
        alone, modularity = entropy(shares), max(0, table.trace() - shares @ shares)
        told = float(np.clip(2 * alone - entropy(table.data), 0, alone))
        return cls(told / alone, float(told / np.log(count) * modularity))


def _is_coarse(X: np.ndarray, near: Neighbors) -> bool:
    """Whether, as in yes/no data, the nearest rows are a few of many that are about as near."""
    ties = np.isclose(near.distances[:, 1:], near.distances[:, :-1], atol=0)
    steps = np.count_nonzero(np.diff(np.sort(X[:200], axis=0), axis=0), axis=0)
    return bool(ties.sum() > ties.size * 2 / 3 or steps.max() < _FEW_VALUES)


def only_small(sets: np.ndarray, clusters: int) -> np.ndarray:
    """Break up the sets that are large enough to be clusters."""
    small = np.bincount(sets)[sets] <= largest_set(len(sets), clusters)
    return np.where(small, sets, np.arange(len(sets)))


def strangers(work: Workspace, groups: np.ndarray, k: int, m: int) -> Neighbors:
    """Return the first m rows' k nearest of other groups. If there are too few, some are at inf."""
    if len(np.unique(groups)) == work.n:
        if m == work.n:
            return work.neighbors(k)
        return work.space.neighbors_of(work.backend, np.arange(m), k)
    backend, codes = work.backend, work.backend.to_device(groups)

    def measure(rows: Array) -> Array:
        distances = work.space.distances_from(backend, rows)
        return backend.xp.where(codes[rows][:, None] == codes, np.inf, distances)

    return nearest_by_measuring(backend, measure, backend.xp.arange(m), work.n, k)


def _links(near: Neighbors, weights: np.ndarray, n: int) -> csr_array:
    return neighbor_matrix(near.indices, weights * np.isfinite(near.distances), n)
