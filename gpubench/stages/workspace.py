"""One data set on one back end, and the work that its fits share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.stages.clock import Clock, Span
from gpubench.stages.graph import connected_graph
from gpubench.stages.neighbors import Neighbors, nearest_others
from gpubench.stages.points import Points


class Geodesics(NamedTuple):
    distances: Array  # (n, n), the caller's to overwrite
    components: int
    algorithm: str


class Workspace:
    """Computes shared stages once, and notes which timed spans each fit depended on.

    Neighbours are found once, at `largest_k`. After `expect`, the first request for geodesics
    solves all the expected graphs in one batch.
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

    def geodesics(self, k: int) -> Geodesics:
        self.neighbors(k)
        if k not in self._solved:
            # Emptied first, so that after a failed batch each graph is tried alone.
            batch, self._expected = self._expected if k in self._expected else [k], []
            self._solve(batch)
        geodesics, spans = self._solved.pop(k)
        self._used += spans
        return geodesics

    def _solve(self, ks: Sequence[int]) -> None:
        batches: dict[str, list] = {}
        for k in ks:
            neighbors = self.neighbors(k)
            with self.clock.span("graph") as span:
                graph, components = connected_graph(self.backend, self.points, neighbors)
                graph = graph.astype(self.dtype)
            automatic = self._algorithm == "auto"
            algorithm = self.backend.choose_geodesics(graph) if automatic else self._algorithm
            batches.setdefault(algorithm, []).append((k, graph, components, span))

        for algorithm, batch in batches.items():
            # Only Floyd-Warshall gains from a batch, and it costs the same for every graph.
            for group in [batch] if algorithm == "floyd-warshall" else [[one] for one in batch]:
                with self.clock.span("geodesics") as span:
                    matrices = self.backend.geodesics([one[1] for one in group], algorithm)
                shares = span.divided([1] * len(group))
                for (k, _, components, built), matrix, share in zip(
                    group, matrices, shares, strict=True
                ):
                    self._solved[k] = Geodesics(matrix, components, algorithm), [built, share]
