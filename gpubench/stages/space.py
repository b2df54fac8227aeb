"""The training rows under a metric: how far other rows are from them, and which are nearest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.stages import ANGULAR_METRICS, COORDINATE_METRICS, audit
from gpubench.stages.metrics import check_unseen, prepared_rows, without_rounding
from gpubench.stages.neighbors import Neighbors, nearest_by_measuring, nearest_squared, others_only
from gpubench.stages.points import Points, in_units


@dataclass(frozen=True)
class Space:
    """Distances are float64, and times 2^exponent they are the metric's own.

    Rows are ranked by keys, which are the distances themselves, or their squares if Euclidean.
    """

    rows: Points  # under precomputed, those of the matrix

    @classmethod
    def upload(cls, backend: Backend, X: np.ndarray, metric: str) -> "Space":
        return cls(Points.upload(backend, _training_rows(X, metric), metric))

    @property
    def metric(self) -> str:
        return self.rows.metric

    @property
    def exponent(self) -> int:
        # 1 - cos is half the squared distance between unit rows.
        return 2 * self.rows.exponent - 1 if self.metric in ANGULAR_METRICS else self.rows.exponent

    def nearest(self, backend: Backend, X: np.ndarray, k: int) -> Neighbors:
        """Return the k nearest training rows to each unseen row."""
        return self._nearest(backend, self._queries(backend, X), k)

    def nearest_others(self, backend: Backend, X: np.ndarray, k: int) -> Neighbors:
        """Return each training row's k nearest others. X, the host's copy, serves to check them."""
        found = others_only(self._nearest(backend, self.rows.values, k + 1))
        if backend.audited:
            rows = prepared_rows(_training_rows(X, self.metric), self.metric)
            audit.check_neighbors(in_units(rows, self.rows.exponent), *found, self.metric)
        return found

    def distances(self, backend: Backend, X: np.ndarray, columns: Array | None = None) -> Array:
        """Return (m, n) on the device: from unseen rows to the training rows, or to some."""
        return self.from_keys(self._keys(backend, self._queries(backend, X), columns), backend.xp)

    def distances_from(self, backend: Backend, rows: Array, columns: Array | None = None) -> Array:
        """The same from the training rows with these numbers. It is the caller's to overwrite."""
        queries = self.rows.values[backend.to_device(rows)]
        return self.from_keys(self._keys(backend, queries, columns), backend.xp)

    def keys_among(self, backend: Backend, order: np.ndarray) -> Callable[[slice, slice], Array]:
        """Return a function for the keys between two runs of the training rows, in this order."""
        order = backend.to_device(order)
        values = self.rows.values[order]
        if self.metric == "precomputed":
            return lambda rows, columns: values[rows][:, order[columns]]
        return lambda rows, columns: self._between(backend, values[rows], values[columns])

    def from_keys(self, keys: Array, xp: Any = np) -> Array:
        return xp.sqrt(keys) if self.metric == "euclidean" else keys

    def _queries(self, backend: Backend, X: np.ndarray) -> Array:
        if self.metric == "precomputed":
            check_unseen(X, self.metric, len(self.rows.values))
            X = np.maximum(X, 0)
        return self.rows.like(backend, X)

    def _keys(self, backend: Backend, queries: Array, columns: Array | None = None) -> Array:
        chosen = slice(None) if columns is None else backend.to_device(columns)
        if self.metric == "precomputed":
            return backend.to_device(queries[:, chosen])
        return self._between(backend, queries, self.rows.values[chosen])

    def _between(self, backend: Backend, queries: Array, points: Array) -> Array:
        if self.metric == "manhattan":
            return backend.manhattan_distances(queries, points)
        return backend.squared_distances(queries, points)

    def _nearest(self, backend: Backend, queries: Array, k: int) -> Neighbors:
        if self.metric in COORDINATE_METRICS:
            indices, keys = nearest_squared(backend, self.rows, queries, k)
        else:
            measure, n = partial(self._keys, backend), len(self.rows.values)
            indices, keys = nearest_by_measuring(backend, measure, queries, n, k)
        return Neighbors(indices, self.from_keys(keys))


def _training_rows(X: np.ndarray, metric: str) -> np.ndarray:
    return without_rounding(X) if metric == "precomputed" else X
