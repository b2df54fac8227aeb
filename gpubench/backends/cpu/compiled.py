"""How CPU kernels are compiled. They release the GIL, to run on `backends/threads.py`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

_compiled: Any = partial(numba.njit, cache=True, nogil=True, error_model="numpy")
kernel: Callable[[Any], Any] = _compiled()
summing_kernel: Callable[[Any], Any] = _compiled(fastmath={"reassoc"})  # sums go across the lanes
inlined: Callable[[Any], Any] = _compiled(forceinline=True)  # a part of a kernel, for its hot loop
