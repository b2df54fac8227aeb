"""Compile kernels with NVRTC, which needs no driver, and report what each one uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

_FORCED_OPTIONS = (
    "--ftz=true",  # CuPy always adds it.
    "--ptxas-options=-v",
    "--no-cache",  # A hit in NVRTC's cache skips ptxas, and leaves the log empty.
)


class CompileError(RuntimeError):
    """NVRTC rejected the source. The message holds its log."""


@dataclass(frozen=True)
class KernelResources:
    """What ptxas reports for one kernel. ``spill_bytes`` adds up the stores and the loads."""

    registers: int
    spill_bytes: int
    stack_frame_bytes: int
    static_shared_bytes: int
    symbol: str
    cubin: bytes = field(repr=False)  # of the whole file


def compile_kernels(
    source: str,
    name_expressions: Sequence[str],
    arch: str,
    options: Sequence[str] = ("--std=c++17",),
) -> dict[str, KernelResources]:
    """Compile to a CUBIN for ``arch``, such as "sm_90". Return resources by name expression."""
    from cuda.bindings import nvrtc

    flags = [flag.encode() for flag in (*options, f"--gpu-architecture={arch}", *_FORCED_OPTIONS)]
    program = _unwrap(nvrtc.nvrtcCreateProgram(source.encode(), b"source.cu", 0, [], []))
    try:
        for name in name_expressions:
            _unwrap(nvrtc.nvrtcAddNameExpression(program, name.encode()))

        (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
        buffer = bytearray(_unwrap(nvrtc.nvrtcGetProgramLogSize(program)))
        _unwrap(nvrtc.nvrtcGetProgramLog(program, buffer))
        log = buffer.rstrip(b"\0").decode(errors="replace")
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise CompileError(f"{status.name} for {arch}:\n{log}")

        cubin = bytearray(_unwrap(nvrtc.nvrtcGetCUBINSize(program)))
        _unwrap(nvrtc.nvrtcGetCUBIN(program, cubin))
        resources = {}
        for name in name_expressions:
            symbol = _unwrap(nvrtc.nvrtcGetLoweredName(program, name.encode()))
            resources[name] = _read_resources(log, symbol.decode(), bytes(cubin))
        return resources
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _unwrap(reply: tuple[Any, ...]) -> Any:
    """Check the status that leads every reply of the bindings, and return the value after it."""
    status, *values = reply
    if status != 0:
        raise CompileError(status.name)
    return values[0] if values else None


def _read_resources(log: str, symbol: str, cubin: bytes) -> KernelResources:
    _, found, rest = log.partition(f"Compiling entry function '{symbol}'")
    if not found:
        raise CompileError(f"ptxas reported nothing about {symbol}:\n{log}")
    # The section also covers the functions that the kernel calls without inlining them.
    section = rest.partition("Compiling entry function")[0]

    def total(unit: str) -> int:
        return sum(int(number) for number in re.findall(rf"(\d+) {unit}", section))

    return KernelResources(
        registers=total("registers"),
        spill_bytes=total("bytes spill"),
        stack_frame_bytes=total("bytes stack frame"),
        static_shared_bytes=total("bytes smem"),
        symbol=symbol,
        cubin=cubin,
    )
