"""Approximate neighbours: an exact search among the rows of nearby regions.

A few rounds of k-means cut the rows into regions. A query's candidates are the rows of its own
region and then of the others, by the distance between their centres, up to a number called the
reach. All queries of a region share them, so their search is one matrix product.

The reach is not guessed. A sample of rows is searched exactly, and the places of its true
neighbours among its candidates tell how far the search must go. Nothing depends on the order of
the work or on the other queries, so a row has the same neighbours on any number of threads.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.stages.kmeans import group_means
from gpubench.stages.neighbors import Neighbors, nearest_squared, others_only
from gpubench.stages.points import Points

EXACT_UP_TO = 4000  # rows; the regions cost more than they save
SAMPLE = 1000
# Shares of the sample's nearest neighbours, of its second nearest, and so on. The last few in a
# hundred are worth finding, but not at any price: an outlier's may be anywhere.
_REQUIRED, _WANTED, _MOST_EXTRA = 0.96, 0.99, 3
_LEAST_REACH = 1000
_ROUNDS, _ROWS_PER_CENTRE = 4, 32  # of k-means

# (queries, k, the rows to choose among or None for all) -> neighbours
ExactSearch = Callable[[Array, int, np.ndarray | None], Neighbors]


def tier(k: int) -> int:
    """The largest k that shares this one's reach. So a fit does not depend on its grid."""
    return 16 if k <= 16 else 8 * tier(-(-k // 8))


class Calibration(NamedTuple):
    rows: np.ndarray  # the sample
    distances: np.ndarray  # to its true neighbours
    reach: int


class InvertedFile:
    """It is no dataclass, so that its arrays stay on the host when an estimator is moved."""

    def __init__(self, backend: Backend, points: Points) -> None:
        self._centres = _centres(backend, points)
        self.home = self.region_of(backend, points, points.values)
        self._members = _members(self.home, len(self._centres))
        self._sizes = np.array([len(rows) for rows in self._members])
        centres = backend.to_device(self._centres)
        apart = backend.to_host(backend.squared_distances(centres, centres))
        self._nearby = apart.argsort(axis=1, kind="stable").astype(np.int32)
        self._calibrations: dict[int, Calibration] = {}

    def region_of(self, backend: Backend, points: Points, queries: Array) -> np.ndarray:
        return _nearest_centre(backend, points, self._centres, queries)

    def calibration(
        self, backend: Backend, points: Points, search: ExactSearch, k: int
    ) -> Calibration:
        n = len(self.home)
        if (k := min(tier(k), n - 1)) not in self._calibrations:
            rows = np.sort(np.random.default_rng(1).choice(n, min(n, SAMPLE), replace=False))
            truth = others_only(search(points.values[backend.to_device(rows)], k + 1, None), rows)
            places = self._places(self.home[rows], truth.indices)
            shares = np.quantile(places + 1, [_REQUIRED, _WANTED], axis=0, method="higher")
            required, wanted = shares.max(axis=1).tolist()
            reach = min(n, max(min(wanted, _MOST_EXTRA * required), 4 * k, _LEAST_REACH))
            self._calibrations[k] = Calibration(rows, truth.distances, reach)
        return self._calibrations[k]

    def visit(
        self,
        backend: Backend,
        regions: np.ndarray,
        reach: int,
        work: Callable[[np.ndarray, np.ndarray], object],
    ) -> None:
        """Call `work` with the queries of each of these regions, and their candidates."""
        asked, places = np.unique(regions, return_inverse=True)
        asking = _members(places, len(asked))

        def one(place: int) -> None:
            nearby = self._nearby[asked[place]]
            enough = np.searchsorted(np.cumsum(self._sizes[nearby]), reach) + 1
            candidates = np.concatenate([self._members[other] for other in nearby[:enough]])
            work(asking[place], candidates[:reach])

        backend.run_blocks(one, range(len(asked)))

    def _places(self, regions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Where the (m, k) rows stand among the candidates of the m regions, with no limit."""
        nearby, within = self._nearby[regions], np.empty(len(self.home), np.int64)
        within[np.concatenate(self._members)] = np.concatenate([*map(np.arange, self._sizes)])
        before, sizes = np.empty(nearby.shape, np.int64), self._sizes[nearby]
        np.put_along_axis(before, nearby, sizes.cumsum(axis=1) - sizes, axis=1)
        return np.take_along_axis(before, self.home[rows], axis=1) + within[rows]


def _centres(backend: Backend, points: Points) -> np.ndarray:
    """Regions need not converge, so the k-means that scores cells would be wasted on them."""
    n = len(points.values)
    count = int(2 * np.sqrt(n))
    drawn = np.random.default_rng(0).choice(n, min(n, _ROWS_PER_CENTRE * count), replace=False)
    sample = points.values[backend.to_device(drawn)]
    on_host = backend.to_host(sample)
    centres = on_host[:count]
    for _ in range(_ROUNDS):
        centres = group_means(_nearest_centre(backend, points, centres, sample), on_host)
    return centres


def _nearest_centre(
    backend: Backend, points: Points, centres: np.ndarray, queries: Array
) -> np.ndarray:
    among = Points(backend.to_device(centres), points.median, points.exponent)
    return nearest_squared(backend, among, queries, 1).indices[:, 0]


def _members(regions: np.ndarray, count: int) -> list[np.ndarray]:
    """Each region's rows, ascending, so that a reach that ends among copies keeps the first."""
    order = np.argsort(regions, kind="stable").astype(np.int32)
    return np.split(order, np.cumsum(np.bincount(regions, minlength=count))[:-1])
