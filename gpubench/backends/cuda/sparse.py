"""Sparse matrices on the device, and the launchers for sparse.cu."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Array, Graph, Operator
from gpubench.backends.cuda.catalog import THREADS, WARP
from gpubench.backends.cuda.launcher import SCATTERED, Launcher, blocks_for, require_shape


class DeviceCsr(NamedTuple):
    """Under SciPy's names. The last two may end in zeros that belong to no row."""

    indptr: Array
    indices: Array
    data: Array

    @property
    def shape(self) -> tuple[int, int]:
        return (len(self.indptr) - 1,) * 2


def upload(launch: Launcher, matrix: Graph) -> DeviceCsr:
    xp = launch.xp
    _require_int32(len(matrix.data))
    starts, columns = xp.asarray(matrix.indptr, "int32"), xp.asarray(matrix.indices, "int32")
    return DeviceCsr(starts, columns, xp.asarray(matrix.data))


def undirected(launch: Launcher, edges: csr_array) -> DeviceCsr:
    """There is room for every edge twice, so the host need not wait for their count."""
    xp, n, count = launch.xp, edges.shape[0], len(edges.data)
    _require_int32(2 * count)
    _, targets, lengths = one_way = upload(launch, edges)
    sources = _rows(xp, one_way)
    pairs = xp.concatenate([sources * n + targets, targets.astype("int64") * n + sources])
    order = xp.argsort(pairs)
    pairs = pairs[order]
    # A mutual edge comes twice, with one length, and both copies go to one place.
    places = xp.zeros(2 * count + 1, "int32")
    places[1:-1] = xp.cumsum(pairs[1:] != pairs[:-1])
    places[-1] = places[-2] + 1
    union = DeviceCsr(
        places[xp.searchsorted(pairs, n * xp.arange(n + 1))],
        xp.zeros(2 * count, "int32"),
        xp.zeros(2 * count, lengths.dtype),
    )
    union.indices[places[:-1]] = pairs % n
    union.data[places[:-1]] = lengths[order % count]
    return union


def sparse_operator(launch: Launcher, matrix: csr_array, transposed: bool = False) -> Operator:
    parts = upload(launch, matrix)
    parts = _transposed(launch.xp, parts) if transposed else parts
    rows, columns = matrix.shape
    cost = THREADS * matrix.nnz / rows * SCATTERED

    def multiply(dense: Array) -> Array:
        width = dense.shape[1]
        require_shape(dense, columns, width)
        dense, out = launch.xp.ascontiguousarray(dense), launch.xp.empty((rows, width), "float64")
        launch("sparse_product", blocks_for(rows * width), cost, *parts, dense, rows, width, out)
        return out

    return multiply


def gram_rows(launch: Launcher, matrix: csr_array) -> Callable[[int, int], Array]:
    """Return the function that gives the rows from `start` to `stop` of `matrix.T @ matrix`."""
    n, warps = matrix.shape[0], THREADS // WARP
    require_shape(matrix, n, n)
    parts = upload(launch, matrix)
    starts, *transposed = _transposed(launch.xp, parts)
    cost = warps * np.square(matrix.nnz / n) * 2 * SCATTERED

    def rows(start: int, stop: int) -> Array:
        count = stop - start
        out = launch.xp.zeros((count, n), "float64")
        given = (*parts, starts[start : stop + 1], *transposed, count, n, out)
        launch("sparse_gram", blocks_for(count, warps), cost, *given)
        return out

    return rows


def _rows(xp: Any, matrix: DeviceCsr) -> Array:
    """Each entry's row, as int64."""
    return xp.searchsorted(matrix.indptr, xp.arange(len(matrix.data), dtype="int32"), "right") - 1


def _transposed(xp: Any, square: DeviceCsr) -> DeviceCsr:
    order = xp.argsort(square.indices)  # CuPy's sort is stable
    starts = xp.searchsorted(square.indices[order], xp.arange(len(square.indptr), dtype="int32"))
    columns = _rows(xp, square)[order]
    return DeviceCsr(starts.astype("int32"), columns.astype("int32"), square.data[order])


def _require_int32(edges: int) -> None:
    if edges >= 2**31:
        raise MemoryError(f"the kernels index at most 2^31 edges, not {edges:,}")
