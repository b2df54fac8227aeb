"""Run unmodified CUDA C++ on the CPU, one fiber a thread, and check what it does.

g++ compiles the source against ``include/``, with a sanitizer's hook before every memory access.
``runtime/`` schedules the threads and answers the hooks. It reports races, accesses out of bounds
or out of alignment, reads of unwritten shared memory, divergent barriers, warp deadlocks and
integer faults, each as a `KernelError` that names the source line.

Limits
------
- No inline PTX, CUB, cooperative groups, tensor cores or writable ``__device__`` variables.
- Only ``__syncthreads`` and ``__syncwarp`` order accesses: handing data over by a flag is reported
  as a race. Threads are never interrupted, so one that spins on a flag hangs.
- As on a card from Volta on, no barrier waits for a thread that has exited.
- Arithmetic is the host's: no fused multiply-add unless called for, and no flush to zero.
- ``__launch_bounds__`` is ignored.
"""

from tests.emulation.emulator.errors import BuildError, KernelError, LaunchError
from tests.emulation.emulator.module import MAX_SHARED_BYTES, ORDERS, Module

__all__ = ["MAX_SHARED_BYTES", "ORDERS", "BuildError", "KernelError", "LaunchError", "Module"]
