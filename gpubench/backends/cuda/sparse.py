"""Launchers for sparse.cu."""

from scipy.sparse import csr_array

from gpubench.backends.base import Array, Operator
from gpubench.backends.cuda.catalog import THREADS, WARP
from gpubench.backends.cuda.launcher import Launcher, blocks_for, require_shape


def upload(launch: Launcher, matrix: csr_array) -> tuple[Array, Array, Array]:
    """Return a matrix's row starts, columns and values on the device."""
    if matrix.nnz >= 2**31:
        raise MemoryError(f"the kernels index at most 2^31 edges, not {matrix.nnz:,}")
    xp = launch.xp
    starts, columns = xp.asarray(matrix.indptr, "int32"), xp.asarray(matrix.indices, "int32")
    return starts, columns, xp.asarray(matrix.data)


def sparse_operator(launch: Launcher, matrix: csr_array) -> Operator:
    parts = upload(launch, matrix)
    rows, columns = matrix.shape

    def multiply(dense: Array) -> Array:
        width = dense.shape[1]
        require_shape(dense, columns, width)
        dense, out = launch.xp.ascontiguousarray(dense), launch.xp.empty((rows, width), "float64")
        launch("sparse_product", (blocks_for(rows * width),), *parts, dense, rows, width, out)
        return out

    return multiply


def sparse_gram(launch: Launcher, matrix: csr_array) -> Array:
    n = matrix.shape[0]
    require_shape(matrix, n, n)
    out = launch.xp.zeros((n, n), "float64")
    parts = (*upload(launch, matrix), *upload(launch, matrix.T.tocsr()))
    launch("sparse_gram", (blocks_for(n, THREADS // WARP),), *parts, n, out)
    return out
