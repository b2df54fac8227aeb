"""A strict stand-in for ``cupy`` and ``cupyx``: NumPy computes, and kernels go to the emulator.

Code that passes here should pass on a card. Names and keywords are checked against the real CuPy,
host and device arrays do not mix, fresh memory is poisoned, results have CuPy's memory order, and
failed factorisations are silent.

It is stricter than CuPy where CuPy would hide a mistake: kernel arguments are checked, an index out
of range raises where it would wrap, and ``einsum`` returns Fortran order because CuPy promises
none. It has no streams, sparse matrices or random numbers, and its numerics are LAPACK's.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from tests.emulation.standin import real
from tests.emulation.standin.device import EmulatedDevice
from tests.emulation.standin.modules import build_modules

__all__ = ["EmulatedDevice", "installed"]


@contextmanager
def installed(checked: bool = True, order: str = "forward") -> Iterator[EmulatedDevice]:
    """Make ``import cupy`` give the stand-in, on a fresh device.

    ``checked`` and ``order`` are the emulator's. Arrays and kernels may outlive the context, and
    then use whichever device is installed at the time, so the code under test may cache them.
    """
    real.cupy()  # Imported now, while its name is still its own.
    device = EmulatedDevice(checked, order)
    modules = build_modules()
    displaced = _remove_cupy_modules()
    sys.modules.update(modules)
    try:
        with device.activated():
            yield device
    finally:
        _remove_cupy_modules()
        sys.modules.update(displaced)


def _remove_cupy_modules() -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cupyx")]
    return {name: sys.modules.pop(name) for name in names}
