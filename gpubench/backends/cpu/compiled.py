"""How CPU kernels are compiled. They release the GIL, to run on `backends/threads.py`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def _compiled(function: Any, **options: Any) -> Any:
    jit = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return jit(cache=True)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return jit()


kernel: Callable[[Any], Any] = _compiled
summing_kernel: Callable[[Any], Any] = partial(_compiled, fastmath={"reassoc"})  # across the lanes
inlined: Callable[[Any], Any] = partial(_compiled, forceinline=True)  # a part of a hot loop
