"""Every CUDA kernel: its file, its source and the types of its arguments."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

OPTIONS = ("--std=c++17",)
THREADS = 256  # as in common.cuh
C_TYPES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class Kernel:
    """`parameters` are C types, with `T` for the template's own: float or double."""

    file: str
    name: str
    parameters: str

    def instance(self, dtype: str) -> str:
        return f"{self.name}<{C_TYPES[dtype]}>" if "T" in self.parameters else self.name


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("distances.cu", "squared_distances", "T* T* int int int T*"),
        Kernel("distances.cu", "listed_distances", "double* double* int* int int int double*"),
        Kernel("select.cu", "select_smallest", "T* int int int* int*"),
        Kernel("graph.cu", "edge_matrix", "int* int* T* int T*"),
        Kernel("floyd_warshall.cu", "floyd_warshall_pivot", "T* int int T*"),
        Kernel("floyd_warshall.cu", "floyd_warshall_panel", "T* T* int int T*"),
        Kernel("floyd_warshall.cu", "floyd_warshall_update", "T* int T*"),
        Kernel("floyd_warshall.cu", "mirror_upper", "int T*"),
        Kernel("dijkstra.cu", "dijkstra", "int* int* T* int T int T*"),
        Kernel("sparse.cu", "sparse_product", "int* int* double* double* int int double*"),
        Kernel("sparse.cu", "sparse_gram", "int* int* double* int* int* double* int double*"),
        Kernel("kmeans.cu", "kmeans_seed", "T* int* int* double* int int int int int T* T* T*"),
        Kernel(
            "kmeans.cu",
            "kmeans_lloyd",
            "T* int* int* int int int int int T* double* int* int* int* double* int*",
        ),
    )
}
FILES = tuple(dict.fromkeys(kernel.file for kernel in KERNELS.values()))


def instances(file: str) -> list[str]:
    """Return the name expression of everything that is compiled from `file`."""
    kernels = [kernel for kernel in KERNELS.values() if kernel.file == file]
    return sorted({kernel.instance(dtype) for kernel in kernels for dtype in C_TYPES})


def kernel_folder() -> Path:
    """A wheel carries the kernels inside the package; a checkout has them beside it."""
    package = Path(__file__).resolve().parents[2]
    return package / "kernels" if (package / "kernels").is_dir() else package.parent / "kernels"


def source(file: str) -> str:
    """Return the file with its headers pasted in, so that CuPy's cache sees a header change."""
    lines = [f'#line 1 "{file}"']
    text = (kernel_folder() / file).read_text(encoding="utf-8")
    for number, line in enumerate(text.splitlines(), start=1):
        header = re.fullmatch(r'#include "(.+)"', line)
        lines += [source(header[1]), f'#line {number + 1} "{file}"'] if header else [line]
    return "\n".join(lines) + "\n"


def source_digest() -> str:
    return hashlib.sha256("".join(map(source, FILES)).encode()).hexdigest()
