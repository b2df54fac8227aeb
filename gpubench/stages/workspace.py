"""One data set on one back end, and the work that its fits share."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array, Backend, Graph
from gpubench.stages import audit
from gpubench.stages.clock import Clock, Span
from gpubench.stages.graph import connected_edges
from gpubench.stages.neighbors import Neighbors, nearest_others
from gpubench.stages.points import Points, in_units
from gpubench.stages.together import Request, Result, Steps

# Only Floyd-Warshall gains from a batch of graphs, and it costs the same for each of them.
_BATCHED = "floyd-warshall"


class _Search(NamedTuple):
    edges: csr_array  # on the host, each in at least one direction
    graph: Graph
    components: int
    algorithm: str
    sources: np.ndarray | None


class Geodesics(NamedTuple):
    distances: Array  # (sources, n), the caller's to overwrite
    components: int
    algorithm: str


class Workspace:
    """Computes shared stages once, and notes which timed spans each fit depended on.

    Neighbours are found once, at `largest_k`.
    """

    def __init__(
        self,
        backend: Backend,
        X: np.ndarray,
        dtype: str,
        largest_k: int = 1,
        geodesics: str = "auto",
    ) -> None:
        self.backend, self.xp, self.dtype = backend, backend.xp, np.dtype(dtype)
        self.n, self.p = X.shape
        self.clock = Clock(backend)
        self._X, self._largest_k, self._algorithm = X, largest_k, geodesics
        self._used: list[Span] = []
        self._neighbors: tuple[Neighbors, Span] | None = None
        with self.clock.span("transfer") as self._transfer:
            self.points = Points.upload(backend, X)

    def branch(self) -> "Workspace":
        """Return a workspace for another fit, which shares the points and the neighbours."""
        other = copy.copy(self)
        other._used = []
        return other

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with self.clock.span(name) as span:
            self.charge(span)
            yield

    def charge(self, span: Span) -> None:
        self._used.append(span)

    def answer(self, request: Request) -> Any:
        """Meet a request by itself."""
        with self.stage(request.stage):
            return request.solve(self.backend, [request.problem])[0]

    def finish(self, steps: Steps[Result]) -> Result:
        """Run a fit by itself."""
        answer = None
        while True:
            try:
                request = steps.send(answer)
            except StopIteration as finished:
                return finished.value
            answer = self.answer(request)

    def take_spans(self) -> list[Span]:
        """Return what the work since the last call depended on."""
        spans, self._used = [self._transfer, *self._used], []
        return list({span.key: span for span in spans}.values())

    def neighbors(self, k: int) -> Neighbors:
        if self._neighbors is None or k > self._largest_k:
            self._largest_k = max(k, self._largest_k)
            with self.clock.span("neighbors") as span:
                found = nearest_others(self.backend, self.points, self._largest_k)
                if self.backend.audited:
                    audit.check_neighbors(in_units(self._X, self.points.exponent), *found)
            self._neighbors = found, span
        found, span = self._neighbors
        self.charge(span)
        return found.first(k)

    def geodesics(self, k: int, sources: np.ndarray | None = None) -> Geodesics:
        """Return the shortest paths from some rows, or by default from all."""
        return self.answer(self.geodesics_request(k, sources))

    def geodesics_request(self, k: int, sources: np.ndarray | None = None) -> Request:
        neighbors, algorithm = self.neighbors(k), self._algorithm
        with self.stage("graph"):
            edges, components = connected_edges(self.backend, self.points, neighbors, self.dtype)
            graph = self.backend.undirected(edges)
        if algorithm == "auto" or (algorithm == _BATCHED and sources is not None):
            algorithm = self.backend.choose_geodesics(graph, all_pairs=sources is None)
        search = _Search(edges, graph, components, algorithm, sources)
        return Request("geodesics", _search, search, algorithm == _BATCHED or None)


def _search(backend: Backend, searches: list[_Search]) -> list[Geodesics]:
    edges, _, _, algorithm, sources = searches[0]
    matrices = backend.geodesics([one.graph for one in searches], algorithm, sources)
    if backend.audited:
        source = edges.shape[0] - 1 if sources is None else sources[-1]
        audit.check_geodesics(edges, source, backend.to_host(matrices[0][-1]))
    return [
        Geodesics(matrix, one.components, algorithm)
        for matrix, one in zip(matrices, searches, strict=True)
    ]
