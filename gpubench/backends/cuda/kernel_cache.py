"""CuPy makes a folder for its compiled kernels as it is imported, and fails if it cannot."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_writable() -> None:
    """With a read-only home, give CuPy a private folder that lasts as long as the process."""
    usual = os.path.expanduser("~/.cupy/kernel_cache")  # noqa: PTH111 (Path's needs a home)
    folder = Path(os.environ.get("CUPY_CACHE_DIR") or usual)
    nearest = next(filter(os.path.exists, (folder, *folder.absolute().parents)))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        os.environ["CUPY_CACHE_DIR"] = private = tempfile.mkdtemp(prefix="gpubench-kernels-")
        atexit.register(shutil.rmtree, private, ignore_errors=True)
