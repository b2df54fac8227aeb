"""A compiled CUDA source, whose kernels can be launched on NumPy arrays."""

import ctypes
import math
import operator
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tests.emulation.emulator import abi, symbols
from tests.emulation.emulator.arguments import check_arguments
from tests.emulation.emulator.buffers import POISON, pack, stage
from tests.emulation.emulator.build import build_library
from tests.emulation.emulator.errors import KernelError, LaunchError

ORDERS = ("forward", "reverse", "shuffled")
MAX_SHARED_BYTES = 227 * 1024
MAX_THREADS = 1024
MAX_GRID = (2**31 - 1, 65_535, 65_535)
MAX_BLOCK = (1024, 1024, 64)

NamedRegion = tuple[str, abi.Region]


class Module:
    """The kernels of one source, built with a single call of the compiler.

    Parameters
    ----------
    source
        Self-contained CUDA C++. Its ``#line`` directives name the files in reports.
    name_expressions
        The kernels to instantiate, such as ``"transpose<float>"``.
    checked
        Whether to check every access. If not, the kernels are optimised, and only faults of
        synchronisation, crashes and writes just outside an array are caught.
    macros
        Compiler options such as ``"-DTILE=32"``.
    """

    def __init__(
        self,
        source: str,
        name_expressions: Sequence[str],
        *,
        checked: bool = True,
        macros: Sequence[str] = (),
    ) -> None:
        self.checked = checked
        self.path = build_library(source, name_expressions, checked=checked, macros=macros)
        self._shared_variables = symbols.shared_variables(self.path)

        # PyDLL holds the GIL through a call, which keeps the runtime to one launch at a time.
        self._library = ctypes.PyDLL(str(self.path))
        self._library.emulator_launch.restype = ctypes.POINTER(abi.Fault)
        self._library.emulator_dynamic_shared_memory.restype = ctypes.c_size_t
        self._library.emulator_library_start.restype = ctypes.c_size_t
        self._entries = {
            name: abi.Entry.in_dll(self._library, f"emulator_entry_{index}")
            for index, name in enumerate(name_expressions)
        }

    def has_c_linkage(self, name: str) -> bool:
        """Whether the kernel is declared ``extern "C"``, and so keeps its name as a symbol."""
        return hasattr(self._library, name)

    def static_shared_bytes(self, name: str) -> int:
        """A kernel's own, and those of the most demanding device function, which it may call."""
        by_owner: Counter[str] = Counter()
        for variable in self._shared_variables:
            by_owner[variable.owner] += variable.size
        kernels = {kernel.partition("<")[0] for kernel in self._entries}
        helpers = [size for one, size in by_owner.items() if one.partition("<")[0] not in kernels]
        return by_owner[name] + max(helpers, default=0)

    def launch(
        self,
        name: str,
        grid: Sequence[int],
        block: Sequence[int],
        args: Sequence[object],
        *,
        shared_mem: int = 0,
        order: str = "forward",
    ) -> None:
        """Run a kernel to its end, or raise `KernelError` and leave the arrays as they were.

        ``args`` holds arrays or None for pointers, and NumPy scalars for the rest. ``order``, one
        of `ORDERS`, is that in which the blocks run, and in which threads take their turns.
        """
        entry = self._entries[name]
        grid = _check_shape("grid", grid, MAX_GRID)
        block = _check_shape("block", block, MAX_BLOCK)
        if math.prod(block) > MAX_THREADS:
            raise LaunchError(f"block {block} has more than {MAX_THREADS} threads")
        if not 0 <= shared_mem <= MAX_SHARED_BYTES:
            raise LaunchError(f"shared_mem is {shared_mem}, not from 0 to {MAX_SHARED_BYTES}")

        parameters = entry.parameters[: entry.parameter_count]
        arguments = check_arguments(name, parameters, args)
        buffers = stage(parameters, arguments)
        values = pack(arguments, buffers)
        regions = [(buffer.name, buffer.region) for buffer in buffers]
        regions += self._poisoned_shared_memory(shared_mem)
        block_order = _permutation(math.prod(grid), order)
        thread_order = _permutation(math.prod(block), order)

        launch = abi.Launch(
            invoke=entry.invoke,
            arguments=(ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values)),
            grid=grid,
            block=block,
            block_order=block_order.ctypes.data,
            thread_order=thread_order.ctypes.data,
            regions=(abi.Region * len(regions))(*(region for _, region in regions)),
            region_count=len(regions),
            checked=self.checked,
        )
        fault = self._library.emulator_launch(ctypes.byref(launch)).contents
        if fault.what:
            raise KernelError(f"{name}: {self._describe(fault, regions)}")
        for buffer in buffers:
            if buffer.was_overrun():
                raise KernelError(f"{name}: out-of-bounds write beside {buffer.name}")
        for buffer in buffers:
            buffer.copy_back()

    def _poisoned_shared_memory(self, dynamic_bytes: int) -> list[NamedRegion]:
        anchor = ctypes.addressof(ctypes.c_char.in_dll(self._library, symbols.ANCHOR))
        regions = [
            (f"shared {name}", abi.Region(anchor + offset, size, abi.Space.SHARED))
            for name, offset, size, _ in self._shared_variables
        ]
        start = self._library.emulator_dynamic_shared_memory()
        dynamic = abi.Region(start, dynamic_bytes, abi.Space.SHARED)
        regions.append(("dynamic shared memory", dynamic))
        for _, region in regions:
            ctypes.memset(region.start, POISON, region.size)
        return regions

    def _describe(self, fault: abi.Fault, regions: Sequence[NamedRegion]) -> str:
        parts = [
            f"{fault.what.decode()} at {self._source_line(fault.site)}",
            f"in thread {fault.thread} of block {fault.block}",
        ]
        if fault.address:
            name, region = min(regions, key=lambda named: _distance(fault.address, named[1]))
            parts.append(f"at byte {fault.address - region.start} of {name} ({region.size} bytes)")
        if fault.other_thread != abi.NOBODY:
            block = "another block" if fault.other_is_in_another_block else "the same block"
            parts.append(f"against thread {fault.other_thread} of {block}")
        if fault.other_site:
            parts.append(f"which is at {self._source_line(fault.other_site)}")
        return ", ".join(parts)

    def _source_line(self, site: int) -> str:
        # A site is a return address: the call is the instruction before it.
        offset = site - 1 - self._library.emulator_library_start()
        return symbols.source_line(self.path, max(offset, 0))


def _check_shape(what: str, shape: Sequence[int], limits: Sequence[int]) -> tuple[int, ...]:
    """Pad to three dimensions. Zero is refused, since CuPy would quietly make it 1."""
    if not 1 <= len(shape) <= 3:
        raise LaunchError(f"{what} {shape} must have 1 to 3 dimensions")
    padded = (*map(operator.index, shape), 1, 1)[:3]
    if not all(1 <= size <= limit for size, limit in zip(padded, limits, strict=True)):
        raise LaunchError(f"{what} {shape} is not between (1, 1, 1) and {limits}")
    return padded


def _permutation(count: int, order: str) -> np.ndarray:
    if order not in ORDERS:
        raise ValueError(f"order is {order!r}, not one of {ORDERS}")
    turns = np.arange(count, dtype=np.uintc)
    if order == "shuffled":
        return np.random.default_rng(count).permutation(turns)
    return turns[::-1].copy() if order == "reverse" else turns


def _distance(address: int, region: abi.Region) -> int:
    return max(region.start - address, address - region.start - region.size + 1, 0)
