"""A space whose searches look only at each query's candidates in an inverted file."""

from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array, Backend
from gpubench.stages.inverted_file import Calibration, InvertedFile
from gpubench.stages.neighbors import Neighbors, others_only
from gpubench.stages.space import Space


@dataclass(frozen=True)
class ApproximateSpace(Space):
    """It may miss a neighbour, but every distance that it gives is exact."""

    _built: list[InvertedFile] = field(default_factory=list)  # when first needed
    approximate: ClassVar[bool] = True

    def nearest(self, backend: Backend, X: np.ndarray, k: int) -> Neighbors:
        queries = self._queries(backend, X)
        regions = self.index(backend).region_of(backend, self.rows, queries)
        return self._search(backend, queries, regions, self.calibration(backend, k).reach, k)

    def neighbors_of(self, backend: Backend, rows: np.ndarray | None, k: int) -> Neighbors:
        queries, regions = self.rows.values, self.index(backend).home
        if rows is not None:
            queries, regions = queries[backend.to_device(rows)], regions[rows]
        reach = self.calibration(backend, k).reach
        return others_only(self._search(backend, queries, regions, reach, k + 1), rows)

    def reached(self, backend: Backend, X: np.ndarray, radii: Array, k: int) -> csr_array:
        queries, index, pairs = self._queries(backend, X), self.index(backend), []

        def measure(rows: np.ndarray, among: np.ndarray) -> None:
            keys = self._keys(backend, queries[backend.to_device(rows)], among)
            inside = self.from_keys(keys, backend.xp) < radii[backend.to_device(among)]
            row, place = np.nonzero(backend.to_host(inside))
            pairs.append([rows[row], among[place]])

        regions = index.region_of(backend, self.rows, queries)
        index.visit(backend, regions, self.calibration(backend, k).reach, measure)
        ends = np.hstack(pairs)
        return csr_array((np.ones(ends.shape[1]), ends), shape=(len(X), len(radii)))

    def calibration(self, backend: Backend, k: int) -> Calibration:
        return self.index(backend).calibration(
            backend, self.rows, partial(self._nearest, backend), k
        )

    def index(self, backend: Backend) -> InvertedFile:
        if not self._built:
            self._built.append(InvertedFile(backend, self.rows))
        return self._built[0]

    def _search(
        self, backend: Backend, queries: Array, regions: np.ndarray, reach: int, k: int
    ) -> Neighbors:
        indices, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))

        def search(rows: np.ndarray, among: np.ndarray) -> None:
            found = self._nearest(backend, queries[backend.to_device(rows)], k, among)
            indices[rows], distances[rows] = found

        self.index(backend).visit(backend, regions, reach, search)
        return Neighbors(indices, distances)
