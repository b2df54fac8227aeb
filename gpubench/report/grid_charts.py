"""A sweep's scores and times over its grid."""

import math
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from gpubench.grid.cells import Cell
from gpubench.grid.plan import RAW
from gpubench.grid.results import SweepResult
from gpubench.report.axes import few_ticks, log_axis, series, style
from gpubench.report.figures import Chart, Plot
from gpubench.report.formats import MINUS, duration, fixed
from gpubench.report.names import (
    GAMMA,
    GRAPH_SCORE,
    Score,
    cell_name,
    method_key,
    method_name,
    setting,
    stage_name,
)
from gpubench.report.palette import DIVERGING, INK, Key, step
from gpubench.report.tables import Bar, Bars, HeatMap, Tile, shade

YARDSTICK = Key("raw k-means", INK, "", "dashed")
PICK = Key("the pick, chosen without labels", INK, "ring")
_MOST_KEYS, _MOST_MARKERS = 10, 16
_LEAST_REACH = 10  # points; a smaller scale would paint seed-to-seed noise in strong colours


def by_method(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    grouped: dict[str, list[Cell]] = {}
    for cell in cells:
        if cell.method != RAW:
            grouped.setdefault(cell.method, []).append(cell)
    return grouped


def score_lines(result: SweepResult, score: Score) -> Chart:
    """The paper's figures 1 to 3, on one scale."""
    scored = [value for value in map(score.of, result.cells) if value is not None]
    plots = [
        _lines(cells, result, score, scored)
        for cells in by_method(result.cells).values()
        if any(score.of(cell) is not None for cell in cells)
    ]
    return Chart("score-lines", plots, [YARDSTICK] + [PICK] * (result.pick is not result.raw))


def _lines(cells: list[Cell], result: SweepResult, score: Score, scored: list[float]) -> Plot:
    varied = _varied(cells)
    # With one d there is no line along d, so the other setting takes the axis.
    along, across = (varied, "d") if varied and len({c.d for c in cells}) == 1 else ("d", varied)
    lines: dict[str, list[Cell]] = {}
    for cell in cells:
        label = setting(across, getattr(cell, across)) if across else method_name(cell.method)
        lines.setdefault(label, []).append(cell)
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

    legend = keys[:: math.ceil(len(keys) / _MOST_KEYS)] if across else []
    return Plot(method_name(cells[0].method), draw, legend)


def heat_maps(result: SweepResult, score: Score) -> Chart:
    values = [value for value in map(score.of, result.cells) if value is not None] or [0.0]
    raw, pick = score.of(result.raw), result.pick
    middle = sum(values) / len(values) if raw is None else raw
    # The scale is even about the yardstick. It spans every gain; large losses saturate it.
    loss = min(middle - min(values), 2 * _LEAST_REACH)
    reach = max(_LEAST_REACH, 5 * math.ceil(max(max(values) - middle, loss) / 5))

    def tile(cell: Cell, best: float | None) -> Tile:
        value = score.of(cell)
        if value is None:
            text = "fail" if cell.status == "failed" else "skip"
            return Tile(text, hint=f"{cell_name(cell)} {cell.status}: {cell.note}")
        colour = shade(DIVERGING, 0.5 + (value - middle) / (2 * reach))
        return Tile(fixed(value, 1), colour, cell_name(cell), value == best, cell is pick)

    maps = []
    for method, cells in by_method(result.cells).items():
        best = max((v for v in map(score.of, cells) if v is not None), default=None)
        varied = _varied(cells)
        rows: dict[float, list[Tile]] = {}
        for cell in cells:
            rows.setdefault(cell.k or cell.gamma or 0, []).append(tile(cell, best))
        names = [f"{row:.3g}" if varied == "gamma" else str(row or "") for row in rows]
        columns = [str(d) for d in dict.fromkeys(cell.d for cell in cells)]
        axis = GAMMA if varied == "gamma" else varied
        maps.append(HeatMap(method_name(method), axis, "d", names, columns, list(rows.values())))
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
            points(cells, method_key(method), alpha=0.75, markersize=4.5)
        points([result.raw], raw_key, markersize=12)
        points([result.pick] if result.pick else [], PICK)
        _score_axis(axes, result, score)
        if timed:
            times = [cell.seconds_unshared or 0 for cell in result.cells if cell.status == "ok"]
            log_axis(axes.xaxis, times)
        else:
            few_ticks(axes.xaxis)
        axes.set_xlabel("seconds for the cell and all it needs" if timed else GRAPH_SCORE.axis)

    titles = {True: f"{score.name.capitalize()} against time"}
    if score is not GRAPH_SCORE:
        titles[False] = "Accuracy against the label-free score"
    plots = [
        Plot(title, partial(draw, timed=timed), size=(5.4, 3.3)) for timed, title in titles.items()
    ]
    return Chart("trade-offs", plots if methods else [], [*map(method_key, methods), raw_key, PICK])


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
                Bar(stage_name(stage), seconds, duration(seconds), method_key(method).colour)
                for stage, seconds in group.items()
                if seconds
            ],
            most,
        )
        for method, group in groups.items()
        if any(group.values())
    ]
    return Chart("stage-times", panels)


def _varied(cells: Sequence[Cell]) -> str:
    return "k" if cells[0].k else "gamma" if cells[0].gamma else ""


def _score_axis(axes: Axes, result: SweepResult, score: Score) -> None:
    raw = score.of(result.raw)
    if raw is not None:
        axes.axhline(raw, linewidth=1, **style(YARDSTICK))
    axes.set_ylabel(score.axis)
    few_ticks(axes.yaxis)
