"""Several sweeps on one page."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes

from gpubench.analysis.pick import best_by_labels
from gpubench.experiment.results import SweepResult, load
from gpubench.grid.cells import RAW, Cell, by_method
from gpubench.report import side_by_side
from gpubench.report.axes import few_ticks, log_axis, series
from gpubench.report.document import Page
from gpubench.report.figures import Chart, Plot
from gpubench.report.formats import duration
from gpubench.report.grid_charts import BASELINE
from gpubench.report.names import ACCURACY, GRAPH_SCORE, Score, method_name, stage_name
from gpubench.report.palette import Key, category
from gpubench.report.tables import Bar, Bars


class _Entry(NamedTuple):
    result: SweepResult
    key: Key


def page(folders: Sequence[Path]) -> Page:
    results = [load(folder) for folder in folders]
    shared = side_by_side.context(folders, [result.run for result in results])
    names = zip(shared["letters"], shared["devices"], strict=True)
    entries = [
        _Entry(result, category(f"{letter} ({device})", index, "solid"))
        for index, (result, (letter, device)) in enumerate(zip(results, names, strict=True))
    ]
    labelled = all(result.labels is not None for result in results)
    score = ACCURACY if labelled else GRAPH_SCORE
    rows = _cells_across(results)
    scores = ([value for value in map(score.of, row) if value is not None] for row in rows)
    context = shared | {
        "results": results,
        "bests": [best_by_labels(c for c in r.cells if c.method != RAW) for r in results],
        "score": score,
        "rows": rows,
        "gaps": sorted(max(row) - min(row) for row in scores if len(row) == len(results)),
    }
    charts = [_stage_times(entries), _best_lines(entries, score)]
    return Page("sweep_side_by_side.html", f"{len(results)} sweeps side by side", charts, context)


def _cells_across(results: Sequence[SweepResult]) -> list[list[Cell | None]]:
    """A row for each cell of any grid, with None for the runs that lack it."""
    grids = [{side_by_side.rounded(c.identity()): c for c in result.cells} for result in results]
    every = dict.fromkeys(place for grid in grids for place in grid)
    return [[grid.get(place) for grid in grids] for place in every]


def _stage_times(entries: Sequence[_Entry]) -> Chart:
    totals = [entry.result.stage_seconds() for entry in entries]
    most = max((seconds for stages in totals for seconds in stages.values()), default=0)
    panels = [
        Bars(
            key.label,
            "seconds",
            [Bar(stage_name(s), time, duration(time), key.colour) for s, time in stages.items()],
            most,
        )
        for (_, key), stages in zip(entries, totals, strict=True)
        if stages
    ]
    return Chart("stage-times", panels)


def _best_lines(entries: Sequence[_Entry], score: Score) -> Chart:
    bests: dict[str, dict[Key, dict[int, float]]] = {}
    for result, key in entries:
        for method, cells in by_method(result.cells).items():
            for cell in cells:
                if (value := score.of(cell)) is not None and cell.d:
                    line = bests.setdefault(method, {}).setdefault(key, {})
                    line[cell.d] = max(value, line.get(cell.d, value))
    raws = {key: raw for result, key in entries if (raw := score.of(result.raw)) is not None}
    every = [v for lines in bests.values() for line in lines.values() for v in line.values()]
    every += raws.values()

    def draw(axes: Axes, lines: dict[Key, dict[int, float]]) -> None:
        for behind, (key, line) in enumerate(reversed(lines.items())):
            # Runs often coincide, so each is drawn smaller than the one beneath it.
            size = 4 + 3 * (1 - behind / max(len(lines) - 1, 1))
            series(axes, list(line), list(line.values()), key, markersize=size)
        for key, raw in raws.items():
            axes.axhline(raw, color=key.colour, linestyle="dashed", linewidth=1)
        log_axis(axes.xaxis, [d for line in lines.values() for d in line], str, at_values=True)
        axes.set(xlabel="dimensions d", ylabel=score.axis, ylim=(min(every) - 2, max(every) + 2))
        few_ticks(axes.yaxis)

    plots = [Plot(method_name(name), partial(draw, lines=lines)) for name, lines in bests.items()]
    return Chart("score-lines", plots, [*(entry.key for entry in entries), BASELINE])
