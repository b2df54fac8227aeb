"""Results folders -> the report that suits them. Matplotlib loads only when one is drawn."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import UndefinedError

from gpubench.errors import InputError
from gpubench.experiment.folder import REPORT, Folder
from gpubench.experiment.results import read_run
from gpubench.report.destination import is_ours

if TYPE_CHECKING:
    from gpubench.report.document import Page

# For each command, the modules that lay out one folder and several. The first has
# `page(folder: Path) -> Page`, and the second `page(folders: Sequence[Path]) -> Page`.
_LAYOUTS = {
    "sweep": ("sweep", "sweep_side_by_side"),
    "compare": ("compare", "compare_side_by_side"),
    "splits": ("splits", None),
}


def render(folders: Sequence[Path]) -> str:
    """Return one self-contained HTML page: a folder's report, or several side by side."""
    collecting = gc.isenabled()
    gc.disable()  # loading Matplotlib sets off full collections, a sixth of a report's time
    try:
        from gpubench.report.document import to_html

        return to_html(lay_out(folders))
    finally:
        if collecting:
            gc.enable()


def add_report(folder: Folder) -> None:
    """Write the report of the results saved in `folder`, unless it has an up-to-date one."""
    report = folder.path / REPORT
    if report.exists():
        if report.stat().st_mtime_ns > (folder.path / "run.json").stat().st_mtime_ns:
            return
        if is_ours(report):  # `gpubench report` may have made it, unknown to the folder
            report.unlink()
    folder.write(REPORT, render([folder.path]))


@contextmanager
def reading(folders: Sequence[Path]) -> Iterator[None]:
    """For saved files, which may have been edited: what they lack is the user's to hear of."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, UndefinedError) as error:
        raise InputError(
            f"The results in {' or '.join(map(str, folders))} are damaged or incomplete "
            f"({type(error).__name__}: {error}). Run the command that made them again."
        ) from error


def lay_out(folders: Sequence[Path]) -> "Page":
    if not folders:
        raise InputError("No results folder was given; give at least one.")
    commands = {str(read_run(folder).get("command")): folder for folder in folders}
    if len(commands) > 1:
        found = " and ".join(f"{folder} is from {command}" for command, folder in commands.items())
        raise InputError(f"Only results of one command can go side by side, but {found}.")
    ((command, folder),) = commands.items()
    if command not in _LAYOUTS:
        raise InputError(
            f"{folder} holds the results of {command!r}, which this gpubench cannot report; "
            "upgrade it."
        )
    alone, together = _LAYOUTS[command]
    if len(folders) == 1:
        return import_module(f"{__package__}.{alone}").page(folder)
    if together is None:
        raise InputError(f"Results of {command} cannot go side by side; give one folder at a time.")
    return import_module(f"{__package__}.{together}").page(folders)
