"""Vega and Vega-Lite as one script, which vl-convert takes 2 s to put together."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import vl_convert

from gpubench.backends.choice import cache_folder
from gpubench.experiment.folder import write_atomically

_END = "\n// Vega, Vega-Lite and Vega-Embed: UW Interactive Data Lab, BSD 3-Clause licence.\n"


@cache
def charting_script() -> str:
    """It is kept where Numba keeps compiled kernels, so an installation makes it only once."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    folders = [Path(chosen)] if chosen else [Path(__file__).with_name("__pycache__")]
    with suppress(RuntimeError):  # this user has no home folder
        folders.append(cache_folder())
    version = vl_convert.__version__  # type: ignore[attr-defined]
    files = [folder / f"vega-{version}.js" for folder in folders]
    for file in files:
        with suppress(OSError, ValueError):
            if (script := file.read_text("utf-8")).endswith(_END):  # or else it was cut short
                return script
    script = vl_convert.javascript_bundle() + _END  # type: ignore[call-arg]
    for file in files:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, script)
            break
    return script
