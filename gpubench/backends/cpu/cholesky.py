"""Solving with a Cholesky factor, in NumPy's matrix products.

SciPy's `cho_solve` would do, but its wheels carry a second BLAS. Calling the two by turns, as an
iterative solver does, leaves each one's threads spinning on the cores that the other needs.
"""

import numpy as np
from scipy import linalg

from gpubench.backends.base import Operator

_BLOCK = 128


def factorize(matrix: np.ndarray) -> Operator:
    # The transpose is in Fortran order, which LAPACK overwrites with no copy.
    lower = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)[0].T
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(lower), _BLOCK)]
    inverses = [np.tril(linalg.lapack.dtrtri(lower[block, block], lower=1)[0]) for block in blocks]

    def solve(rows: np.ndarray) -> np.ndarray:
        x = rows.T.copy()
        for block, inverse in zip(blocks, inverses, strict=True):
            x[block] = inverse @ (x[block] - lower[block, : block.start] @ x[: block.start])
        for block, inverse in zip(blocks[::-1], inverses[::-1], strict=True):
            x[block] = inverse.T @ (x[block] - lower[block.stop :, block].T @ x[block.stop :])
        return x.T

    return solve
