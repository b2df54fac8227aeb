"""The dense Gram matrix of a sparse one: the twin of `sparse_gram` in sparse.cu."""

import numpy as np
from scipy.sparse import csr_array

from gpubench.backends.cpu.threads import kernel, run_on_rows

Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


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
