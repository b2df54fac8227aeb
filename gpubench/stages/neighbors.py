"""Exact nearest neighbours, in blocks of rows.

The ranking is by direct sums of squared differences in float64, with ties to the lower index.
A float32 matrix product only draws up a shortlist. It yields a proven lower bound on every
distance, so a row is accepted when its k-th exact distance is under the bound of everything that
was left out. The other rows are measured directly against all points.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.stages.points import Points, row_blocks

_SPARES = 8  # shortlisted beyond k, to leave a margin for rounding and ties
_FEWEST_ROWS = 64  # in a block; a thinner matrix product is limited by memory
_FLOAT32 = np.finfo(np.float32)


class Neighbors(NamedTuple):
    """Each query's neighbours on the host, nearest first."""

    indices: np.ndarray  # (m, k) int32
    distances: np.ndarray  # (m, k) float64, in the units of the points or the space

    def first(self, k: int) -> "Neighbors":
        return Neighbors(self.indices[:, :k], self.distances[:, :k])


def nearest_others(backend: Backend, points: Points, k: int) -> Neighbors:
    """Return each point's k nearest other points."""
    return others_only(nearest(backend, points, points.values, k + 1))


def others_only(found: Neighbors, rows: np.ndarray | None = None) -> Neighbors:
    """Drop each training row, or each of these, from its own k + 1 neighbours."""
    others = _other_columns(found.indices, rows)
    return Neighbors(*(np.take_along_axis(part, others, axis=1) for part in found))


def without_self(indices: np.ndarray) -> np.ndarray:
    """(n, k + 1) lists that may hold each row itself -> (n, k)."""
    return np.take_along_axis(indices, _other_columns(indices), axis=1)


def _other_columns(indices: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Among equal rows a point need not come first in its own list, nor be in it at all."""
    own = indices == (np.arange(len(indices)) if rows is None else rows)[:, None]
    return np.argsort(own, axis=1, kind="stable")[:, :-1]


def nearest(backend: Backend, points: Points, queries: Array, k: int) -> Neighbors:
    """Return the k nearest points to each of the queries, (m, p) in the points' units."""
    indices, squared = nearest_squared(backend, points, queries, k)
    return Neighbors(indices, np.sqrt(squared))


def nearest_squared(
    backend: Backend, points: Points, queries: Array, k: int, among: np.ndarray | None = None
) -> Neighbors:
    """The same, with squared distances, and among all the points or those with these numbers."""
    m, n = len(queries), len(points.values if among is None else among)
    indices, squared = np.empty((m, k), np.int32), np.empty((m, k))
    proven = np.zeros(m, bool)
    if k + _SPARES < n:
        if "terms" not in points.derived:
            points.derived["terms"] = _bound_terms(backend, points, points.values)
        point_terms, names = points.derived["terms"], None
        if among is not None:
            point_terms = point_terms.take(names := backend.to_device(among, "int32"), axis=0)

        def search(rows: slice) -> None:
            # A query far outside the points overflows float32, fails the proof, and is redone.
            with np.errstate(over="ignore", invalid="ignore"):
                outcome = _from_shortlist(backend, points, point_terms, names, queries[rows], k)
            indices[rows], squared[rows], proven[rows] = backend.fetch(*outcome)

        width = max(backend.shortlist_width(n, k + _SPARES), point_terms.shape[1])
        backend.run_blocks(search, row_blocks(backend, m, 4 * width, _FEWEST_ROWS))

    if len(redone := np.flatnonzero(~proven)):
        rest, direct = queries[backend.to_device(redone)], backend.squared_distances
        indices[redone], squared[redone] = nearest_directly(
            backend, direct, points.values, rest, k, among
        )
    return Neighbors(indices, squared)


def nearest_directly(
    backend: Backend,
    between: Callable[[Array, Array], Array],
    points: Array,
    queries: Array,
    k: int,
    among: np.ndarray | None = None,
) -> Neighbors:
    """The same by `between`, which measures some queries against some points."""
    if among is None:
        n = len(points)
        return nearest_by_measuring(backend, lambda some: between(some, points), queries, n, k)
    among = np.sort(among)  # so that a tie in position is a tie in index
    found = nearest_directly(backend, between, points[backend.to_device(among)], queries, k)
    return found._replace(indices=among[found.indices])


def nearest_by_measuring(
    backend: Backend, measure: Callable[[Array], Array], queries: Array, n: int, k: int
) -> Neighbors:
    """For a metric with no shortcut. `measure` gives some queries' distances to all n points."""
    indices, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))

    def search(rows: slice) -> None:
        indices[rows], distances[rows] = _smallest(backend, measure(queries[rows]), k)

    backend.run_blocks(search, row_blocks(backend, len(queries), 8 * n, _FEWEST_ROWS))
    return Neighbors(indices, distances)


def _smallest(backend: Backend, values: Array, k: int) -> list[np.ndarray]:
    columns = backend.select_smallest(values, k)
    return backend.fetch(columns, backend.xp.take_along_axis(values, columns, axis=1))


def _bound_terms(backend: Backend, points: Points, rows: Array) -> Array:
    """Return (m, p + 1) float32: centred rows, then their squared lengths less a margin.

    The margin covers the worst rounding of the cast and of a dot product in any order.
    """
    m, p = rows.shape
    terms = backend.xp.empty((m, p + 1), "float32")
    for block in row_blocks(backend, m, 8 * p):
        centred = rows[block] - points.median
        terms[block, :p] = centred
        terms[block, p] = (centred * centred).sum(axis=1) * (1 - (p + 8) * float(_FLOAT32.eps))
    return terms


def _from_shortlist(
    backend: Backend, points: Points, point_terms: Array, names: Array, queries: Array, k: int
) -> tuple[Array, Array, Array]:
    """Return neighbours, their squared distances, and whether each row is proven exact."""
    xp = backend.xp
    terms = _bound_terms(backend, points, queries)
    own_lengths = terms[:, -1].astype("float64")
    terms *= -2
    terms[:, -1] = 1
    # The products are |x|^2 - 2 q.x, to which the query's own length is added.
    listed, cutoff = backend.shortlist(terms, point_terms, k + _SPARES)
    cutoff = cutoff + own_lengths
    # Sorted, so that a tie in position is a tie in index.
    listed = xp.sort(listed if names is None else names[listed], axis=1)
    exact = backend.listed_distances(queries, points.values, listed)
    ranks = backend.select_smallest(exact, k)
    squared = xp.take_along_axis(exact, ranks, axis=1)
    underflow = 4 * terms.shape[1] * float(_FLOAT32.tiny)
    proven = (squared[:, -1] < cutoff - underflow) & xp.isfinite(cutoff)
    return xp.take_along_axis(listed, ranks, axis=1), squared, proven
