"""Spreading kernels over the cores.

Kernels release the GIL and run on plain threads. Unlike Numba's own pools, those are safe to fork
and to call from several threads, compile faster, and let Ctrl-C through between tasks.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Task = TypeVar("Task")

kernel: Callable[[Any], Any] = numba.njit(cache=True, nogil=True, error_model="numpy")


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def run_tasks(work: Callable[[Task], object], tasks: Iterable[Task]) -> None:
    pool = ThreadPoolExecutor(thread_count())
    try:
        list(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def run_on_rows(work: Callable[[slice], object], rows: int) -> None:
    """Call `work` on slices that cover the rows: a few a thread, to even out the load."""
    step = max(16, -(-rows // (4 * thread_count())))
    run_tasks(work, [slice(start, min(start + step, rows)) for start in range(0, rows, step)])
