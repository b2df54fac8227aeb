"""Rows that are no independent evidence: copies, near-copies, and the groups that the user names.

A set of rows is known by its first row, so each array here gives every row the number of one.
docs/choosing.md has the reasons for the rule.
"""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gpubench.stages import ANGULAR_METRICS
from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.inverted_file import SAMPLE
from gpubench.stages.neighbors import Neighbors
from gpubench.stages.points import row_blocks
from gpubench.stages.space import Space
from gpubench.stages.workspace import Workspace

NEIGHBORS = 10  # of each row, here and in the links, so that one search serves both
_GAP = 3  # near-copies are at least this many times closer than other rows
_FALSE_ALARMS = 0.01  # expected in a whole data set, for each size of set
_MANY_REPEATS = 0.25  # a share of the rows


class Kinship(NamedTuple):
    equal: np.ndarray  # rows of the same values
    alike: np.ndarray  # those, and near-copies
    groups: np.ndarray  # the user's, or else `alike`

    @classmethod
    def of(cls, work: Workspace, named: np.ndarray | None, clusters: int) -> "Kinship":
        """Naming a group of its own for each row turns the search for near-copies off."""
        equal, rows = first_copies(work.X), np.arange(work.n)
        groups = None if named is None else first_of_each(named)
        search = groups is None or (groups != rows).any()
        alike = near_copies(work, equal, largest_set(work.n, clusters)) if search else equal
        return cls(equal, alike, alike if groups is None else groups)

    @property
    def named(self) -> bool:
        return self.groups is not self.alike

    def entry(self) -> dict[str, Any] | None:
        """For run.json. A few exact copies alone are not worth a word."""
        near = (self.alike != self.equal).any()
        repeats = np.mean(self.equal != np.arange(len(self.equal)))
        found = not self.named and (near or repeats >= _MANY_REPEATS)
        sizes = np.bincount(self.groups)
        if not (found or (self.named and sizes.max() > 1)):
            return None
        sizes = sizes[sizes >= (2 if found else 1)]  # a named group may be a single row
        rows, count = int(sizes.sum()), len(sizes)
        sets = f"{count:,} group{'s' * (count > 1)}"
        sentence = (
            f"{rows:,} of the {len(self.groups):,} rows are {'near-' if near else 'exact '}copies, "
            f"in {sets} of up to {sizes.max():,}. Each group counts as one piece of evidence. Name "
            "the true groups with --groups, or give --groups none if the rows are independent."
            if found
            else f"The rows fall in {sets}, and only whole groups count as independent evidence."
        )
        return {"found": bool(found), "count": count, "rows": rows, "sentence": sentence}


def largest_set(n: int, clusters: int) -> int:
    """Half of a mean cluster. A larger set of close rows may be a cluster itself."""
    return n // (2 * clusters)


def only_small(sets: np.ndarray, clusters: int) -> np.ndarray:
    """Break up the sets that are large enough to be clusters."""
    small = np.bincount(sets)[sets] <= largest_set(len(sets), clusters)
    return np.where(small, sets, np.arange(len(sets)))


def first_of_each(codes: np.ndarray) -> np.ndarray:
    """Return, for each row, the position of the first row with its code."""
    _, first, place = np.unique(codes, return_index=True, return_inverse=True)
    return first[place]


def first_copies(X: np.ndarray) -> np.ndarray:
    """Return, for each row, the position of the first row that equals it."""
    first, seen = first_of_each(X[:, 0]), dict[bytes, int]()
    for row in np.flatnonzero(np.bincount(first)[first] > 1).tolist():
        # Digests, so that the data is not held twice. Adding 0 turns -0 into 0.
        first[row] = seen.setdefault(hashlib.sha256(X[row] + 0.0).digest(), row)
    return first


def near_copies(work: Workspace, equal: np.ndarray, largest: int) -> np.ndarray:
    """A row's near-copies are those of its nearest rows that lie before a wide gap."""
    if largest < 2 or work.n < 3:
        return equal
    near = work.neighbors(min(NEIGHBORS, work.n - 1))
    # Among rows that are scattered at random, in any dimension, these are exponential variables.
    steps = _log_steps(near.distances) * np.arange(1, near.distances.shape[1])
    usual = np.median(steps[np.isfinite(steps)]) / np.log(2) if np.isfinite(steps).any() else 0
    unlikely = usual * np.log(work.n / _FALSE_ALARMS)
    wide = _GAP**2 if work.metric in ANGULAR_METRICS else _GAP  # those distances are squares

    def find(reach: float) -> tuple[np.ndarray, float]:
        """Return the sets within this reach of a row, and the median distance between sets."""
        links, apart = [np.array([np.arange(work.n), equal])], np.zeros(work.n)
        for rows, (indices, distances) in _neighbourhoods(work, near, largest):
            steps, counts = _log_steps(distances), np.arange(1, distances.shape[1])
            gap = (steps > np.log(wide)) & (steps * counts > unlikely)
            before = (counts * (gap & (counts < largest) & (distances[:, :-1] < reach))).max(axis=1)
            row, place = np.nonzero(np.arange(indices.shape[1]) < before[:, None])
            links.append(np.array([rows[row], indices[row, place]]))
            np.maximum.at(apart, rows, distances[np.arange(len(rows)), before])
        ends = np.hstack(links)
        graph = coo_array((np.ones(ends.shape[1]), ends), shape=(work.n, work.n))
        sets = first_of_each(connected_components(graph, directed=False)[1])
        np.maximum.at(apart, sets, apart)
        return sets, np.median(apart[np.unique(sets)])

    sets, spacing = find(np.inf)
    # A small class may be as isolated, but its rows are spaced as those of other classes are.
    return equal if (sets == equal).all() else find(spacing / wide)[0]


def _neighbourhoods(
    work: Workspace, near: Neighbors, largest: int
) -> Iterator[tuple[np.ndarray, Neighbors]]:
    """Every row's neighbours, and then longer lists for a row of each set that those stay in."""
    yield np.arange(work.n), near
    backend, links = work.backend, neighbor_matrix(*near, work.n)
    sets = connected_components(links, connection="strong")[1]
    leaky = np.bincount(sets, (sets[near.indices] != sets[:, None]).any(axis=1))
    _, first, sizes = np.unique(sets, return_index=True, return_counts=True)
    closed = (leaky == 0) & (sizes <= largest)
    first, counts = first[closed], np.minimum(largest, 4 * sizes[closed])
    tiers = np.array([work.tier(count) for count in counts.tolist()])
    for tier in np.unique(tiers):
        rows, count = first[tiers == tier], int(counts[tiers == tier].max())
        # An approximate search would first measure a larger sample than these, and exactly.
        space = work.space if len(rows) > SAMPLE else Space(work.space.rows)
        for block in row_blocks(backend, len(rows), 32 * count):
            yield rows[block], space.neighbors_of(backend, rows[block], count)


def _log_steps(distances: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.diff(np.log(distances), axis=1)
