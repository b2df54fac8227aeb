"""One data set on one back end, and the work that its fits share."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array, Backend
from gpubench.stages.clock import Clock, Span
from gpubench.stages.graph import connected_graph
from gpubench.stages.neighbors import Neighbors, nearest_others
from gpubench.stages.points import Points

# Only Floyd-Warshall gains from a batch of graphs, and it costs the same for each of them.
_BATCHED = "floyd-warshall"


class _Graph(NamedTuple):
    k: int
    edges: csr_array
    components: int
    algorithm: str
    span: Span


class Geodesics(NamedTuple):
    distances: Array  # (sources, n), the caller's to overwrite
    components: int
    algorithm: str


class Workspace:
    """Computes shared stages once, and notes which timed spans each fit depended on.

    Neighbours are found once, at `largest_k`. After `expect`, a request for geodesics may
    solve the graphs that follow it in the same batch.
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
        self._largest_k, self._algorithm = largest_k, geodesics
        self._used: list[Span] = []
        self._neighbors: tuple[Neighbors, Span] | None = None
        self._expected: list[int] = []
        self._solved: dict[int, tuple[Geodesics, list[Span]]] = {}
        with self.clock.span("transfer") as self._transfer:
            self.points = Points.upload(backend, X)

    def branch(self) -> "Workspace":
        """Return a workspace for another thread, which shares the points and the neighbours."""
        other = copy.copy(self)
        other._used, other._expected, other._solved = [], [], {}
        return other

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with self.clock.span(name) as span:
            self._used.append(span)
            yield

    def take_spans(self) -> list[Span]:
        """Return what the work since the last call depended on."""
        spans, self._used = [self._transfer, *self._used], []
        return list({span.key: span for span in spans}.values())

    def neighbors(self, k: int) -> Neighbors:
        if self._neighbors is None or k > self._largest_k:
            self._largest_k = max(k, self._largest_k)
            with self.clock.span("neighbors") as span:
                found = nearest_others(self.backend, self.points, self._largest_k)
            self._neighbors = found, span
        found, span = self._neighbors
        self._used.append(span)
        return found.first(k)

    def expect(self, ks: Sequence[int]) -> None:
        self._expected = list(ks)
        self._solved.clear()

    def geodesics(self, k: int, sources: np.ndarray | None = None) -> Geodesics:
        """Return the shortest paths from some rows, or by default from all."""
        self.neighbors(k)
        if sources is not None:
            geodesics, spans = self._solve([self._graph(k, all_pairs=False)], sources)[k]
        elif k in self._solved:
            geodesics, spans = self._solved.pop(k)
        else:
            batch = [self._graph(k)]
            if batch[0].algorithm == _BATCHED and k in self._expected:
                # Emptied first, so that after a failed batch each graph is tried alone.
                later, self._expected = self._expected[self._expected.index(k) + 1 :], []
                batch += [one for one in map(self._graph, later) if one.algorithm == _BATCHED]
            self._solved |= self._solve(batch, None)
            geodesics, spans = self._solved.pop(k)
        self._used += spans
        return geodesics

    def _graph(self, k: int, all_pairs: bool = True) -> _Graph:
        neighbors = self.neighbors(k)
        with self.clock.span("graph") as span:
            edges, components = connected_graph(self.backend, self.points, neighbors)
            edges = edges.astype(self.dtype)
        algorithm = self._algorithm
        if algorithm == "auto" or (algorithm == _BATCHED and not all_pairs):
            algorithm = self.backend.choose_geodesics(edges, all_pairs)
        return _Graph(k, edges, components, algorithm, span)

    def _solve(
        self, graphs: list[_Graph], sources: np.ndarray | None
    ) -> dict[int, tuple[Geodesics, list[Span]]]:
        algorithm = graphs[0].algorithm
        with self.clock.span("geodesics") as span:
            matrices = self.backend.geodesics([one.edges for one in graphs], algorithm, sources)
        shares = span.divided([1] * len(graphs))
        return {
            graph.k: (Geodesics(matrix, graph.components, algorithm), [graph.span, share])
            for graph, matrix, share in zip(graphs, matrices, shares, strict=True)
        }
