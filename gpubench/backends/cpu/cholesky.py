"""A blocked Cholesky factor, in place, and solving with it.

SciPy's would do, but it holds the GIL, and its solves are several times slower for a few vectors.
"""

import numpy as np

from gpubench.backends.base import Operator
from gpubench.backends.cpu.lanes import load_eight, splat, store
from gpubench.backends.cpu.products import (
    Span,
    add_product,
    add_transposed,
    as_groups,
    as_rows,
    spread,
)
from gpubench.backends.cpu.threads import kernel, one_blas_thread, run_tasks

_PANEL, _ROWS = 128, 384


def factorize(lower: np.ndarray) -> Operator:
    n = len(lower)
    with one_blas_thread:
        for start in range(0, n, _PANEL):
            _factorize_panel(lower, start, min(start + _PANEL, n))
    blocks = [(start, min(start + _ROWS, n)) for start in range(0, n, _ROWS)]

    def solve(rows: np.ndarray) -> np.ndarray:
        x = as_groups(rows, lower.dtype)
        for block in blocks:
            spread(add_product, lower, x, x, block, (0, block[0]), -1.0)
            _forwards(lower, x, block)
        for block in reversed(blocks):
            _backwards(lower, x, block)
            spread(add_transposed, lower, x, x, (0, block[0]), block, -1.0)
        return as_rows(x, len(rows))

    return solve


def _factorize_panel(lower: np.ndarray, start: int, stop: int) -> None:
    """Turn these columns into the factor's, given the columns before them."""
    panel, pivots = slice(start, stop), lower[start:stop, :start]
    lower[panel, panel] = corner = np.linalg.cholesky(lower[panel, panel] - pivots @ pivots.T)

    def finish(first: int) -> None:
        rows = lower[first : first + _ROWS]
        x = as_groups(rows[:, panel] - rows[:, :start] @ pivots.T, lower.dtype)
        _forwards(corner, x, (0, stop - start))
        rows[:, panel] = as_rows(x, len(rows))

    run_tasks(finish, range(stop, len(lower), _ROWS))


@kernel
def _forwards(lower: np.ndarray, x: np.ndarray, block: Span) -> None:
    """x[block] = inverse(lower[block, block]) @ x[block]"""
    for first in range(block[0], block[1], 8):
        end = min(first + 8, block[1])
        add_product(lower, x, x, (first, end), (block[0], first), -1.0)
        for row in range(first, end):
            _substitute(lower[row], lower[row, row], x, row, (first, row))


@kernel
def _backwards(lower: np.ndarray, x: np.ndarray, block: Span) -> None:
    """x[block] = inverse(lower[block, block].T) @ x[block]"""
    for end in range(block[1], block[0], -8):
        first = max(end - 8, block[0])
        for row in range(end - 1, first - 1, -1):
            _substitute(lower[:, row], lower[row, row], x, row, (row + 1, end))
        add_transposed(lower, x, x, (block[0], first), (first, end), -1.0)


@kernel
def _substitute(factors: np.ndarray, pivot: float, x: np.ndarray, row: int, known: Span) -> None:
    for start in range(0, x.size // 8, x.shape[1]):
        rest = load_eight(x, (start + row) * 8)
        for other in range(known[0], known[1]):
            rest = rest - splat(rest, factors[other]) * load_eight(x, (start + other) * 8)
        store(x, (start + row) * 8, rest * splat(rest, 1 / pivot))
