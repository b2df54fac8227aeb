"""Peak memory, taken on a run of its own: tracing would slow a timed one."""

import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

from gpubench.backends.base import Backend


class Peaks(NamedTuple):
    host_bytes: int | None = None  # Python's and NumPy's; not a native library's scratch space
    device_bytes: int | None = None  # what CuPy's pool had to take from the card


def measure_peaks(work: Callable[[], Any], backend: Backend) -> Peaks:
    """Run `work` once, and return how far above their starting levels the memories rose."""
    device_peak, traced_already = follow_device_memory(backend), tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        work()
        backend.synchronize()
        host = tracemalloc.get_traced_memory()[1] - before
    finally:
        if not traced_already:
            tracemalloc.stop()
    return Peaks(host or None, device_peak())


def follow_device_memory(backend: Backend) -> Callable[[], int | None]:
    """The pool keeps every block that it takes, so its growth is a peak that costs no time."""
    release_device_memory(backend)
    if not (pool := _pool(backend)):
        return lambda: None
    before = pool.total_bytes()
    return lambda: max(pool.total_bytes() - before, 0) or None


def release_device_memory(backend: Backend) -> None:
    """Give cached blocks back to the card, where another engine may need them."""
    if pool := _pool(backend):
        pool.free_all_blocks()


def _pool(backend: Backend) -> Any:
    getter = getattr(backend.xp, "get_default_memory_pool", None)
    return getter and getter()
