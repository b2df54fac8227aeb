"""Sparse matrices on the host: the twins of the CUDA back end's `undirected` and `sparse_gram`."""

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.base import Operator
from gpubench.backends.cpu.compiled import kernel
from gpubench.backends.threads import run_on_rows, run_tasks

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]
_STRIP = 1 << 18  # entries


def undirected(edges: csr_array) -> csr_array:
    # SciPy drops stored zeros, and a length may be 0. So edges carry their numbers until the end.
    numbers = csr_array((np.arange(1, edges.nnz + 1), edges.indices, edges.indptr), edges.shape)
    union = numbers.maximum(numbers.T)
    return csr_array((edges.data[union.data - 1], union.indices, union.indptr), edges.shape)


def times(matrix: csr_array) -> Operator:
    """SciPy's product releases the GIL, so strips of a large matrix take a core each."""
    m = matrix.shape[0]
    if (step := -(-m * _STRIP // max(matrix.nnz, 1))) >= m:
        return matrix.dot
    strips = {start: matrix[start : start + step] for start in range(0, m, step)}

    def product(dense: np.ndarray) -> np.ndarray:
        dense, out = np.ascontiguousarray(dense), np.empty((m, *dense.shape[1:]))
        run_tasks(lambda start: np.copyto(out[start : start + step], strips[start] @ dense), strips)
        return out

    return product


def sparse_gram(matrix: csr_array) -> np.ndarray:
    plain, transposed = _parts(matrix), _parts(matrix.T.tocsr())
    out = np.zeros(matrix.shape)
    run_on_rows(lambda rows: _add_rows(plain, transposed, rows.start, out[rows]), len(out))
    return out


def _parts(matrix: csr_array) -> Parts:
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


@kernel
def _add_rows(plain: Parts, transposed: Parts, first_row: int, out: np.ndarray) -> None:
    starts, columns, values = plain
    transposed_starts, added_rows, factors = transposed
    for index in range(len(out)):
        row = first_row + index
        for outer in range(transposed_starts[row], transposed_starts[row + 1]):
            added, factor = added_rows[outer], factors[outer]
            for inner in range(starts[added], starts[added + 1]):
                out[index, columns[inner]] += factor * values[inner]
