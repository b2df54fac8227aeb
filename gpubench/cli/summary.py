"""What ends a sweep: the answer, and then the scores, the grid and the times."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpubench.cli.answer import print_answer, say
from gpubench.cli.scores import print_scores
from gpubench.cli.text import plain
from gpubench.data.phrases import counted
from gpubench.experiment.results import SweepResult
from gpubench.grid.cells import Cell, Layout, by_method
from gpubench.methods import method_title

_COLUMN_WIDTH, _HEADING_WIDTH = 6, 10


def print_summary(result: SweepResult, console: Console) -> None:
    print_answer(result, console)
    console.print()
    console.print("The scores and times behind this answer", style="bold underline")
    print_scores(result, console)
    score = "graph_score" if result.labels is None else "accuracy"
    for cells in by_method(result.grid).values():
        _print_grid(cells, score, getattr(result.raw, score), console)
    console.print()
    # At another number of clusters, only a failure needs saying.
    count = result.raw.clusters
    _print_notes([c for c in result.cells if c.clusters == count or c.status == "failed"], console)
    _print_times(result, console)


def _print_grid(
    cells: Sequence[Cell], score: str, baseline: float | None, console: Console
) -> None:
    title = plain(method_title(cells[0].method))
    against = "" if baseline is None else f"; * beats raw k-means, {100 * baseline:.1f}"
    unit = "accuracy, %" if score == "accuracy" else "graph score x 100"
    console.print()
    landmarks = "landmarks" not in cells[0].params and max(cell.landmarks or 0 for cell in cells)
    title = f"{title}, {landmarks:,} landmarks" if landmarks else title
    console.print(Text.assemble((title, "bold"), f": {unit}{against}"))

    best = max((getattr(cell, score) for cell in cells if cell.status == "ok"), default=None)

    def shown(cell: Cell | None) -> Text:
        if cell is None:
            return Text()
        if cell.status != "ok":
            return Text("- ", "dim") if cell.status == "skipped" else Text("fail ", "red")
        value = getattr(cell, score)
        ahead = baseline is not None and value > baseline
        style = ("green " if ahead else "") + ("bold underline" if value == best else "")
        return Text.assemble((f"{100 * value:.1f}", style), "*" if ahead else " ")

    layout = Layout.of(cells)
    corner = plain(f"{', '.join(layout.axes)} \\ d") if layout.axes else "d"
    heading_width = max(_HEADING_WIDTH, 1 + max(map(len, [corner, *layout.rows])))
    per_table = max(1, (console.width - heading_width) // (_COLUMN_WIDTH + 1))
    for start in range(0, len(layout.dimensions), per_table):
        part = slice(start, start + per_table)
        table = Table(box=None, padding=(0, 0, 0, 1))
        for heading in (corner, *(f"{d or '-'} " for d in layout.dimensions[part])):
            table.add_column(heading, justify="right", no_wrap=True)
        for heading, row in zip(layout.rows, layout.cells, strict=True):
            table.add_row(plain(heading), *map(shown, row[part]))
        console.print(table)


def _print_notes(cells: Sequence[Cell], console: Console) -> None:
    noted = Counter((cell.method, cell.status, cell.note) for cell in cells if cell.note)
    # Failures first, and each in full; cells.csv has the rest.
    failures = [entry for entry in noted.items() if entry[0][1] == "failed"]
    others = [entry for entry in noted.items() if entry[0][1] != "failed"]
    for (method, status, note), count in failures + others[:4]:
        what = counted(count, f"{method} setting")
        line = what + (f": {note}" if status == "ok" else f" {status}: {note}")
        say(console, plain(line), "red" if status == "failed" else None)
    if others[4:]:
        console.print(
            f"{sum(count for _, count in others[4:])} more settings have a note in cells.csv."
        )
    apart = [(cell.k, cell.components) for cell in cells if cell.k and (cell.components or 1) > 1]
    if apart:
        (first_k, most), (last_k, fewest) = min(apart), max(apart)
        rest = f" and {fewest} at k={last_k}" if last_k > first_k else ""
        remedy = "; Isomap joins them" if any(cell.geodesics for cell in cells) else ""
        say(console, f"The neighbour graph has {most} components at k={first_k}{rest}{remedy}.")


def _print_times(result: SweepResult, console: Console) -> None:
    stages = result.stage_seconds()
    table = Table(box=None, padding=(0, 1, 0, 0))
    for stage in stages:
        table.add_column(stage, justify="right")
    table.add_row(*(f"{seconds:.3f}" for seconds in stages.values()))
    algorithms = sorted({cell.geodesics for cell in result.cells if cell.geodesics})
    by = f"; geodesics by {' and '.join(algorithms)}" if algorithms else ""
    analysis = sum(result.run["conclusion_seconds"].values())
    say(
        console,
        f"Computed in {result.run['seconds']:.2f} s, plus {result.run['compile_seconds']:.2f} s "
        f"to compile or load kernels and {analysis:.2f} s for the analysis{by}. Seconds per stage:",
    )
    console.print(table)
