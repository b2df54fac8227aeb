"""The CUDA back end: our kernels, with cuBLAS and cuSOLVER through CuPy."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array, Block, KMeansRuns, Operator
from gpubench.backends.cuda import geodesics, kmeans, neighbors, sparse
from gpubench.backends.cuda.catalog import DEFAULT_TUNING, Tuning
from gpubench.backends.cuda.launcher import Launcher


class CudaBackend:
    """Implements `Backend` on CuPy's current device."""

    name = "cuda"
    dense_eigen_limit = 2500
    lanczos_block = 16
    side_by_side_limit = 0
    factor_copies = 2
    block_bytes = 1 << 28
    staging_bytes = geodesics.STAGING_BYTES

    def __init__(self, tuning: Tuning = DEFAULT_TUNING) -> None:
        import cupy
        import cupyx

        self.xp = cupy
        # Outside this context, a cuSOLVER failure returns garbage without a word.
        self._raising = partial(cupyx.errstate, linalg="raise")
        self.launch = Launcher(cupy, tuning)

    def batch_limit(self, n: int) -> int:
        return 8

    def describe(self) -> dict[str, Any]:
        runtime, device = self.xp.cuda.runtime, self.xp.cuda.Device()
        properties = runtime.getDeviceProperties(device.id)
        return {
            "device": properties["name"].decode(),
            "compute_capability": device.compute_capability,
            "memory_bytes": properties["totalGlobalMem"],
            "pci_bus_id": device.pci_bus_id,
            "cuda_driver": runtime.driverGetVersion(),
            "cuda_runtime": runtime.runtimeGetVersion(),
            "cupy": self.xp.__version__,
        }

    def compile(self) -> None:
        self.launch.compile()

    def to_device(self, array: Array, dtype: Any = None) -> Array:
        return self.xp.ascontiguousarray(self.xp.asarray(array, dtype))

    def to_host(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def synchronize(self) -> None:
        self.xp.cuda.Device().synchronize()

    def free_bytes(self) -> int:
        return self.xp.cuda.Device().mem_info[0] + self.xp.get_default_memory_pool().free_bytes()

    def run_blocks(self, work: Callable[[Block], object], blocks: Iterable[Block]) -> None:
        for block in blocks:
            work(block)

    def squared_distances(self, queries: Array, points: Array) -> Array:
        return neighbors.squared_distances(self.launch, queries, points)

    def listed_distances(self, queries: Array, points: Array, listed: Array) -> Array:
        return neighbors.listed_distances(self.launch, queries, points, listed)

    def select_smallest(self, values: Array, k: int) -> Array:
        return neighbors.select_smallest(self.launch, values, k)

    def choose_geodesics(self, graph: csr_array, all_pairs: bool = True) -> str:
        return geodesics.choose(graph, all_pairs)

    def geodesics(
        self, graphs: Sequence[csr_array], algorithm: str, sources: np.ndarray | None = None
    ) -> list[Array]:
        if algorithm == "floyd-warshall":
            matrices = geodesics.floyd_warshall(self.launch, graphs)
            return (
                matrices if sources is None else [one[self.to_device(sources)] for one in matrices]
            )
        if algorithm == "bellman-ford":
            return [geodesics.bellman_ford(self.launch, graph, sources) for graph in graphs]
        return [geodesics.dijkstra(self.launch, one, sources, self.staging_bytes) for one in graphs]

    def solve_local(self, queries: Array, points: Array, listed: Array, reg: float) -> Array:
        xp, (m, k) = self.xp, listed.shape
        offsets = points[listed]
        offsets -= queries[:, None, :]
        grams = offsets @ offsets.transpose(0, 2, 1)
        diagonals = grams.reshape(m, k * k)[:, :: k + 1]
        traces = diagonals.sum(axis=1, keepdims=True)
        diagonals += reg * xp.where(traces > 0, traces, 1.0)
        return xp.linalg.solve(grams, xp.ones((m, k, 1)))[:, :, 0]

    def sparse_operator(self, matrix: csr_array) -> Operator:
        return sparse.sparse_operator(self.launch, matrix)

    def sparse_gram(self, matrix: csr_array) -> Array:
        return sparse.sparse_gram(self.launch, matrix)

    def product(self, rows: Array, matrix: Array) -> Array:
        return rows @ matrix

    symmetric_product = product

    def partial_eigh(self, matrix: Array, first: int, count: int) -> tuple[Array, Array]:
        with self._raising():
            values, vectors = self.xp.linalg.eigh(matrix)
        wanted = slice(first, first + count)
        return values[wanted], vectors.T[wanted].copy()

    def factorize(self, matrix: csr_array, shift: float) -> Operator:
        from cupyx.scipy.linalg import solve_triangular

        gram = self.sparse_gram(matrix)
        gram.ravel()[:: len(gram) + 1] += shift
        with self._raising():
            # The transpose is in Fortran order, which solve_triangular takes with no copy.
            upper = self.xp.linalg.cholesky(gram).T

        def solve(rows: Array) -> Array:
            halfway = solve_triangular(upper, rows.T, trans="T")
            return solve_triangular(upper, halfway, overwrite_b=True).T

        return solve

    def kmeans(
        self, table: Array, first_rows: np.ndarray, dimensions: np.ndarray, draws: np.ndarray
    ) -> KMeansRuns:
        return kmeans.kmeans(self.launch, table, first_rows, dimensions, draws)
