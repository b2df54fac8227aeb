"""Our own methods, a short file each, and the ways in for those of others: see docs/methods.md."""

from dataclasses import replace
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
    "diffusion",
    "ltsa",
    "hlle",
    "mlle",
    "umap",
    "tsne",
)
PAPER_METHODS = ("isomap", "lle", "kpca")


def get_method(name: str) -> "Method":
    """Methods load on demand, so that `--help` can list them without loading NumPy."""
    return replace(import_module(f"{__name__}.{name}").METHOD, name=name)


def method_title(name: str) -> str:
    """Of any method, without loading one of another's. That may be called as one of ours is."""
    if name in METHOD_NAMES:
        return get_method(name).title
    return f"{name} (yours)" if name.lower() in METHOD_NAMES else name
