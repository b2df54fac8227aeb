"""Choosing a back end, and saying why. A card is used only once its kernels have passed a check."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from gpubench.backends import selfcheck
from gpubench.backends.base import Backend
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda import catalog
from gpubench.backends.cuda.backend import CudaBackend
from gpubench.errors import InputError

BACKENDS = ("auto", "cpu", "cuda")
_INSTALL = (
    'On a machine with an NVIDIA card, run pip install ".[cuda13]" in the gpubench checkout '
    '(".[cuda12]" with a driver older than 580).'
)


class Choice(NamedTuple):
    backend: Backend
    reason: str


class NoGpuError(InputError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"No usable GPU: {self.cause}. {self.remedy} Or choose the cpu back end."


def choose_backend(name: str, on_check: Callable[[], None] = lambda: None) -> Choice:
    """`on_check` is called before a card's first check, which takes some seconds."""
    if name not in BACKENDS:
        raise InputError(f"The back end is {name!r}; choose one of {', '.join(BACKENDS)}.")
    if name == "cpu":
        return Choice(CpuBackend(), "as asked")
    try:
        gpu = find_gpu()
        if not _pass_file(gpu).exists():
            on_check()
            faults = [outcome for outcome in check_gpu(gpu) if outcome.fault]
            if faults:
                first = faults[0]
                cause = (
                    f"the card failed the {first.name} check ({str(first.fault).splitlines()[0]})"
                )
                raise NoGpuError(cause, "Run gpubench doctor for the details.")
    except NoGpuError as error:
        if name == "cuda":
            raise
        return Choice(CpuBackend(), f"no usable GPU: {error.cause}")
    return Choice(gpu, "its kernels passed the check against the CPU")


def find_gpu() -> CudaBackend:
    """Return a back end on the current card, not yet checked, or raise NoGpuError."""
    try:
        gpu = CudaBackend()
    except ImportError as error:
        cause = f"CuPy does not load ({error})" if find_spec("cupy") else "CuPy is not installed"
        raise NoGpuError(" ".join(cause.split()), _INSTALL) from error
    remedy = "Check that nvidia-smi lists a card, and that its driver suits CuPy's CUDA version."
    try:
        if gpu.xp.cuda.runtime.getDeviceCount() == 0:
            raise NoGpuError("CUDA finds no card", remedy)
        gpu.synchronize()  # opens the card, which may be full or taken
    except RuntimeError as error:
        raise NoGpuError(
            f"CUDA finds no card or driver ({str(error).split(':')[0]})", remedy
        ) from error
    return gpu


def check_gpu(gpu: Backend) -> list[selfcheck.Outcome]:
    """Run the check afresh, and remember whether it passed."""
    outcomes, file = list(selfcheck.run_all(gpu)), _pass_file(gpu)
    with contextlib.suppress(OSError):  # with a read-only home, the check just runs every time
        file.unlink(missing_ok=True)
        if not any(outcome.fault for outcome in outcomes):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
    return outcomes


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpubench"


def _pass_file(gpu: Backend) -> Path:
    """A pass holds for one card, driver and CuPy, and one text of the kernels and launchers."""
    launchers = [
        file.read_text("utf-8") for file in sorted(Path(catalog.__file__).parent.glob("*.py"))
    ]
    subject = json.dumps([gpu.describe(), catalog.source_digest(), launchers])
    return cache_folder() / f"passed-{hashlib.sha256(subject.encode()).hexdigest()[:24]}"
