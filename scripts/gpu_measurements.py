"""The measuring steps of gpu_check.py. Each prints a line of JSON for each of its rows."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import gpubench
from gpubench.backends.base import GEODESIC_ALGORITHMS
from gpubench.backends.choice import check_gpu, find_gpu
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda import catalog
from gpubench.backends.cuda.backend import CudaBackend
from gpubench.backends.cuda.nvml import watch
from gpubench.data.synthetic import paper_shaped
from gpubench.methods import get_method
from gpubench.methods.base import Parameters
from gpubench.stages.graph import connected_graph
from gpubench.stages.workspace import Workspace
from gpubench.timing.sampling import Policy, Samples, measure
from scripts import stock_cupy as stock

Row = dict[str, Any]
Work = Callable[[], Any]
Checks = Iterator[tuple[str, Callable[[], Row]]]
_BRISK = Policy(budget=2.0, patience=0.2)


@dataclass(frozen=True)
class Sizes:
    paper: int = 1897
    kernel: int = 4096
    floyd_warshall: int = 16_384
    isomap: int = 100_000
    grid: tuple[tuple[str, Any], ...] = ()  # keywords that shrink the sweep
    policy: Policy = _BRISK


class Bench:
    def __init__(self, gpu: CudaBackend, sizes: Sizes) -> None:
        self.gpu, self.xp, self.sizes = gpu, gpu.xp, sizes

    def card(self) -> Checks:
        facts = self.gpu.describe()
        with watch(facts) as monitor:
            self.gpu.synchronize()
        row = {"status": "ok", "note": facts["device"], "cuda": facts, "nvml": monitor.readings()}
        yield "found", lambda: row

    def self_check(self) -> Checks:
        def check() -> Row:
            faults = [
                f"{name}, {dtype}: {fault}" for name, dtype, fault in check_gpu(self.gpu) if fault
            ]
            return {"status": "failed" if faults else "ok", "failures": faults}

        yield "every kernel against the CPU", check

    def neighbors(self) -> Checks:
        gpu, xp = self.gpu, self.xp
        points = gpu.to_device(paper_shaped(self.sizes.kernel).X)
        distances = partial(gpu.squared_distances, points, points)
        yield "distances", self._against(distances, partial(stock.direct_distances, xp, points))
        by_product = partial(stock.product_distances, points, points)
        yield (
            "distances, against the inexact product",
            self._against(distances, by_product, target=False),
        )

        values, k = stock.product_distances(points, points), min(108, len(points) // 2)
        listed, narrow = (
            stock.select_smallest(xp, values, k).astype("int32"),
            values.astype("float32"),
        )
        ours, theirs = (
            partial(gpu.listed_distances, points, points),
            partial(stock.listed_distances, points),
        )
        yield "listed distances", self._against(partial(ours, listed), partial(theirs, listed))
        for count in 18, k:
            selecting = self._against(
                partial(gpu.select_smallest, narrow, count),
                partial(stock.select_smallest, xp, narrow, count),
                view=lambda columns: xp.take_along_axis(narrow, columns, axis=1),  # ties may differ
            )
            yield f"select {count}", selecting

    def geodesics(self) -> Checks:
        for k in 10, 40:
            graph = self._graph(self.sizes.kernel, k)
            plain = partial(stock.floyd_warshall, self.xp, graph)
            for algorithm in GEODESIC_ALGORITHMS:
                ours = partial(_paths, self.gpu, graph, algorithm)
                chosen = ", chosen by auto" * (algorithm == self.gpu.choose_geodesics(graph))
                yield f"{algorithm}, k={k}{chosen}", self._against(ours, plain)

    def sparse(self) -> Checks:
        matrix = self._graph(self.sizes.kernel, 40).astype("float64")
        block = self.gpu.to_device(np.random.default_rng(0).random((matrix.shape[0], 16)))
        ours, theirs = self.gpu.sparse_operator(matrix), stock.sparse_matrix(matrix)
        yield "sparse product", self._against(lambda: ours(block), lambda: theirs @ block)
        yield (
            "sparse gram",
            self._against(
                partial(self.gpu.sparse_gram, matrix), partial(stock.sparse_gram, matrix)
            ),
        )

    def kmeans(self) -> Checks:
        X = paper_shaped(self.sizes.paper).X[:, :40]
        points = self.gpu.to_device(X - X.mean(axis=0), "float32")
        table, draws = self.gpu.to_device(points.T), np.random.default_rng(0).random((10, 14, 4))
        checked = self._against(
            lambda: self.gpu.kmeans(
                table, np.zeros(10, int), np.full(10, 40), draws
            ).inertias.mean(),
            lambda: np.mean([stock.kmeans_inertia(self.xp, points, one) for one in draws]),
            tolerance=0.01,
        )
        yield "10 restarts of one cell", checked

    def sweep(self) -> Checks:
        data = paper_shaped(self.sizes.paper)

        def compare() -> Row:
            run = partial(gpubench.sweep, data.X, data.labels, **dict(self.sizes.grid))
            gpu, cpu = [run(backend="cuda"), run(backend="cuda")][1], run(backend="cpu")
            gaps = [
                abs(ours.accuracy - theirs.accuracy)
                for ours, theirs in zip(gpu.cells, cpu.cells, strict=True)
                if ours.accuracy and theirs.accuracy
            ]
            # Rounding sends a few k-means runs to another local optimum.
            same = [cell.status for cell in gpu.cells] == [cell.status for cell in cpu.cells]
            agrees = (
                same and all(cell.status != "failed" for cell in gpu.cells) and np.mean(gaps) < 0.01
            )
            return {
                "status": _status(agrees, gpu.run["seconds"] < 1),
                "seconds": gpu.run["seconds"],
                "against_seconds": cpu.run["seconds"],
                "note": f"target 1 s; accuracies differ by {np.mean(gaps):.4f} on average",
                "stages": {"cuda": gpu.stage_seconds(), "cpu": cpu.stage_seconds()},
            }

        yield "the paper grid's cells, against the CPU", compare

    def large(self) -> Checks:
        def floyd_warshall() -> Row:
            n = self.sizes.floyd_warshall
            graph = self._graph(n, 10)
            timed = self._time(partial(_paths, self.gpu, graph, "floyd-warshall"))
            rate, right = n**3 / timed.median, self._paths_are_right(graph, timed.output)
            note = f"{rate:.2e} relaxations a second; target 9e12"
            return {"status": _status(right, rate >= 9e12), "seconds": timed.median, "note": note}

        def isomap() -> Row:
            X = paper_shaped(self.sizes.isomap).X.astype("float32")
            fit = gpubench.Isomap(n_neighbors=10, n_components=10, backend="cuda").fit_transform
            fit(X[:3000])
            timed = self._time(lambda: fit(X), Policy(most=1, warm_up=False))
            status = _status(np.isfinite(timed.output).all(), timed.median < 20)
            return {"status": status, "seconds": timed.median, "note": "target 20 s"}

        yield f"floyd-warshall, n={self.sizes.floyd_warshall:,}", floyd_warshall
        yield f"exact Isomap, n={self.sizes.isomap:,}", isomap

    def tuning(self) -> Checks:
        """Each line sets an alternative against the default, so a ratio over 1 is a gain."""
        graph = self._graph(self.sizes.floyd_warshall, 10)
        points = self.gpu.to_device(paper_shaped(self.sizes.kernel).X)
        against = partial(self._against, target=False)
        for tuning in catalog.ALTERNATIVES:
            both, tile = (CudaBackend(tuning), self.gpu), f"{tuning.tile} x {tuning.slice_bytes} B"
            yield (
                f"distances, tile {tile}",
                against(*(partial(one.squared_distances, points, points) for one in both)),
            )
            for algorithm, size in (
                ("floyd-warshall", f"tile {tile}"),
                ("dijkstra", f"team {tuning.team}"),
            ):
                yield (
                    f"{algorithm}, {size}",
                    against(*(partial(_paths, one, graph, algorithm) for one in both)),
                )
        for algorithm in "bellman-ford", "floyd-warshall":
            paths = (partial(_paths, self.gpu, graph, name) for name in (algorithm, "dijkstra"))
            yield f"{algorithm} against dijkstra", against(*paths)
        for method in "isomap", "lle":
            fits = (partial(self._eigenvalues, method, limit) for limit in (0, sys.maxsize))
            yield f"{method}, Lanczos against dense", against(*fits)

    def _eigenvalues(self, method: str, dense_limit: int) -> np.ndarray:
        self.gpu.dense_eigen_limit, n = dense_limit, self.sizes.paper
        work = Workspace(self.gpu, paper_shaped(n).X, "float32")
        return get_method(method).fit(work, Parameters(d=min(100, n // 20), k=20)).eigenvalues

    def _graph(self, n: int, k: int) -> csr_array:
        work = Workspace(self.gpu, paper_shaped(n).X, "float32")
        return connected_graph(self.gpu, work.points, work.neighbors(k))[0].astype("float32")

    def _paths_are_right(self, graph: csr_array, paths: Any) -> bool:
        (expected,) = CpuBackend().geodesics([graph], "dijkstra", np.array([graph.shape[0] - 1]))
        return np.allclose(self.gpu.to_host(paths[-1]), expected, rtol=1e-5, atol=0)

    def _time(self, work: Work, policy: Policy | None = None) -> Samples:
        return measure(work, self.gpu.synchronize, policy or self.sizes.policy)

    def _against(
        self,
        ours: Work,
        other: Work,
        *,
        tolerance: float = 1e-5,
        view: Callable[[Any], Any] = lambda output: output,
        target: bool = True,
    ) -> Callable[[], Row]:
        """Time both, and compare their outputs. With `target`, ours should be no slower."""

        def check() -> Row:
            mine, theirs = self._time(ours), self._time(other)
            found, expected = (self.xp.asarray(view(one.output)) for one in (mine, theirs))
            agrees = float(abs(found - expected).max()) <= tolerance * float(abs(expected).max())
            return {
                "status": _status(agrees, not target or mine.median <= theirs.median),
                "note": "" if agrees else "the outputs differ",
                "seconds": mine.median,
                "against_seconds": theirs.median,
                "samples": [mine.seconds, theirs.seconds],
            }

        return check


def _paths(gpu: CudaBackend, graph: csr_array, algorithm: str) -> Any:
    return gpu.geodesics([graph], algorithm)[0]


def _status(right: Any, fast: bool) -> str:
    return "failed" if not right else "ok" if fast else "missed"


def rows_of(checks: Checks) -> Iterator[Row]:
    for name, check in checks:
        try:
            yield {"name": name} | check()
        except Exception as error:
            yield {"name": name, "status": "failed", "note": f"{type(error).__name__}: {error}"}


if __name__ == "__main__":
    for row in rows_of(getattr(Bench(find_gpu(), Sizes()), sys.argv[1].replace("-", "_"))()):
        print(json.dumps(row), flush=True)
