"""The data, the machine, the versions and the code that produced a result."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

import gpubench
from gpubench.backends.base import Backend
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda.catalog import source_digest
from gpubench.data.dataset import Dataset
from gpubench.grid.plan import Plan


def data_entry(dataset: Dataset, plan: Plan) -> dict[str, Any]:
    """The key `data` of any command's run.json."""
    return {
        "source": dataset.source,
        "fingerprint": dataset.fingerprint(),
        "classes": dataset.class_names,
        "notes": [*dataset.notes, *plan.notes],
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
        "cpu": CpuBackend().describe(),
        "blas": sorted(pools),
        "device": backend.describe(),
    }


def versions() -> dict[str, str]:
    libraries = {
        name: metadata.version(name) for name in ("numpy", "scipy", "numba", "scikit-learn")
    }
    return {"gpubench": gpubench.__version__, "python": platform.python_version(), **libraries}


@cache
def code_digest() -> str:
    """A version number does not change with each commit or edit, and this does."""
    digest = hashlib.sha256(source_digest().encode())
    for file in sorted(Path(gpubench.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
