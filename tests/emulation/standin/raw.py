"""``cupy.RawModule`` and its kernels, which launch into the emulator."""

import functools
from collections.abc import Sequence
from typing import Any

from tests.emulation import emulator
from tests.emulation.standin import device, real
from tests.emulation.standin.array import unwrap
from tests.emulation.standin.cuda import DEFAULT_SHARED_BYTES

_load = functools.cache(emulator.Module)


class RawModule:
    def __init__(
        self,
        *,
        code: str,
        options: tuple[str, ...] = (),
        name_expressions: Sequence[str] | None = None,
    ) -> None:
        # The real class is lazy: it checks its arguments, and compiles nothing.
        real.cupy().RawModule(code=code, options=options, name_expressions=name_expressions)
        self.code = code
        self.options = options
        self.name_expressions = tuple(name_expressions or ())

    def compile(self, log_stream: Any = None) -> None:
        self._build(self.name_expressions)

    def get_function(self, name: str) -> "RawKernel":
        if name in self.name_expressions:
            self.compile()
        elif not self._build((name,)).has_c_linkage(name):
            raise emulator.LaunchError(f'{name} is neither extern "C" nor in name_expressions')
        return RawKernel(self, name)

    def emulated_module(self, name: str) -> emulator.Module:
        """The build that holds a kernel, in the current device's mode. CuPy has no such method."""
        return self._build(self.name_expressions if name in self.name_expressions else (name,))

    def _build(self, names: tuple[str, ...]) -> emulator.Module:
        macros = tuple(option for option in self.options if option.startswith("-D"))
        return _load(self.code, names, checked=device.current().checked, macros=macros)


class RawKernel:
    def __init__(self, module: RawModule, name: str) -> None:
        self.name = name
        self._module = module
        self.shared_size_bytes = module.emulated_module(name).static_shared_bytes(name)
        self._shared_limit = DEFAULT_SHARED_BYTES - self.shared_size_bytes

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        return self._shared_limit

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size: int) -> None:
        limit = device.current().max_shared_bytes - self.shared_size_bytes
        if size > limit:
            raise emulator.LaunchError(f"{size} bytes of shared memory exceed the card's {limit}")
        self._shared_limit = size

    def __call__(
        self, grid: tuple[int, ...], block: tuple[int, ...], args: Any, *, shared_mem: int = 0
    ) -> None:
        if not isinstance(grid, tuple) or not isinstance(block, tuple):
            raise TypeError(f"grid and block must be tuples, but are {grid!r} and {block!r}")
        if shared_mem > self._shared_limit:
            raise emulator.LaunchError(
                f"shared_mem is {shared_mem}, but max_dynamic_shared_size_bytes is "
                f"{self._shared_limit}"
            )
        card = device.current()
        card.raise_lasting_error()
        card.launches[self.name] += 1
        # Looked up at each launch, since a cached kernel may meet a device in the other mode.
        module = self._module.emulated_module(self.name)
        module.launch(self.name, grid, block, unwrap(args), shared_mem=shared_mem, order=card.order)
