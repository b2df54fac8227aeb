"""Where each half's good settings lie, and what its choice gains elsewhere."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpubench.analysis.splits.answer import CHOOSER_NAMES
from gpubench.analysis.splits.results import SplitsResult
from gpubench.analysis.splits.stability import gains
from gpubench.grid.cells import Layout, by_method
from gpubench.report.charts import Chart, Panel, ranked
from gpubench.report.formats import points
from gpubench.report.names import axis_name, cell_name, method_name
from gpubench.report.palette import FAINT, Key, category
from gpubench.report.plots import Point, axis, key_channels, level, plot
from gpubench.report.tables import Interval, Shades, Tile, heat_map, intervals

MOST_DRAWN = 9  # halves that still have room for a mark each in a cell
_PLACES = {"half": "On its own half", "full": "On the full data", "unseen": "On unseen rows"}
_SHADED = Shades(colours=("#f5f7fa", "#d5dfeb"))


class _Grid(NamedTuple):
    """One method's gains over raw k-means, in points. NaN is a cell with no score."""

    method: str
    names: list[str]  # of its cells, row by row
    axis: str  # the setting beside d
    rows: list[str]
    columns: list[str]
    full: np.ndarray  # (rows, columns)
    halves: np.ndarray  # (halves, rows, columns)


def _grids(result: SplitsResult) -> Iterator[_Grid]:
    gained = 100 * np.array([gains(cells, result.run["score"]) for cells in result.sweeps.values()])
    gained = np.column_stack([gained, np.full(len(gained), np.nan)])  # for a gap in the grid
    places = {cell.key: place for place, cell in enumerate(result.full[1:])}
    for method, cells in by_method(result.full).items():
        axes, rows, dimensions, placed = Layout.of(cells)
        own = gained[:, np.array([[places[c.key] if c else -1 for c in row] for row in placed])]
        flat = [cell_name(cell) if cell else "" for row in placed for cell in row]
        columns = [str(d or "") for d in dimensions]
        yield _Grid(method, flat, axis_name(axes), rows, columns, own[0], own[1:])


def _half_keys(count: int) -> list[Key]:
    return [category(f"half {index + 1}", index) for index in range(count)]


def good_settings(result: SplitsResult) -> Chart:
    """The paper's figures 5 and 6, for each method."""
    draw = _counts if len(result.halves) > MOST_DRAWN else _marks
    return Chart("good-settings", [draw(grid) for grid in _grids(result)])


def _marks(grid: _Grid) -> Panel:
    """Each half has its own place inside a cell, so that no mark hides another."""
    keys, across = _half_keys(len(grid.halves)), math.ceil(math.sqrt(len(grid.halves)))
    last_line = (len(keys) - 1) // across
    marks = [
        {"row": ranked(y, grid.rows[y]), "column": ranked(x, grid.columns[x])}
        | {"key": ranked(half, keys[half].label)}
        | {"right": half % across - (across - 1) / 2, "down": half // across - last_line / 2}
        for half, y, x in np.argwhere(grid.halves > 0)
    ]
    offsets = {
        "xOffset": {"expr": f"datum.right * {24 / across}"},  # in pixels, which any tile has
        "yOffset": {"expr": f"datum.down * {20 / across}"},
    }
    layer = {
        "data": {"values": marks},
        "mark": {"type": "point", "filled": True, "size": 200 / across**2, "opacity": 1} | offsets,
        "encoding": key_channels(keys),
    }

    def tile(name: str, gained: np.ndarray, good_on_full: bool) -> Tile:
        hint = f"{name}: good on {np.count_nonzero(gained > 0)} of the halves"
        return Tile("" if np.isfinite(gained).any() else "\N{EN DASH}", float(good_on_full), hint)

    panel = heat_map(*_tiled(grid, tile), _SHADED, layer)
    return panel._replace(table=_counts(grid).table)


def _counts(grid: _Grid) -> Panel:
    def tile(name: str, gained: np.ndarray, good_on_full: bool) -> Tile:
        count = np.count_nonzero(gained > 0)
        text = str(count) if np.isfinite(gained).any() else ""
        return Tile(text, count / len(gained), name, ringed=good_on_full)

    return heat_map(*_tiled(grid, tile), Shades())


def _tiled(
    grid: _Grid, tile: Callable[[str, np.ndarray, bool], Tile]
) -> tuple[str, tuple[str, str], list[str], list[str], list[list[Tile]]]:
    by_cell = grid.halves.reshape(len(grid.halves), -1).T
    tiles, width = list(map(tile, grid.names, by_cell, grid.full.ravel() > 0)), len(grid.columns)
    rows = [tiles[start : start + width] for start in range(0, len(tiles), width)]
    return method_name(grid.method), (grid.axis, "d"), grid.rows, grid.columns, rows


def half_against_full(result: SplitsResult) -> Chart:
    keys = _half_keys(min(len(result.halves), MOST_DRAWN))
    x, y = axis("gain on the full data, points"), axis("gain on a half, points")
    panels = []
    for grid in _grids(result):
        if np.isfinite(grid.full + grid.halves).any():
            series = {
                key: list(map(Point, grid.full.ravel(), half.ravel(), grid.names))
                for key, half in zip(keys, grid.halves, strict=False)
            }
            ends = [{"x": end} for end in (np.nanmin(grid.full), np.nanmax(grid.full))]
            diagonal = {
                "data": {"values": ends},
                "mark": {"type": "line", "color": FAINT, "strokeDash": [5, 3], "aria": False},
                "encoding": {name: {"field": "x", "type": "quantitative"} for name in "xy"},
            }
            panels.append(plot(method_name(grid.method), x, y, series, diagonal, level(0)))
    return Chart("half-against-full", panels)


def carried_gains(run: dict[str, Any]) -> Chart:
    """The mean and the range over the halves, on one scale."""
    groups = {}
    for outcome in run["outcomes"]:
        chosen = [choice for choice in run["choices"] if choice["by"] == outcome["by"]]
        groups[f"Chosen {CHOOSER_NAMES[outcome['by']]}"] = [
            _spread(label, outcome[place]["gain"], [c[place]["gain"] for c in chosen if c[place]])
            for place, label in _PLACES.items()
            if outcome[place]["gain"] is not None
        ]
    reach = [end for rows in groups.values() for row in rows for end in (row.low, row.high)]
    panels = [
        intervals(title, "gain over raw k-means, points", rows, reach)
        for title, rows in groups.items()
        if rows
    ]
    return Chart("carried-gains", panels)


def _spread(label: str, mean: float, gained: list[float]) -> Interval:
    low, high = min(gained), max(gained)
    text = points(mean) + (f" ({points(low)} to {points(high)})" if low < high else "")
    return Interval(label, 100 * mean, 100 * low, 100 * high, text)
