"""The one door to the kernels.

CuPy passes arguments unchecked: a Python int arrives as 64 bits and strides are ignored, which
corrupts results silently. So every launch is checked against the catalog here.
"""

import operator
from typing import Any

import numpy as np

from gpubench.backends.base import Array
from gpubench.backends.cuda import catalog

_DTYPES = {"int": "int32", "float": "float32", "double": "float64"}


def blocks_for(count: int, per_block: int = catalog.THREADS) -> int:
    return -(-count // per_block)


def require_shape(array: Array, *shape: int) -> None:
    if array.shape != shape:
        raise ValueError(f"expected an array of shape {shape}, got {array.shape}")


class Launcher:
    def __init__(self, cupy: Any, tuning: catalog.Tuning) -> None:
        self.xp, self.tuning = cupy, tuning
        self._modules: dict[str, Any] = {}

    def __call__(
        self, name: str, grid: tuple[int, ...], *arguments: Any, shared_bytes: int = 0
    ) -> None:
        """Launch a kernel; its first `T*` argument picks the template instance."""
        kernel = catalog.KERNELS[name]
        typed = list(zip(kernel.parameters.split(), arguments, strict=True))
        dtype = next((str(value.dtype) for kind, value in typed if kind == "T*"), "float64")
        if dtype not in catalog.C_TYPES:
            raise TypeError(f"{name} works on float32 or float64, not {dtype}")
        if min(grid) < 1:
            raise ValueError(f"{name} was given nothing to do: grid {grid}")
        checked = tuple(
            self._checked(f"argument {position} of {name}", kind, dtype, value)
            for position, (kind, value) in enumerate(typed)
        )
        function = self._module(kernel.file).get_function(kernel.instance(dtype, self.tuning))
        function(grid, (catalog.THREADS,), checked, shared_mem=shared_bytes)

    def compile(self) -> None:
        for file in catalog.FILES:
            self._module(file).compile()

    def _module(self, file: str) -> Any:
        if file not in self._modules:
            self._modules[file] = self.xp.RawModule(
                code=catalog.source(file),
                options=catalog.OPTIONS,
                name_expressions=catalog.instances(file, self.tuning),
            )
        return self._modules[file]

    def _checked(self, what: str, kind: str, template_dtype: str, value: Any) -> Any:
        dtype = np.dtype(_DTYPES.get(kind.rstrip("*"), template_dtype))
        if not kind.endswith("*"):
            return dtype.type(operator.index(value) if kind == "int" else value)
        if not isinstance(value, self.xp.ndarray):
            raise TypeError(f"{what} must be a device array, not {type(value).__name__}")
        if value.dtype != dtype:
            raise TypeError(f"{what} must be {dtype}, not {value.dtype}")
        if not value.flags.c_contiguous:
            raise TypeError(f"{what} must be C-contiguous")
        return value
