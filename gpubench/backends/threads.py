"""Spreading kernels over the cores.

Kernels release the GIL and run on plain threads. Unlike Numba's own pools, those are safe to fork
and to call from several threads, compile faster, and let Ctrl-C through between tasks.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")


def thread_count() -> int:
    """The cores that this process may use, or NUMBA_NUM_THREADS."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def run_tasks(work: Callable[[Task], object], tasks: Iterable[Task], most: int = 0) -> None:
    """Run the tasks on all cores, or on `most` of them.

    The caller works too, so a short job never waits for a helper to wake.
    """
    waiting = deque(partial(work, task) for task in tasks)
    if len(waiting) == 1:
        waiting[0]()
        return

    def drain() -> None:
        try:
            while True:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                task()
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    wanted = min(thread_count(), len(waiting), most or len(waiting)) - 1
    helpers = [_pool(os.getpid()).submit(drain) for _ in range(wanted)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def run_on_rows(work: Callable[[slice], object], rows: int) -> None:
    """Call `work` on slices that cover the rows: a few a thread, to even out the load."""
    step = max(16, -(-rows // (4 * thread_count())))
    run_tasks(work, [slice(start, min(start + step, rows)) for start in range(0, rows, step)])


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since a forked child inherits none of the threads.

    With the caller it fills the cores, so a task's own tasks get help only from an idle one.
    """
    return ThreadPoolExecutor(max(1, thread_count() - 1), "gpubench")


class _OneBlasThread:
    """Idle BLAS threads spin for about 0.1 s after each call, on the cores that ours need.

    The limit is the whole process's, so it is lifted when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limits.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


_libraries = cache(ThreadpoolController)
one_blas_thread = _OneBlasThread()
