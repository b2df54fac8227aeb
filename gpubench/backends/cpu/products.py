"""Products of a large matrix with a few vectors, a vector in each of eight lanes.

BLAS first copies the large matrix into its own layout, which for a thin product costs more than
the arithmetic. These kernels read it where it lies, and their sums do not depend on the number of
threads. Vectors are held as (groups, n, 8).
"""

from itertools import pairwise
from typing import Any

import numpy as np

from gpubench.backends.cpu.compiled import inlined, kernel
from gpubench.backends.cpu.lanes import (
    LANE_BYTES,
    aligned_empty,
    aligned_zeros,
    load_eight,
    multiply_add,
    splat,
    store,
)
from gpubench.backends.threads import run_tasks, thread_count

_TASK_ENTRIES = 400_000  # fewer entries of the matrix are not worth waking a thread for
_MOST_PARTS = 16

Span = tuple[int, int]


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return `rows @ matrix`. The matrix is C-contiguous, or the transpose of such a one."""
    (inner, outer), x = matrix.shape, as_groups(rows, matrix.dtype)
    out = aligned_zeros((len(x), outer, 8), matrix.dtype)
    add, stored = add_transposed, matrix
    if not matrix.flags.c_contiguous:
        add, stored = add_product, np.ascontiguousarray(matrix.T)
    count = max(1, min(thread_count(), len(x) * matrix.size // _TASK_ENTRIES))
    edges = [outer * part // count for part in range(count + 1)]
    run_tasks(lambda to: add(stored, x, out, to, (0, inner), 1.0), pairwise(edges))
    return as_rows(out, len(rows))


def symmetric_product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Memory is the limit here, and reading one triangle halves the traffic."""
    n, x, matrix = len(matrix), as_groups(rows, matrix.dtype), np.ascontiguousarray(matrix)
    count = min(_MOST_PARTS, 1 << (n * n // (4 * _TASK_ENTRIES)).bit_length())
    edges = [8 * round(n * (part / count) ** 0.5 / 8) for part in range(count)] + [n]  # equal areas
    parts = aligned_zeros((count, *x.shape), matrix.dtype)
    run_tasks(lambda at: _add_triangle(matrix, x, parts[at], *edges[at : at + 2]), range(count))
    return as_rows(parts.sum(axis=0), len(rows))


def as_groups(rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
    (count, n), whole = rows.shape, len(rows) // 8
    groups = aligned_empty((-(-count // 8), n, 8), dtype)
    groups[:whole] = rows[: 8 * whole].reshape(whole, 8, n).transpose(0, 2, 1)
    if rest := count % 8:
        groups[-1, :, :rest], groups[-1, :, rest:] = rows[-rest:].T, 0
    return groups


def as_rows(groups: np.ndarray, count: int) -> np.ndarray:
    rows = np.ascontiguousarray(groups.transpose(0, 2, 1))
    return rows.reshape(8 * len(groups), groups.shape[1])[:count]


@kernel
def _plus(total: Any, factor: float, vector: Any) -> Any:
    return multiply_add(splat(vector, factor), vector, total)


@kernel
def _eight_rows(matrix: np.ndarray, first: int, last: int, columns: Span) -> Any:
    """The last row repeats at the end."""
    left, right = columns
    return (
        matrix[first][left:right],
        matrix[min(first + 1, last)][left:right],
        matrix[min(first + 2, last)][left:right],
        matrix[min(first + 3, last)][left:right],
        matrix[min(first + 4, last)][left:right],
        matrix[min(first + 5, last)][left:right],
        matrix[min(first + 6, last)][left:right],
        matrix[min(first + 7, last)][left:right],
    )


@inlined
def _four_sums(m: Any, x: np.ndarray, start: int) -> Any:
    a = b = c = d = splat(load_eight(x, 0), 0)
    for i in range(len(m[0])):
        v = load_eight(x, start + 8 * i)
        a, b = _plus(a, m[0][i], v), _plus(b, m[1][i], v)
        c, d = _plus(c, m[2][i], v), _plus(d, m[3][i], v)
    return a, b, c, d


@inlined
def _eight_sums(m: Any, x: np.ndarray, start: int) -> Any:
    if 16 * x.itemsize > LANE_BYTES:  # each sum takes two registers, and eight would spill
        return _four_sums(m[:4], x, start) + _four_sums(m[4:], x, start)
    a = b = c = d = e = f = g = h = splat(load_eight(x, 0), 0)
    for i in range(len(m[0])):
        v = load_eight(x, start + 8 * i)
        a, b = _plus(a, m[0][i], v), _plus(b, m[1][i], v)
        c, d = _plus(c, m[2][i], v), _plus(d, m[3][i], v)
        e, f = _plus(e, m[4][i], v), _plus(f, m[5][i], v)
        g, h = _plus(g, m[6][i], v), _plus(h, m[7][i], v)
    return a, b, c, d, e, f, g, h


@inlined
def _add_rows(out: np.ndarray, group: int, rows: Span, sign: float, sums: Any) -> None:
    for slot in range(rows[1] - rows[0]):
        at = (group * out.shape[1] + rows[0] + slot) * 8
        store(out, at, _plus(load_eight(out, at), sign, sums[slot]))


@kernel
def add_product(
    matrix: np.ndarray, x: np.ndarray, out: np.ndarray, to: Span, of: Span, sign: float
) -> None:
    """out[to] += sign * matrix[to, of] @ x[of]"""
    for row in range(to[0], to[1], 8):
        m = _eight_rows(matrix, row, to[1] - 1, of)
        for group in range(len(x)):
            sums = _eight_sums(m, x, (group * x.shape[1] + of[0]) * 8)
            _add_rows(out, group, (row, min(row + 8, to[1])), sign, sums)


@kernel
def _scaled(x: np.ndarray, group: int, row: int, stop: int, sign: float) -> Any:
    vector = load_eight(x, (group * x.shape[1] + min(row, stop - 1)) * 8)
    return vector * splat(vector, sign if row < stop else 0.0)


@inlined
def _four_scaled(x: np.ndarray, group: int, row: int, stop: int, sign: float) -> Any:
    a, b = _scaled(x, group, row, stop, sign), _scaled(x, group, row + 1, stop, sign)
    return a, b, _scaled(x, group, row + 2, stop, sign), _scaled(x, group, row + 3, stop, sign)


@inlined
def _plus_four(total: Any, m: Any, i: int, v: Any) -> Any:
    total = _plus(_plus(total, m[0][i], v[0]), m[1][i], v[1])
    return _plus(_plus(total, m[2][i], v[2]), m[3][i], v[3])


@inlined
def _add_four(out: np.ndarray, start: int, m: Any, v: Any) -> None:
    for i in range(len(m[0])):
        store(out, start + 8 * i, _plus_four(load_eight(out, start + 8 * i), m, i, v))


@kernel
def add_transposed(
    matrix: np.ndarray, x: np.ndarray, out: np.ndarray, to: Span, of: Span, sign: float
) -> None:
    """out[to] += sign * matrix[of, to].T @ x[of]"""
    stop = of[1]
    for row in range(of[0], stop, 8):
        m = _eight_rows(matrix, row, stop - 1, to)
        for group in range(len(x)):
            start = (group * out.shape[1] + to[0]) * 8
            _add_four(out, start, m[:4], _four_scaled(x, group, row, stop, sign))
            _add_four(out, start, m[4:], _four_scaled(x, group, row + 4, stop, sign))


@kernel
def _add_triangle(matrix: np.ndarray, x: np.ndarray, out: np.ndarray, top: int, end: int) -> None:
    """Each entry left of the diagonal serves its own place and its mirror image at once."""
    for row in range(top, end, 4):
        strip, m = (row, min(row + 4, end)), _eight_rows(matrix, row, end - 1, (0, row))
        for group in range(len(x)):
            start, own = group * x.shape[1] * 8, _four_scaled(x, group, row, end, 1.0)
            a = b = c = d = splat(own[0], 0)
            for i in range(row):
                v, mirrored = load_eight(x, start + 8 * i), load_eight(out, start + 8 * i)
                p, q, r, s = m[0][i], m[1][i], m[2][i], m[3][i]
                a, b, c, d = _plus(a, p, v), _plus(b, q, v), _plus(c, r, v), _plus(d, s, v)
                store(out, start + 8 * i, _plus_four(mirrored, m, i, own))
            _add_rows(out, group, strip, 1.0, (a, b, c, d))
        add_product(matrix, x, out, strip, strip, 1.0)
