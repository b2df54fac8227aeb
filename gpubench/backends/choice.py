"""Choosing a back end, and saying why. A card is used only once its kernels have passed a check."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from gpubench.backends import selfcheck
from gpubench.backends.base import Backend
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda import catalog
from gpubench.backends.cuda.backend import CudaBackend
from gpubench.backends.cuda.tuning import DEFAULT_TUNING, Tuning
from gpubench.errors import InputError

BACKENDS = ("auto", "cpu", "cuda")
_INSTALL = (
    "On a machine with an NVIDIA card of compute capability 7.5 or newer, run "
    'pip install ".[cuda13]" in the gpubench checkout (".[cuda12]" with a driver older than 580).'
)
_OLDEST_CAPABILITY = 75
_UNSAVED: dict[Path, Any] = {}  # with a read-only home, a card is still checked only once a process


class Choice(NamedTuple):
    backend: Backend
    reason: str


class NoGpuError(InputError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"No usable GPU: {self.cause}. {self.remedy} Or choose the cpu back end."


def choose_backend(
    name: str,
    on_check: Callable[[], None] = lambda: None,
    measure: Callable[[], Tuning | None] = lambda: None,
) -> Choice:
    """A card's first use takes some seconds: it calls `on_check`, the check and `measure`."""
    if name not in BACKENDS:
        raise InputError(f"The back end is {name!r}; choose one of {', '.join(BACKENDS)}.")
    if name == "cpu":
        return Choice(CpuBackend(), "as asked")
    try:
        gpu = find_gpu()
        if (record := _recall(gpu)) is None:
            on_check()
            gpu, outcomes = examine(gpu, measure)
            for check, _, fault in outcomes:
                if fault:
                    cause = f"the card failed the {check} check ({fault.splitlines()[0]})"
                    raise NoGpuError(cause, "Run gpubench doctor for the details.")
        else:
            gpu = CudaBackend(Tuning(**record))
    except NoGpuError as error:
        if name == "cuda":
            raise
        return Choice(CpuBackend(), f"no usable GPU: {error.cause}")
    return Choice(gpu, "its kernels passed the check against the CPU")


def host_backend() -> Backend:
    return CpuBackend()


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
    major, minor = divmod(capability := int(gpu.describe()["compute_capability"]), 10)
    if capability < _OLDEST_CAPABILITY:
        cause = f"the card's compute capability is {major}.{minor}, and the kernels need 7.5"
        raise NoGpuError(cause, "Use a card from NVIDIA's Turing generation or a later one.")
    return gpu


def examine(
    gpu: CudaBackend, measure: Callable[[], Tuning | None]
) -> tuple[CudaBackend, list[selfcheck.Outcome]]:
    """Check a card afresh. If it passes, tune it, check it as tuned, and remember the tuning."""
    file, outcomes = _record_file(gpu), list(selfcheck.run_all(gpu))
    _UNSAVED.pop(file, None)
    with contextlib.suppress(OSError):
        file.unlink(missing_ok=True)
    if any(outcome.fault for outcome in outcomes):
        return gpu, outcomes
    tuning = measure()
    gpu = CudaBackend(tuning or DEFAULT_TUNING)
    if catalog.all_instances(gpu.tuning) != catalog.all_instances(DEFAULT_TUNING):
        outcomes = list(selfcheck.run_all(gpu))
    if not any(outcome.fault for outcome in outcomes):
        _UNSAVED[file] = asdict(gpu.tuning)
        if tuning:  # a card that could not be measured is tried again by the next process
            with contextlib.suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps(_UNSAVED[file]))
                del _UNSAVED[file]
    return gpu, outcomes


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpubench"


def _recall(gpu: Backend) -> dict[str, Any] | None:
    file = _record_file(gpu)
    try:
        return json.loads(file.read_text())
    except (OSError, ValueError):  # there is none, or another process is writing it
        return _UNSAVED.get(file)


def _record_file(gpu: Backend) -> Path:
    """A record holds for one card, driver and CuPy, and one text of the kernels and launchers."""
    launchers = [
        file.read_text("utf-8") for file in sorted(Path(catalog.__file__).parent.glob("*.py"))
    ]
    subject = json.dumps([gpu.describe(), catalog.source_digest(), launchers])
    return cache_folder() / f"card-{hashlib.sha256(subject.encode()).hexdigest()[:24]}.json"
