"""MATLAB's .mat. Cells and fields are named like paths: X/1, data/features.

SciPy's compiled reader can crash on a damaged file, so this module also runs as a process of its
own, which does the reading and hands the arrays back.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gpubench.data.archive import Archive
from gpubench.data.options import DataOptions
from gpubench.data.sparse import is_sparse

_HDF5_VERSION = 2  # What `save -v7.3` writes.


def read(path: Path, options: DataOptions) -> Archive:
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if child.returncode:
        raise ValueError("it is damaged, and crashed the library that reads it")
    arrays = pickle.loads(child.stdout)  # Written by the last lines of this module.
    if isinstance(arrays, Exception):
        raise arrays
    return Archive(arrays, transposed=None)


def _read_here(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat
    from scipy.io.matlab import matfile_version

    with path.open("rb") as file:
        if matfile_version(file)[0] == _HDF5_VERSION:
            from pymatreader import read_mat

            variables = read_mat(path)
        else:
            variables = loadmat(file, simplify_cells=True)
    names = [name for name in variables if not name.startswith(("__", "#"))]
    return dict(pair for name in names for pair in _arrays(name, variables[name]))


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _arrays(f"{name}/{field}", inner)
    elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        # MATLAB numbers cells down the columns.
        cells = value if isinstance(value, list) else list(value.ravel(order="F"))
        if all(map(_is_one_value, cells)):
            values = [cell if np.size(cell) else None for cell in cells]
            yield name, np.array(values, dtype=object)
        else:
            for number, inner in enumerate(cells, 1):
                yield from _arrays(f"{name}/{number}", inner)
    elif is_sparse(value) or (isinstance(value, np.ndarray) and value.dtype.kind != "V"):
        yield name, value


def _is_one_value(cell: Any) -> bool:
    return np.isscalar(cell) or (isinstance(cell, np.ndarray) and cell.size == 0)


if __name__ == "__main__":
    try:
        outcome: Any = _read_here(Path(sys.argv[1]))
    except Exception as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
