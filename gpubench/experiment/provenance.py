"""The data, the machine, the versions and the code that produced a result."""

import hashlib
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

import gpubench
from gpubench.backends.base import Backend
from gpubench.backends.choice import host_backend
from gpubench.backends.cuda.catalog import source_digest
from gpubench.data.dataset import Dataset
from gpubench.grid.plan import Plan

FORMAT = 2  # it adds columns, keys and stored arrays to format 1, so one reader opens both
# A cell's numbers depend on these parts of the package, and on no other.
_COMPUTING = ("backends", "stages", "methods", "scores", "grid", "experiment")


def header(
    command: str, argv: Sequence[str], dataset: Dataset, plan: Plan, fingerprint: str
) -> dict[str, Any]:
    """The keys of run.json for a command that has one data set."""
    return {
        **stamp(command, argv),
        "n": dataset.X.shape[0],
        "p": dataset.X.shape[1],
        "data": {
            "source": dataset.source,
            "fingerprint": fingerprint,
            "classes": dataset.class_names,
            "notes": [*dataset.notes, *plan.notes],
        },
        "settings": plan.options(),
    }


def stamp(command: str, argv: Sequence[str]) -> dict[str, Any]:
    """The keys that every command's run.json has."""
    return {
        "format": FORMAT,
        "command": command,
        "argv": argv,
        "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions() | {"code": code_digest()},
    }


def machine(backend: Backend) -> dict[str, Any]:
    """`cpu` describes the host and `device` what the back end ran on, which may be the same."""
    pools = {
        f"{pool['internal_api']} {pool.get('architecture') or ''}".strip()
        + f", {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": host_backend().describe(),
        "blas": sorted(pools),
        "device": backend.describe(),
    }


@cache
def versions() -> dict[str, str]:
    libraries = {
        name: metadata.version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")
    }
    return {"gpubench": gpubench.__version__, "python": platform.python_version(), **libraries}


def code_digest() -> str:
    """A version number does not change with each commit or edit, and this does."""
    return _digest(*_COMPUTING)


def analysis_digest() -> str:
    return _digest("analysis")


@cache
def _digest(*folders: str) -> str:
    digest = hashlib.sha256(source_digest().encode())
    for folder in folders:
        for file in sorted((Path(gpubench.__file__).parent / folder).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
