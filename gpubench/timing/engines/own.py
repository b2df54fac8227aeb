"""Our own code as an engine, on either back end."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import gpubench
from gpubench.backends.base import Backend
from gpubench.backends.cpu.threads import thread_count
from gpubench.errors import SolverError
from gpubench.grid.plan import RAW
from gpubench.grid.runner import Runner, raw_coordinates
from gpubench.grid.warm_up import warm_up
from gpubench.methods import get_method
from gpubench.methods.capacity import Demand, capacity
from gpubench.stages.graph import connected_edges
from gpubench.stages.kmeans import Problem, cluster
from gpubench.stages.workspace import Workspace
from gpubench.timing.engines.base import Answer, Line, OnCells, SkipError, Work
from gpubench.timing.ladder import Case
from gpubench.timing.results import GEODESICS, KMEANS, KNN, SWEEP
from gpubench.timing.threads import library_threads


class OwnEngine:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def describe(self) -> dict[str, Any]:
        threads = {"kernels": thread_count()} if self.backend.name == "cpu" else {}
        return {
            "version": gpubench.__version__,
            "threads": threads | library_threads("blas"),
            "tuning": self.backend.choices(),
        }

    def compile(self, case: Case) -> None:
        settings = replace(case.plan.settings, geodesics="auto")
        warm_up(self.backend, replace(case.plan, settings=settings), case.n)

    @contextmanager
    def prepared(self, line: Line, case: Case, on_cells: OnCells) -> Iterator[Work]:
        with self.backend.in_use():
            yield self._work(line, case, on_cells)

    def _work(self, line: Line, case: Case, on_cells: OnCells) -> Work:
        if line.method == KNN:
            return partial(self._neighbors, case)
        if line.method == KMEANS:
            return partial(self._kmeans, case)
        if line.method == GEODESICS:
            return self._geodesics(case, line.stage)
        if line.method == SWEEP:
            largest = max(case.plan.k, default=0), case.plan.d[-1]
            methods = case.plan.settings.methods
            batches = {name: self._batch(name, case, *largest) for name in methods}
            return partial(self._sweep, case, {RAW: 1} | batches, on_cells)
        self._batch(line.method, case, case.k, case.d)
        return partial(self._fit, case, line.method)

    def _batch(self, method: str, case: Case, k: int, d: int) -> int:
        n, p = case.dataset.X.shape
        room = capacity(self.backend, method, Demand(n, p, k, d, case.plan.settings.dtype))
        if not room.batch:
            raise SkipError(room.refusal)
        return room.batch

    def _workspace(self, case: Case) -> Workspace:
        settings = case.plan.settings
        return Workspace(self.backend, case.dataset.X, settings.dtype, case.k, settings.geodesics)

    def _neighbors(self, case: Case) -> Answer:
        work = self._workspace(case)
        return Answer(work.neighbors(case.k).indices, "brute force, exact", _stage_seconds(work))

    def _kmeans(self, case: Case) -> Answer:
        work, settings = self._workspace(case), case.plan.settings
        with work.stage("transfer"):
            table = raw_coordinates(work)
        with work.stage("kmeans"):
            problem = Problem(0, work.p, [settings.seed])
            (best,) = cluster(self.backend, [table], [problem], case.plan.clusters, settings.n_init)
        return Answer(best.labels, "k-means++, Lloyd", _stage_seconds(work))

    def _fit(self, case: Case, method: str) -> Answer:
        work = self._workspace(case)
        embedding = get_method(method).embed(work, case.parameters(method))
        with work.stage("transfer"):
            value = embedding.in_user_units(self.backend)
        columns = {"geodesics": "geodesics", "eigen": "eigensolver"}
        named = {s: embedding.details[c] for s, c in columns.items() if c in embedding.details}
        return Answer(value, ", ".join(named.values()), _stage_seconds(work), named)

    def _geodesics(self, case: Case, algorithm: str) -> Work:
        """From the graph to the matrix, both on the device, as in Isomap."""
        self._batch("isomap", case, case.k, case.d)
        work = self._workspace(case)
        edges, _ = connected_edges(self.backend, work.points, work.neighbors(case.k), work.dtype)
        graph = self.backend.undirected(edges)
        scipy = self.backend.name == "cpu" and algorithm != "bellman-ford"
        title = f"{algorithm} (SciPy, 1 thread, float64)" if scipy else algorithm
        return lambda: Answer(self.backend.geodesics([graph], algorithm)[0], title)

    def _sweep(self, case: Case, batches: dict[str, int], on_cells: OnCells) -> Answer:
        runner = Runner(self.backend, case.dataset, case.plan)
        clusters: dict[Any, Any] = {}
        for method, size in batches.items():
            fits = case.plan.fits(method)
            for start in range(0, len(fits), size):
                records = runner.run(fits[start : start + size])
                cells = [cell for record in records for cell, _ in record.timed]
                if failed := [cell for cell in cells if cell.status == "failed"]:
                    raise SolverError(f"{failed[0]}: {failed[0].note}")
                for record in records:
                    clusters |= {(record.fit, d): found for d, found in record.clusters.items()}
                on_cells(len(cells))
        return Answer(clusters, "shared stages, batched k-means")


def _stage_seconds(work: Workspace) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    work.clock.read()
    for span in work.take_spans():
        seconds[span.stage] += span.seconds
    return dict(seconds)
