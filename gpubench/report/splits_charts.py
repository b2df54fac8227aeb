"""Where each half's good settings lie, and what its choice gains elsewhere."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from gpubench.analysis.splits.answer import CHOOSER_NAMES
from gpubench.analysis.splits.stability import gains
from gpubench.experiment.results import SplitsResult
from gpubench.grid.cells import Cell, Layout, by_method
from gpubench.report.axes import few_ticks, series
from gpubench.report.figures import Chart, Plot
from gpubench.report.formats import points
from gpubench.report.names import axis_name, cell_name, method_name
from gpubench.report.palette import FAINT, INK, MUTED, RULE, SEQUENTIAL, Key, category
from gpubench.report.tables import HeatMap, Interval, Intervals, Tile, shade

MOST_DRAWN = 9  # halves that still have room for a mark each in a cell
_MOST_TICKS = 12
_PLACES = {"half": "On its own half", "full": "On the full data", "unseen": "On unseen rows"}
_UNSCORED = Key("no half has a score", FAINT, "*")
_GOOD_ON_FULL = Key("good on the full data", "#d5dfeb", "swatch")


class _Grid(NamedTuple):
    """One method's gains over raw k-means, in points. NaN is a cell with no score."""

    method: str
    cells: Sequence[Cell | None]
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
        flat, columns = [cell for row in placed for cell in row], [str(d or "") for d in dimensions]
        yield _Grid(method, flat, axis_name(axes), rows, columns, own[0], own[1:])


def _half_keys(count: int) -> list[Key]:
    return [category(f"half {index + 1}", index) for index in range(count)]


def good_settings(result: SplitsResult) -> Chart:
    """The paper's figures 5 and 6, for each method."""
    grids = list(_grids(result))
    if len(result.halves) > MOST_DRAWN:
        return Chart("good-settings", [_counts(grid) for grid in grids])
    plots = [Plot(method_name(grid.method), partial(_draw_marks, grid=grid)) for grid in grids]
    keys = [*_half_keys(len(result.halves)), _GOOD_ON_FULL]
    unscored = any(np.isnan(grid.halves).all(axis=0).any() for grid in grids)
    return Chart("good-settings", plots, keys + [_UNSCORED] * unscored)


def _draw_marks(axes: Axes, grid: _Grid) -> None:
    """Each half has its own place inside a cell, so that no mark hides another."""
    height, width = grid.full.shape
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    shaded = [square + (x, y) for y, x in np.argwhere(grid.full > 0)]  # noqa: RUF005
    axes.add_collection(PolyCollection(shaded, facecolor=_GOOD_ON_FULL.colour, linewidth=0))
    axes.hlines(range(height + 1), 0, width, "white", linewidth=1.6)
    axes.vlines(range(width + 1), 0, height, "white", linewidth=1.6)
    axes.hlines(range(height + 1), 0, width, RULE, linewidth=0.6)
    axes.vlines(range(width + 1), 0, height, RULE, linewidth=0.6)

    across = math.ceil(math.sqrt(len(grid.halves)))
    down = math.ceil(len(grid.halves) / across)
    size = min(6, 120 / (across * width), 100 / (down * height))
    for index, key in enumerate(_half_keys(len(grid.halves))):
        y, x = np.nonzero(grid.halves[index] > 0)
        right, below = (index % across + 1) / (across + 1), (index // across + 1) / (down + 1)
        series(axes, x + right, y + 1 - below, key, markersize=size)
    y, x = np.nonzero(np.isnan(grid.halves).all(axis=0))
    series(axes, x + 0.5, y + 0.5, _UNSCORED, markersize=size)
    if not (grid.halves > 0).any():
        axes.text(width / 2, height / 2, "no half has a good setting", ha="center", color=MUTED)
    for axis, names in (axes.xaxis, grid.columns), (axes.yaxis, grid.rows):
        every = math.ceil(len(names) / _MOST_TICKS)
        axis.set_ticks(np.arange(len(names))[::every] + 0.5, names[::every])
    if max(map(len, grid.rows)) > 4:  # its values are too long for the margin at full size
        axes.tick_params(axis="y", labelsize=6.5, pad=1.5)
        axes.yaxis.labelpad = 0
    axes.set(xlim=(0, width), ylim=(0, height), xlabel="dimensions d")
    axes.set_ylabel("neighbours k" if grid.axis == "k" else grid.axis)
    axes.grid(False)


def _counts(grid: _Grid) -> HeatMap:
    def tile(cell: Cell | None, gained: np.ndarray, good_on_full: bool) -> Tile:
        count = np.count_nonzero(gained > 0)
        text = str(count) if np.isfinite(gained).any() else ""
        colour = shade(SEQUENTIAL, count / len(gained))
        return Tile(text, colour, cell_name(cell) if cell else "", ringed=good_on_full)

    by_cell = grid.halves.reshape(len(grid.halves), -1).T
    tiles = list(map(tile, grid.cells, by_cell, grid.full.ravel() > 0))
    width = len(grid.columns)
    rows = [tiles[start : start + width] for start in range(0, len(tiles), width)]
    return HeatMap(method_name(grid.method), grid.axis, "d", grid.rows, grid.columns, rows)


def half_against_full(result: SplitsResult) -> Chart:
    keys = _half_keys(min(len(result.halves), MOST_DRAWN))

    def draw(axes: Axes, grid: _Grid) -> None:
        for key, half in zip(keys, grid.halves, strict=False):
            series(axes, grid.full.ravel(), half.ravel(), key, alpha=0.75, markersize=3.5)
        axes.axline((0, 0), slope=1, color=FAINT, linewidth=1, linestyle="dashed", zorder=1)
        for line in axes.axhline, axes.axvline:
            line(0, color=INK, linewidth=0.6, zorder=1)
        axes.set(xlabel="gain on the full data, points", ylabel="gain on a half, points")
        few_ticks(axes.xaxis)
        few_ticks(axes.yaxis)

    plots = [
        Plot(method_name(grid.method), partial(draw, grid=grid))
        for grid in _grids(result)
        if np.isfinite(grid.full + grid.halves).any()
    ]
    return Chart("half-against-full", plots, keys)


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
        Intervals(title, "gain over raw k-means, points", rows, reach=reach)
        for title, rows in groups.items()
        if rows
    ]
    return Chart("carried-gains", panels)


def _spread(label: str, mean: float, gained: list[float]) -> Interval:
    low, high = min(gained), max(gained)
    text = points(mean) + (f" ({points(low)} to {points(high)})" if low < high else "")
    drawn = Interval(label, 100 * mean, 100 * low, 100 * high, text)
    return drawn.coloured_by_sign()
