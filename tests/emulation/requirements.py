"""Skip a test whose tools are absent, except in CI, where a skip would hide a gap."""

import os
import shutil
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec

import pytest

INSTALL_EXTRAS = 'run pip install ".[emulation]" on Linux'


def require(*tools: str) -> None:
    """Skip the test or module, or fail it in CI, unless every tool is installed.

    The tools are "g++", "nvrtc", "cupy" and "chromium". Only absence skips: a tool that is
    installed and broken fails the test.
    """
    problems = [problem for tool in tools if (problem := _PROBES[tool]())]
    if not problems:
        return
    reason = "; ".join(problems)
    if os.environ.get("CI"):
        pytest.fail(f"{reason} (CI must not skip)", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def _probe_compiler() -> str | None:
    if sys.platform != "linux":
        return f"the CUDA emulator needs Linux, and this is {sys.platform}"
    for program in ("g++", "nm", "addr2line"):
        if shutil.which(program) is None:
            return f"{program} is not on the PATH: install g++ and binutils"
    return None


def _probe_nvrtc() -> str | None:
    try:
        has_bindings = find_spec("cuda.bindings") is not None
        from cuda import pathfinder
    except ModuleNotFoundError:
        has_bindings = False
    if not has_bindings:
        return f"cuda-bindings is not installed: {INSTALL_EXTRAS}"
    try:
        pathfinder.load_nvidia_dynamic_lib("nvrtc")
    except pathfinder.DynamicLibNotFoundError:
        return f"NVRTC is not installed: {INSTALL_EXTRAS}"
    return None


def _probe_cupy() -> str | None:
    # The finder ignores sys.modules, where the stand-in may be.
    if PathFinder.find_spec("cupy") is None:
        return f"CuPy is not installed: {INSTALL_EXTRAS}"
    return None


def chromium() -> str | None:
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def _probe_chromium() -> str | None:
    return None if chromium() else "Chromium is not on the PATH: install it, or set CHROMIUM"


_PROBES: dict[str, Callable[[], str | None]] = {
    "g++": _probe_compiler,
    "nvrtc": _probe_nvrtc,
    "cupy": _probe_cupy,
    "chromium": _probe_chromium,
}
