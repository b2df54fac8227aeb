"""What the layers above may ask of a back end."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.forces import Epoch, Forces

# An array of the back end's own module, so on its device. `np.ndarray` always means the host.
Array: TypeAlias = Any
Operator: TypeAlias = Callable[[Array], Array]
# Symmetric edge lengths in CSR form, on the host or the device: shape, indptr, indices and data.
Graph: TypeAlias = Any
Block = TypeVar("Block")

KMEANS_MAX_ITERATIONS = 300


class KMeansRuns(NamedTuple):
    labels: Array  # (runs, n) int32
    inertias: Array  # (runs,) float64
    iterations: Array  # (runs,) int32


class Backend(Protocol):
    """An array module, a clock, and the primitives. Arrays are C-contiguous."""

    name: str
    xp: Any
    audited: bool  # whether samples of its results are checked on the host
    dense_eigen_limit: int  # up to this n, the dense eigensolver goes before Lanczos
    dense_eigen_copies: int  # the n x n matrices that it holds at once
    edge_bytes: int  # at the peak, for each edge of a graph of neighbours
    largest_dense_eigen: int  # past this n, it fails
    lanczos_block: int  # the vectors that a thin product handles at full speed
    search_rate: float  # roughly, the pairs of rows times features that a search covers a second
    side_by_side_limit: int  # up to this n, the fits of a batch run at once, a thread each

    @property
    def block_bytes(self) -> int:
        """The size of a block of rows, in work that streams over them."""

    def batch_limit(self, n: int) -> int:
        """How many values of k or gamma are worth computing together."""

    def subspace_sizes(self, dtype: Any) -> range:
        """The n at which subspace iteration goes before the other eigensolvers."""

    def describe(self) -> dict[str, Any]:
        """Return `device`, its name, and whatever else a timing depends on."""

    def choices(self) -> dict[str, Any] | None:
        """What was chosen by measuring this device, if anything."""

    def in_use(self) -> AbstractContextManager[None]:
        """Surrounds our work, to keep other libraries' settings out of it."""

    def raise_if_lost(self, error: Exception) -> None:
        """Raise DeviceError if, after this error, nothing more should run on the device."""

    def compile(self) -> None:
        """Compile now the kernels that a small trial run might not reach."""

    def to_device(self, array: Array, dtype: Any = None) -> Array:
        """Return a C-contiguous array on the device, with no copy if it is one already."""

    def to_host(self, array: Array) -> np.ndarray: ...

    def fetch(self, *arrays: Array) -> list[np.ndarray]:
        """Bring several arrays to the host, in one wait."""

    def synchronize(self) -> None: ...

    def mark(self) -> Any:
        """Note, without waiting, when the device will have done all that it has been given."""

    def seconds_between(self, start: Any, end: Any) -> float: ...

    def free_bytes(self) -> int: ...

    def run_blocks(self, work: Callable[[Block], object], blocks: Iterable[Block]) -> None:
        """Call `work` on independent blocks, in any order, and perhaps on several at once."""

    def squared_distances(self, queries: Array, points: Array) -> Array:
        """(m, p), (n, p) -> (m, n), as direct sums of squared differences."""

    def manhattan_distances(self, queries: Array, points: Array) -> Array:
        """(m, p), (n, p) -> (m, n), as sums of absolute differences."""

    def shortlist(self, queries: Array, points: Array, k: int) -> tuple[Array, Array]:
        """Return the (m, k) columns of the smallest of `queries @ points.T`, in float32.

        Also return a value for each row that none of its other products is under; -inf if unknown.
        """

    def shortlist_width(self, n: int, k: int) -> int:
        """The most 4-byte values that `shortlist` holds for each query."""

    def listed_distances(self, queries: Array, points: Array, listed: Array) -> Array:
        """The columns `listed` (m, k) of `squared_distances` in float64, to the same bits."""

    def select_smallest(self, values: Array, k: int) -> Array:
        """(m, n) -> the (m, k) int32 columns of each row's smallest, ties to the lower column."""

    def undirected(self, edges: csr_array) -> Graph:
        """Return each edge in both directions, once. A stored length of 0 is an edge."""

    def choose_geodesics(self, graph: Graph, all_pairs: bool = True) -> str:
        """Name the algorithm expected to be fastest on this graph."""

    def geodesics(
        self, graphs: Sequence[Graph], algorithm: str, sources: np.ndarray | None = None
    ) -> list[Array]:
        """Shortest paths, (sources, n), in each of some symmetric graphs of one size and dtype.

        The sources are distinct nodes; by default, all of them.
        """

    def solve_local(self, queries: Array, points: Array, listed: Array, reg: float) -> Array:
        """Solve (G + reg trace(G) I) w = 1 for each query, in float64: (m, k).

        G is the Gram matrix of `points[listed] - query`. A trace of 0 counts as 1, and a singular
        system gives values that are not finite.
        """

    def sparse_operator(self, matrix: csr_array, transposed: bool = False) -> Operator:
        """Return `dense -> matrix @ dense` in float64, or that of a square matrix's transpose."""

    def sparse_gram(self, matrix: csr_array) -> Array:
        """Return `matrix.T @ matrix`, dense, for a square float64 matrix."""

    def product(self, rows: Array, matrix: Array) -> Array:
        """Return `rows @ matrix` for a few rows. The matrix may be a transposed view."""

    def symmetric_product(self, rows: Array, matrix: Array) -> Array:
        """The same for a symmetric matrix, of which it may read only the lower triangle."""

    def inverse_cholesky(self, matrices: Array) -> Array:
        """Return the inverse of the lower Cholesky factor of a matrix, or of each in a stack.

        One that is not positive definite gives nonsense, and no error.
        """

    def partial_eigh(self, matrix: Array, first: int, count: int) -> tuple[Array, Array]:
        """Eigenvalues `first` onwards, ascending, and their vectors as rows.

        Reads the lower triangle, and may destroy the matrix.
        """

    def factorize(self, matrix: csr_array, shift: float) -> Operator:
        """Return `rows -> rows @ inverse` of `sparse_gram(matrix) + shift I`."""

    def layout_epoch(self, links: csr_array, forces: Forces) -> Epoch:
        """Return the function that runs one epoch of UMAP's layout, for links with int32 rates."""

    def kmeans(
        self,
        table: Array,
        first_rows: np.ndarray,
        dimensions: np.ndarray,
        draws: np.ndarray,
    ) -> KMeansRuns:
        """Run greedy k-means++ and then Lloyd's iterations, once for each run.

        Run r clusters the columns of `table[first_rows[r]:][:dimensions[r]]`, and takes its
        uniform random numbers from `draws[r]`, which is (clusters, trials) with trials <= 8.
        """
