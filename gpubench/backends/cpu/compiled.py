"""How CPU kernels are compiled. They release the GIL, to run on `backends/threads.py`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):
    """Numba's own first loads its whole compiler, which takes longer than a small sweep does."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # all that a compiled kernel needs
        return self._load_overload(sig, target_context)


def _compiled(function: Any, **options: Any) -> Any:
    jitted = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        jitted._cache = _Cache(function)
    return jitted


kernel: Callable[[Any], Any] = _compiled
summing_kernel: Callable[[Any], Any] = partial(_compiled, fastmath={"reassoc"})  # across the lanes
inlined: Callable[[Any], Any] = partial(_compiled, forceinline=True)  # a part of a hot loop
