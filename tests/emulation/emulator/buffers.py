"""Global memory for one launch: copies of the arrays, aligned as on a card and set apart.

NumPy aligns to only 16 bytes, and an overrun of its memory would corrupt the interpreter's heap.
"""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tests.emulation.emulator import abi
from tests.emulation.emulator.arguments import Argument

ALIGNMENT = 256
POISON = 0xFF  # Reads as NaN or as -1.
_MARGIN = 16 * 1024
_IN_PLACE_BYTES = 1 << 32  # Copying a lazily mapped matrix this large would touch all of it.


def owner(array: np.ndarray) -> np.ndarray:
    """The array that allocated the memory which this one views."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def offset_in_allocation(array: np.ndarray) -> int:
    return array.ctypes.data - owner(array).ctypes.data


@dataclass
class Span:
    """Host memory under one array argument, or under several that overlap."""

    start: int
    end: int
    misalignment: int
    writable: bool = False
    argument_indices: list[int] = field(default_factory=list)


class Buffer:
    """The copy of one span, between two margins of poison."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self.name = "argument " + " and ".join(map(str, sorted(span.argument_indices)))
        size = span.end - span.start
        space = abi.Space.GLOBAL if span.writable else abi.Space.READ_ONLY
        if size >= _IN_PLACE_BYTES:
            self._margins, self.region = (), abi.Region(span.start, size, space)
            return
        memory = np.full(size + ALIGNMENT + 2 * _MARGIN, POISON, np.uint8)
        offset = _MARGIN + (span.misalignment - memory.ctypes.data) % ALIGNMENT
        self._margins = (memory[:offset], memory[offset + size :])
        self.region = abi.Region(memory.ctypes.data + offset, size, space)
        ctypes.memmove(self.region.start, span.start, size)

    def address_of(self, array: np.ndarray) -> int:
        return self.region.start + array.ctypes.data - self.span.start

    def was_overrun(self) -> bool:
        return any(margin.min() != POISON for margin in self._margins)

    def copy_back(self) -> None:
        if self.span.writable and self._margins:
            ctypes.memmove(self.span.start, self.region.start, self.region.size)


def stage(parameters: Sequence[abi.Parameter], arguments: Sequence[Argument]) -> list[Buffer]:
    """Copy the array arguments. Those that overlap share a buffer, and so still alias."""
    arrays = sorted(
        (argument.ctypes.data, index, argument)
        for index, argument in enumerate(arguments)
        if isinstance(argument, np.ndarray)
    )
    spans: list[Span] = []
    for start, index, array in arrays:
        if not spans or start >= spans[-1].end:
            spans.append(Span(start, start, offset_in_allocation(array) % ALIGNMENT))
        span = spans[-1]
        span.end = max(span.end, start + array.nbytes)
        span.writable |= not parameters[index].is_const
        span.argument_indices.append(index)
    return [Buffer(span) for span in spans]


def pack(arguments: Sequence[Argument], buffers: Sequence[Buffer]) -> list[np.ndarray]:
    """Each argument as the kernel receives it: a scalar's value, or an address in a buffer."""
    values = [np.uintp(0) if argument is None else argument for argument in arguments]
    for buffer in buffers:
        for index in buffer.span.argument_indices:
            values[index] = np.uintp(buffer.address_of(arguments[index]))
    return [np.array(value) for value in values]
