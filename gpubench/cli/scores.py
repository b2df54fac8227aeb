"""The scores behind a sweep's answer, and the line that rebuilds it."""

from collections.abc import Callable
from typing import Any

from rich.console import Console

from gpubench.analysis.pick import best_by_labels
from gpubench.cli.answer import figure_table, say
from gpubench.cli.text import plain
from gpubench.experiment.results import SweepResult
from gpubench.grid.cells import Cell
from gpubench.scores.quality import Quality

_SCORES = {"accuracy": "accuracy", "ari": "ARI", "graph_score": "graph score"}
_QUALITY = {name: name.replace("_", " ") for name in Quality._fields}


def print_scores(result: SweepResult, console: Console) -> None:
    if result.pick:
        _print_cells(result, console)
        _print_rebuild(result, console)
    if result.run["gains"]:
        _print_gains(result.run, console)


def _print_cells(result: SweepResult, console: Console) -> None:
    roles = {"raw": result.raw, "pick": result.pick, "best": best_by_labels(result.grid)}
    if result.pick is result.raw and result.run["embedding"]:
        roles["next"] = result.cell(**result.run["embedding"])
    cells = {role: cell for role, cell in roles.items() if cell}
    best = "; the best uses them, and includes luck" if roles["best"] else ""
    _print_table(
        cells, _SCORES, f"Scores x 100, higher is better. The pick uses no labels{best}:", console
    )
    faithful = "How faithful the embeddings are, x 100. Residual variance is better when lower:"
    _print_table(cells, _QUALITY, faithful, console)
    added = {name: name for name in result.raw.scores}
    _print_table(cells, added, "The scores that you added:", console, "{:.4g}".format)


def _print_table(
    cells: dict[str, Cell],
    columns: dict[str, str],
    caption: str,
    console: Console,
    shown: Callable[[float], str] = lambda value: f"{100 * value:.1f}",
) -> None:
    names = [n for n in columns if any(getattr(cell, n) is not None for cell in cells.values())]
    table = figure_table(["", "setting"], [plain(columns[name]) for name in names])
    for role, cell in cells.items():
        values = [getattr(cell, name) for name in names]
        if any(value is not None for value in values):
            figures = ("-" if value is None else shown(value) for value in values)
            table.add_row(
                role, plain(str(cell)), *figures, style="bold" if role == "pick" else None
            )
    if names:
        console.print()
        say(console, caption)
        console.print(table)


def _print_rebuild(result: SweepResult, console: Console) -> None:
    if result.pick is result.raw:
        saved = " The saved embedding is the next setting's." if result.run["embedding"] else ""
        say(console, f"The pick is the raw data: no embedding has a higher graph score.{saved}")
    say(console, "To rebuild result.clusters and result.embedding from your features X:")
    # Every break falls inside the brackets, so the line can still be pasted.
    start, keywords = result.run["rebuild"].split("(", 1)
    lines = [f"{start}("]
    for word in plain(keywords).split():
        if len(lines[-1]) + len(word) > console.width:
            lines.append("    ")
        lines[-1] += f"{word} "
    console.print("\n".join(line.rstrip() for line in lines), style="cyan")


def _print_gains(run: dict[str, Any], console: Console) -> None:
    table = figure_table(["", "setting"], ["accuracy", "ARI"])
    table.add_column("")
    for entry in run["gains"]:
        cell = Cell.named(entry)
        if entry["role"] != "verdict" and cell.d:
            gains = (entry[score] for score in ("accuracy", "ari"))
            figures = (
                f"{100 * g['gain']:+.1f} ± {100 * (g['high'] - g['gain']):.1f}" for g in gains
            )
            role = "pick" if entry["role"] == "pick" else ""
            table.add_row(role, plain(str(cell)), *figures, entry["verdict"])
    console.print()
    say(
        console,
        f"Points gained over raw on {run['fresh_seeds']} fresh seeds, with 95% intervals. Each "
        "method's best is chosen on half of the rows and measured on the other half:",
    )
    console.print(table)
