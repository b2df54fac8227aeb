"""Which reader a file needs, and one plain message for a file that it cannot read."""

import bz2
import gzip
import lzma
import warnings
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING

from gpubench.errors import InputError

if TYPE_CHECKING:
    from gpubench.data.archive import Archive
    from gpubench.data.table import Table
    from gpubench.data.text_rows import Grid

# A module of `readers`, what its files are called, and their endings. Any other file is text.
_FORMATS = {
    "numpy_files": ("a NumPy file", (".npy", ".npz")),
    "matlab": ("a MATLAB file", (".mat",)),
    "h5ad": ("an AnnData file", (".h5ad",)),
    "parquet": ("a Parquet file", (".parquet", ".pq")),
    "workbook": ("a workbook", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")),
    "weka": ("an ARFF file", (".arff",)),
    "libsvm": ("a libsvm file", (".libsvm", ".svm", ".svmlight")),
}
_TEXT_READERS = ("weka", "libsvm", "delimited")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_EXTRA_OF_LIBRARY = {"anndata": "h5ad", "pymatreader": "mat73"}

SUPPORTED = "CSV, TSV, xlsx, Parquet, npy, npz, mat, ARFF, libsvm or h5ad"


def read_file(path: Path, sheet: str | None = None) -> "Archive | Grid | Table":
    reader, kind = _choose_reader(path)
    try:
        if path.is_file() and path.stat().st_size == 0:
            raise InputError(f"{path.name} is empty (0 bytes). Give a file that holds data.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About old versions of a format; not for our users.
            module = import_module(f"gpubench.data.readers.{reader}")
            return module.read(path, sheet) if reader == "workbook" else module.read(path)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_LIBRARY.get(error.name or "")
        target = f'".[{extra}]"' if extra else "."
        raise InputError(
            f"Reading {path.name} needs {error.name}, which is not installed. "
            f"In the gpubench checkout, run: pip install {target}"
        ) from error
    except PermissionError as error:
        raise InputError(f"Cannot open {path}: permission denied. Check its owner.") from error
    except MemoryError as error:
        raise InputError(f"{path.name} does not fit in memory. Give fewer rows.") from error
    except Exception as error:  # Each library fails on a damaged file in many ways of its own.
        reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {path.name} as {kind}: {reason}. "
            "Check that it is complete and that its ending fits its format, or save it again."
        ) from error


def open_text(path: Path) -> IO[str]:
    """Open a text file, compressed or not.

    A byte that is not UTF-8 shows as an escape, so the numbers of a file in a Windows code page
    are right and its classes stay distinct.
    """
    opener = _OPENERS.get(path.suffix.lower(), open)
    return opener(path, "rt", encoding="utf-8-sig", errors="backslashreplace")  # type: ignore[operator]


def _choose_reader(path: Path) -> tuple[str, str]:
    compressed = path.suffix.lower() in _OPENERS
    ending = (path.with_suffix("") if compressed else path).suffix.lower()
    if ending in _PICKLES:
        raise InputError(
            f"{path.name} is a pickle, which is never opened, since it can run code. "
            "Save the data with numpy.savez, or as CSV or Parquet."
        )
    fitting = ((reader, kind) for reader, (kind, ends) in _FORMATS.items() if ending in ends)
    reader, kind = next(fitting, ("delimited", "a text table"))
    if compressed and reader not in _TEXT_READERS:
        raise InputError(f"{path.name} is {kind} inside a compressed file. Unpack it first.")
    return reader, kind
