"""A sweep's scores and times over its grid."""

import math
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from gpubench.experiment.results import SweepResult
from gpubench.grid.cells import Cell, Layout, by_method
from gpubench.report.axes import few_ticks, log_axis, series, style
from gpubench.report.figures import Chart, Plot
from gpubench.report.formats import MINUS, duration, fixed
from gpubench.report.names import (
    GAMMA,
    GRAPH_SCORE,
    Score,
    axis_name,
    cell_name,
    method_key,
    method_name,
    spelled_out,
    stage_name,
)
from gpubench.report.palette import DIVERGING, INK, Key, step
from gpubench.report.tables import Bar, Bars, HeatMap, Tile, shade

BASELINE = Key("raw k-means", INK, "", "dashed")
PICK = Key("the pick, chosen without labels", INK, "ring")
_MOST_KEYS, _MOST_MARKERS = 10, 16
_LEAST_REACH = 10  # points; a smaller scale would paint seed-to-seed noise in strong colours


def score_lines(result: SweepResult, score: Score) -> Chart:
    """The paper's figures 1 to 3, on one scale."""
    scored = [value for value in map(score.of, result.cells) if value is not None]
    plots = [
        _lines(cells, result, score, scored)
        for cells in by_method(result.cells).values()
        if any(score.of(cell) is not None for cell in cells)
    ]
    return Chart("score-lines", plots, [BASELINE] + [PICK] * (result.pick is not result.raw))


def _lines(cells: list[Cell], result: SweepResult, score: Score, scored: list[float]) -> Plot:
    # With one d there is no line along d, so k or gamma takes the axis.
    others = [name for name in ("k", "gamma") if all(getattr(cell, name) for cell in cells)]
    along = others[0] if others and len({cell.d for cell in cells}) == 1 else "d"
    cells = [cell for cell in cells if cell.d]
    lines: dict[str, list[Cell]] = {}
    for cell in cells:
        across = {name: v for name, v in (cell.setting | {"d": cell.d}).items() if name != along}
        lines.setdefault(spelled_out(across), []).append(cell)
    keys = [step(label, index, len(lines)) for index, label in enumerate(lines)]
    places = sorted({getattr(cell, along) for cell in cells})
    if len(keys) > _MOST_KEYS or len(places) > _MOST_MARKERS:
        keys = [key._replace(marker="") for key in keys]

    def draw(axes: Axes) -> None:
        for key, line in zip(keys, lines.values(), strict=True):
            series(axes, [getattr(c, along) for c in line], [score.of(c) for c in line], key)
        if result.pick in cells:
            series(axes, [getattr(result.pick, along)], [score.of(result.pick)], PICK)
        log_axis(axes.xaxis, places, "{:.3g}".format if along == "gamma" else str, at_values=True)
        axes.set_xlabel({"d": "dimensions d", "k": "neighbours k", "gamma": GAMMA}[along])
        _score_axis(axes, result, score)
        pad = max(0.06 * (max(scored) - min(scored)), 1)
        axes.set_ylim(min(scored) - pad, max(scored) + pad)

    legend = keys[:: math.ceil(len(keys) / _MOST_KEYS)] if any(lines) else []
    return Plot(method_name(cells[0].method), draw, legend)


def heat_maps(result: SweepResult, score: Score) -> Chart:
    values = [value for value in map(score.of, result.cells) if value is not None] or [0.0]
    raw, pick = score.of(result.raw), result.pick
    middle = sum(values) / len(values) if raw is None else raw
    # The scale is even about the baseline. It spans every gain; large losses saturate it.
    loss = min(middle - min(values), 2 * _LEAST_REACH)
    reach = max(_LEAST_REACH, 5 * math.ceil(max(max(values) - middle, loss) / 5))

    def tile(cell: Cell | None, best: float | None) -> Tile:
        if cell is None:
            return Tile("")
        value = score.of(cell)
        if value is None:
            text = "fail" if cell.status == "failed" else "skip"
            return Tile(text, hint=f"{cell_name(cell)} {cell.status}: {cell.note}")
        colour = shade(DIVERGING, 0.5 + (value - middle) / (2 * reach))
        return Tile(fixed(value, 1), colour, cell_name(cell), value == best, cell is pick)

    maps = []
    for method, cells in by_method(result.cells).items():
        best = max((v for v in map(score.of, cells) if v is not None), default=None)
        axes, rows, dimensions, placed = Layout.of(cells)
        tiles = [[tile(cell, best) for cell in row] for row in placed]
        columns = [str(d or "") for d in dimensions]
        maps.append(HeatMap(method_name(method), axis_name(axes), "d", rows, columns, tiles))
    centre = f"{'the mean' if raw is None else 'raw k-means'}, {fixed(middle, 1)}"
    scale = {f"{MINUS}{reach} points or worse": 0, centre: 0.5, f"+{reach} points": 1}
    keys = [Key(label, shade(DIVERGING, at), "swatch") for label, at in scale.items()]
    return Chart("heat-maps", maps, keys)


def trade_offs(result: SweepResult, score: Score) -> Chart:
    """Every cell as a point: against its cost and, with labels, against the label-free score."""
    methods = by_method([cell for cell in result.cells if score.of(cell) is not None])
    raw_key = Key("raw k-means", INK, "*", "dashed")

    def draw(axes: Axes, timed: bool) -> None:
        def points(cells: Sequence[Cell], key: Key, **options: float) -> None:
            x = [cell.seconds_unshared if timed else GRAPH_SCORE.of(cell) for cell in cells]
            series(axes, x, [score.of(cell) for cell in cells], key, **options)

        for method, cells in methods.items():
            points(cells, method_key(method, methods), alpha=0.75, markersize=4.5)
        points([result.raw], raw_key, markersize=12)
        points([result.pick] if result.pick else [], PICK)
        _score_axis(axes, result, score)
        if timed:
            times = [cell.seconds_unshared or 0 for cell in result.cells if cell.status == "ok"]
            log_axis(axes.xaxis, times)
        else:
            few_ticks(axes.xaxis)
        axes.set_xlabel("seconds to embed and cluster" if timed else GRAPH_SCORE.axis)

    titles = {True: f"{score.name.capitalize()} against time"}
    if score is not GRAPH_SCORE:
        titles[False] = "Accuracy against the label-free score"
    plots = [
        Plot(title, partial(draw, timed=timed), size=(5.4, 3.3)) for timed, title in titles.items()
    ]
    return Chart(
        "trade-offs",
        plots if methods else [],
        [*(method_key(one, methods) for one in methods), raw_key, PICK],
    )


def stage_times(result: SweepResult) -> Chart:
    stages = result.stage_seconds()
    groups = {
        method: {s: sum(cell.stage_seconds.get(s, 0.0) for cell in cells) for s in stages}
        for method, cells in by_method(result.cells).items()
    }
    most = max((seconds for group in groups.values() for seconds in group.values()), default=0)
    panels = [
        Bars(
            f"{method_name(method)}: {duration(sum(group.values()))}",
            "seconds",
            [
                Bar(
                    stage_name(stage), seconds, duration(seconds), method_key(method, groups).colour
                )
                for stage, seconds in group.items()
                if seconds
            ],
            most,
        )
        for method, group in groups.items()
        if any(group.values())
    ]
    return Chart("stage-times", panels)


def _score_axis(axes: Axes, result: SweepResult, score: Score) -> None:
    raw = score.of(result.raw)
    if raw is not None:
        axes.axhline(raw, linewidth=1, **style(BASELINE))
    axes.set_ylabel(score.axis)
    few_ticks(axes.yaxis)
