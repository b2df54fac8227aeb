"""Results folders -> the report that suits them."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from gpubench.errors import InputError
from gpubench.grid.folder import Folder
from gpubench.grid.results import read_run
from gpubench.report.document import Page, to_html

REPORT = "report.html"

# For each command, the modules that lay out one folder and several. The first has
# `page(folder: Path) -> Page`, and the second `page(folders: Sequence[Path]) -> Page`.
_LAYOUTS = {
    "sweep": ("sweep", "sweep_side_by_side"),
    "compare": ("compare", "compare_side_by_side"),
    "splits": ("splits", None),
}


def render(folders: Sequence[Path]) -> str:
    """Return one self-contained HTML page: a folder's report, or several side by side."""
    return to_html(lay_out(folders))


def add_report(folder: Folder) -> None:
    """Write the report of the results just saved in `folder`, unless it has one already."""
    if not (folder.finished and (folder.path / REPORT).exists()):
        folder.write(REPORT, render([folder.path]))


def lay_out(folders: Sequence[Path]) -> Page:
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
