"""Choosing tile sizes and algorithms by timing them on the user's card, briefly and once."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.sparse import eye_array

from gpubench.backends.choice import Choice, choose_backend
from gpubench.backends.cuda.backend import CudaBackend
from gpubench.backends.cuda.tuning import DEFAULT_TUNING, TEAMS, TILES, Tuning
from gpubench.data.synthetic import paper_shaped
from gpubench.stages.bottom_eigen import bottom_request
from gpubench.stages.eigen import Symmetric, top_request
from gpubench.stages.graph import neighbor_matrix
from gpubench.stages.local_weights import local_weights
from gpubench.stages.workspace import Workspace

_CLEAR_GAIN = 1.1  # a default gives way only to this, so that noise seldom changes a choice
_K, _BATCH = 15, 4


def tuned_backend(name: str, on_check: Callable[[], None] = lambda: None) -> Choice:
    """Choose a back end. A card is checked and measured on its first use, after `on_check`."""
    return choose_backend(name, on_check, lambda: Tuner().measure())


@dataclass
class Tuner:
    dense_rows: int = 6144
    sparse_rows: int = 32_768
    sources: int = 2048
    eigen_rows: tuple[int, ...] = (2048, 4096, 8192)
    eigenpairs: int = 100
    budget: float = 1.5  # seconds for the eigensolvers, whose float64 is slow on most cards
    now: Callable[[], float] = time.perf_counter

    def measure(self) -> Tuning | None:
        """Return None if the card is so busy or full that its times would mislead."""
        self._gpu = gpu = CudaBackend()
        self._workspace = cache(lambda n: Workspace(gpu, paper_shaped(n).X, "float32", _K))
        with gpu.in_use():
            points = gpu.xp.ones((1024, 64), "float32")  # under 1 ms of work for any idle card
            if self._seconds(partial(gpu.squared_distances, points, points)) > 0.01:
                return None
            try:
                return self._with_eigensolvers(self._with_geodesics(DEFAULT_TUNING))
            except MemoryError:
                return None
            finally:
                self._workspace.cache_clear()

    def _with_geodesics(self, tuning: Tuning) -> Tuning:
        dense = self._workspace(self.dense_rows).graph(_K)
        # Bellman-Ford wins where paths have few steps, and loses badly on a thin manifold.
        plane = Workspace(
            self._gpu, np.random.default_rng(0).random((self.sparse_rows, 2)), "float32"
        )
        sparse = [work.graph(_K) for work in (self._workspace(self.sparse_rows), plane)]
        points = self._workspace(self.dense_rows).points.values.astype("float32")
        sources = np.linspace(0, self.sparse_rows - 1, self.sources).astype(int)

        @cache
        def all_pairs(tuning: Tuning) -> float:
            return self._seconds(partial(CudaBackend(tuning).geodesics, [dense], "floyd-warshall"))

        def tiled(tuning: Tuning) -> float:
            """The same tiles serve the neighbour search."""
            shortlist = partial(CudaBackend(tuning).shortlist, points, points, _K)
            return all_pairs(tuning) * self._seconds(shortlist)

        @cache
        def search(tuning: Tuning) -> float:
            paths = partial(CudaBackend(tuning).geodesics, sparse, tuning.sparse_geodesics)
            return self._seconds(partial(paths, sources))

        tiles = (replace(tuning, patch=patch, slice_bytes=size) for patch, size in TILES)
        tuning = _quickest(tuning, tiles, tiled)
        rate = all_pairs(tuning) / self.dense_rows**3
        tuning = _quickest(tuning, (replace(tuning, team=team) for team in TEAMS), search)
        tuning = _quickest(tuning, [replace(tuning, sparse_geodesics="bellman-ford")], search)
        density = rate / (search(tuning) / (self.sources * sum(len(one.data) for one in sparse)))
        return replace(tuning, floyd_warshall_density=float(f"{density:.1g}"))

    def _with_eigensolvers(self, tuning: Tuning) -> Tuning:
        spent = [0.0]  # in the solvers themselves, since compiling says nothing about the card

        @cache
        def seconds(solver: str, n: int, dtype: str) -> float:
            spent.append(self._eigen_seconds(solver, n, dtype))
            return spent[-1]

        def limit(default: int, wins: Callable[[int], bool]) -> int:
            """Return the n up to which a solver wins: about halfway to the size where it lost."""
            reached = self.eigen_rows[0] // 2
            for n in self.eigen_rows:
                if sum(spent) > self.budget:
                    return max(reached, default)
                if not wins(n):
                    break
                reached = 3 * n // 2
            return reached

        def dense_wins(n: int) -> bool:
            return all(seconds("dense", n, one) < seconds("lanczos", n, one) for one in dtypes)

        def subspace_wins(dtype: str, n: int) -> bool:
            other = "dense" if n <= dense_limit else "lanczos"
            return seconds("subspace", n, dtype) < seconds(other, n, dtype)

        dtypes = ("float32", "float64")
        dense_limit = limit(tuning.dense_eigen_limit, dense_wins)
        narrow, wide = (
            limit(getattr(tuning, f"subspace_limit_{dtype}"), partial(subspace_wins, dtype))
            for dtype in dtypes
        )
        return replace(
            tuning,
            measured=True,
            dense_eigen_limit=dense_limit,
            subspace_limit_float32=narrow,
            subspace_limit_float64=wide,
        )

    def _eigen_seconds(self, solver: str, n: int, dtype: str) -> float:
        """For each fit of a batch: of Isomap in float32, and of LLE in float64."""
        work, batched = self._workspace(n), n * (solver == "subspace")
        gpu = CudaBackend(
            replace(
                DEFAULT_TUNING,
                dense_eigen_limit=n * (solver == "dense"),
                subspace_limit_float32=batched,
                subspace_limit_float64=batched,
            )
        )
        if dtype == "float32":
            matrix = Symmetric.centred(gpu, work.geodesics(_K).distances ** 2, -0.5)
            request = top_request(gpu, matrix, self.eigenpairs)
        else:
            indices, points = work.neighbors(_K).indices, work.points.values
            weights = neighbor_matrix(indices, local_weights(gpu, points, points, indices, 1e-3), n)
            request = bottom_request(gpu, eye_array(n, format="csr") - weights, self.eigenpairs)
        problems = [request.problem] * (_BATCH if batched else 1)
        # The first size loads the solver's kernels for the others too.
        runs = 2 if n == self.eigen_rows[0] else 1
        return self._seconds(partial(request.solve, gpu, problems), runs) / len(problems)

    def _seconds(self, work: Callable[[], Any], runs: int = 3) -> float:
        """The shortest run, which leaves out compiling."""
        times = []
        for _ in range(runs):
            self._gpu.synchronize()
            start = self.now()
            work()
            self._gpu.synchronize()
            times.append(self.now() - start)
        return min(times)


def _quickest(default: Tuning, others: Iterable[Tuning], cost: Callable[[Tuning], float]) -> Tuning:
    handicapped = {other: _CLEAR_GAIN * cost(other) for other in others if other != default}
    costs = {default: cost(default), **handicapped}
    return min(costs, key=costs.__getitem__)
