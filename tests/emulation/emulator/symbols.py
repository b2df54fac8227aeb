"""Read variables and source lines out of a built library, with binutils."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

ANCHOR = "emulator_shared_anchor"


class SharedVariable(NamedTuple):
    name: str
    offset_from_anchor: int
    size: int
    owner: str  # the function that declares it, without its parameters


def shared_variables(library: Path) -> list[SharedVariable]:
    """List the ``__shared__`` variables, which ``include/cuda.h`` makes thread-local."""
    command = ["nm", "--format=sysv", "--demangle", "--defined-only", library]
    symbols = []
    for line in subprocess.check_output(command, text=True).splitlines():
        match [field.strip() for field in line.rsplit("|", maxsplit=6)]:
            case [name, offset, _, "TLS", size, _, _] if size:
                owner = name.partition("(")[0].removesuffix("::" + name.rpartition("::")[2])
                symbols.append((name.rpartition("::")[2], int(offset, 16), int(size, 16), owner))

    anchor = next(offset for name, offset, *_ in symbols if name == ANCHOR)
    return [
        SharedVariable(name, offset - anchor, size, owner)
        for name, offset, size, owner in symbols
        if name != ANCHOR
    ]


def source_line(library: Path, offset: int) -> str:
    """Name the CUDA line of an instruction, and then the lines that it was inlined into."""
    command = ["addr2line", "--inlines", "--basenames", "--exe", library, hex(offset)]
    frames = subprocess.check_output(command, text=True)
    lines = re.findall(r"\S+\.cuh?:\d+", frames)
    return ", called from ".join(lines) or "an unknown line"
