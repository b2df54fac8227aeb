"""A study's critical-difference diagrams, its gains on each set, and accuracy against time."""

from collections.abc import Iterator
from typing import Any

from gpubench.analysis.pick import BY_LABELS, BY_PICK
from gpubench.grid.cells import RAW
from gpubench.report.charts import Chart, Panel, Spec
from gpubench.report.formats import duration, fixed, percent, points, shortened
from gpubench.report.names import method_key, method_name
from gpubench.report.palette import BLUE, DIVERGING, INK, MUTED, Key
from gpubench.report.plots import Point, axis, level, log_axis, plot
from gpubench.report.tables import Shades, Tile, heat_map

HEADINGS = {BY_PICK: "Picked without labels", BY_LABELS: "Chosen by labels"}
_GAINS = Shades((-20, 0, 20), DIVERGING, "gain over raw k-means, points")
_BAR_STEP, _NAME_STEP = 8, 19  # pixels


def charts(run: dict[str, Any]) -> Iterator[Chart]:
    """A diagram is a file of its own, since a paper may want only one."""
    rankings = {HEADINGS[by]: ranking for by, ranking in run["rankings"].items()}
    for by, ranking in run["rankings"].items():
        yield Chart(f"critical-difference-{by}", [_critical_difference(HEADINGS[by], ranking)])
    names = [one["name"] for one in run["sets"]]
    yield Chart("gains", [_gains(*ranking, names) for ranking in rankings.items()])
    yield Chart("accuracy-against-time", [_times(*one, run["methods"]) for one in rankings.items()])


def _critical_difference(title: str, ranking: dict[str, Any]) -> Panel:
    """The better half of the methods is named on the left, and the worse half on the right."""
    ranks = {row["method"]: row["mean_rank"] for row in ranking["methods"]}
    count, stretches = len(ranks), ranking["alike"]
    if not ranking["pairs"]:  # with no test, no two are told apart
        stretches = [list(ranks)]
    bars = [
        {"x": ranks[alike[0]], "end": ranks[alike[-1]], "y": _BAR_STEP * (place + 1.5)}
        for place, alike in enumerate(stretches)
    ]
    names = [
        {
            "x": rank,
            "end": 1 if (left := 2 * place < count) else count,
            "y": _BAR_STEP * len(bars) + _NAME_STEP * (1.3 + min(place, count - 1 - place)),
            "left": left,
            "text": f"{shortened(method_name(method), 28)} ({fixed(rank, 2)})",
            "colour": BLUE if method == RAW else INK,
        }
        for place, (method, rank) in enumerate(ranks.items())
    ]
    height = max(name["y"] for name in names) + 8
    ticks = {"orient": "top", "grid": False, "ticks": True, "format": "d", "labelFlush": False}
    ticks |= {"tickCount": count, "tickMinStep": 1}
    x: Spec = {"field": "x", "type": "quantitative", "title": "mean rank; 1 is the best"}
    x |= {"scale": {"domain": [1, count], "nice": False}, "axis": ticks}
    y: Spec = {"field": "y", "type": "quantitative", "axis": None}
    y |= {"scale": {"domain": [height, 0], "nice": False}}
    line, to_end = {"type": "rule", "color": MUTED, "aria": False}, {"x2": {"field": "end"}}
    side = {"align": {"expr": "datum.left ? 'right' : 'left'"}}
    side |= {"dx": {"expr": "datum.left ? -5 : 5"}}
    layers = [
        {"mark": line, "encoding": {"y2": {"datum": 0}}},
        {"mark": line, "encoding": to_end},
        {
            "mark": {"type": "text", **side},
            "encoding": {"x": x | {"field": "end"}, "color": {"field": "colour", "scale": None}}
            | {channel: {"field": "text"} for channel in ("text", "description")},
        },
        {
            "data": {"values": bars},
            "mark": line | {"color": INK, "strokeWidth": 4, "strokeCap": "round"},
            "encoding": to_end,
        },
    ]
    spec = {"data": {"values": names}, "encoding": {"x": x, "y": y}, "layer": layers}
    return Panel(title, spec | {"width": 460, "height": height}, least_width=480)


def _gains(title: str, ranking: dict[str, Any], names: list[str]) -> Panel:
    by_set = ranking["by_set"]

    def tile(method: str, place: int) -> Tile:
        (mean, spread), (raw, _) = by_set[method][place], by_set[RAW][place]
        about = f"{method_name(method)} on {names[place]}"
        if mean is None:
            return Tile("\N{EN DASH}", None, f"{about}: no result")
        gain, best = (
            None if raw is None else mean - raw,
            max(m[place][0] or 0 for m in by_set.values()),
        )
        hint = f"{about}: {percent(mean)}%" + ("" if spread is None else f" ± {percent(spread)}")
        shade = None if gain is None else 100 * gain
        return Tile(percent(mean), shade, f"{hint}, gain {points(gain)}", strong=mean == best)

    tiles = [[tile(method, place) for method in by_set] for place in range(len(names))]
    panel = heat_map(title, ("", ""), names, list(map(method_name, by_set)), tiles, _GAINS)
    panel.spec["encoding"]["x"]["axis"] |= {"labelAngle": -45, "orient": "top"}
    return panel


def _times(title: str, ranking: dict[str, Any], methods: list[str]) -> Panel:
    series, raw = {}, None
    for row in ranking["methods"]:
        if row["mean_accuracy"] is None or not (seconds := row["grid_seconds"]):
            continue
        accuracy, spread = 100 * row["mean_accuracy"], 100 * (row["sd_accuracy"] or 0)
        hint = f"{method_name(row['method'])}: {fixed(accuracy, 1)}% in {duration(seconds)}"
        point = Point(seconds, accuracy, hint, accuracy - spread, accuracy + spread)
        if row["method"] == RAW:
            series[Key(method_name(RAW))], raw = [point], accuracy
        else:
            series[method_key(row["method"], methods)] = [point]
    x, y = log_axis("seconds for its grid on one set"), axis("mean accuracy, %")
    return plot(title, x, y, series, level(raw), width=380, height=260)
