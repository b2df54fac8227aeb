"""The registry of methods. To add one, write its file and add its line: see docs/methods.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpubench.methods.base import Method

METHOD_NAMES = (
    "isomap",
    "lle",
    "kpca",
    "pca",
    "spectral",
)
PAPER_METHODS = ("isomap", "lle", "kpca")


def get_method(name: str) -> "Method":
    """Methods load on demand, so that `--help` can list them without loading NumPy."""
    return import_module(f"{__name__}.{name}").METHOD
