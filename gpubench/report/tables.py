"""Panels that a page shows as HTML tables, which are quick to build and easy to read and copy.

Matplotlib draws them only for figure files.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import Colormap, to_hex, to_rgb
from matplotlib.patches import Rectangle

from gpubench.report.axes import log_axis
from gpubench.report.formats import legible
from gpubench.report.palette import INK, MUTED, WARM, Key, category


class Tile(NamedTuple):
    text: str
    colour: str = "#ffffff"
    hint: str = ""  # shown under the pointer
    strong: bool = False
    ringed: bool = False


def shade(colours: Colormap, position: float) -> str:
    """The colour at `position`, from 0 to 1."""
    return to_hex(colours(float(position)))


@dataclass(frozen=True)
class HeatMap:
    kind: ClassVar[str] = "heat_map"
    title: str
    row_axis: str
    column_axis: str
    rows: Sequence[str]
    columns: Sequence[str]
    tiles: Sequence[Sequence[Tile]]
    keys: Sequence[Key] = ()

    @property
    def size(self) -> tuple[float, float]:
        return 1.2 + 0.42 * len(self.columns), 1.0 + 0.26 * len(self.rows)

    def draw(self, axes: Axes) -> None:
        colours = [[to_rgb(tile.colour) for tile in row] for row in self.tiles]
        axes.pcolormesh(colours, edgecolors="white", linewidth=0.5)
        for y, row in enumerate(self.tiles):
            for x, tile in enumerate(row):
                weight = "bold" if tile.strong else "normal"
                centre = (x + 0.5, y + 0.5)
                axes.text(*centre, tile.text, ha="center", va="center", size=7.5, weight=weight)
                if tile.ringed:
                    axes.add_patch(Rectangle((x, y), 1, 1, fill=False, color=INK, clip_on=False))
        for axis, names in (axes.xaxis, self.columns), (axes.yaxis, self.rows):
            axis.set_ticks([at + 0.5 for at in range(len(names))], map(legible, names))
        axes.set(xlabel=self.column_axis, ylabel=self.row_axis, frame_on=False)
        axes.invert_yaxis()
        axes.grid(False)


class Bar(NamedTuple):
    label: str
    value: float
    text: str
    colour: str = category("", 0).colour


@dataclass(frozen=True)
class Bars:
    kind: ClassVar[str] = "bars"
    title: str
    unit: str
    bars: Sequence[Bar]
    most: float = 0.0  # the value of a full bar, where panels share a scale
    keys: Sequence[Key] = ()

    @property
    def size(self) -> tuple[float, float]:
        return 3.6, 0.9 + 0.22 * len(self.bars)

    @property
    def full(self) -> float:
        return max([self.most, *(bar.value for bar in self.bars)]) or 1.0

    def draw(self, axes: Axes) -> None:
        places = range(len(self.bars))
        labels, values, texts, colours = zip(*self.bars, strict=True)
        axes.bar_label(axes.barh(places, values, 0.7, color=colours), texts, padding=3, size=8)
        axes.set_yticks(places, map(legible, labels))
        axes.set(xlabel=self.unit, xlim=(0, 1.45 * self.full))
        axes.invert_yaxis()
        axes.grid(False, axis="y")


class Interval(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    text: str
    colour: str = category("", 0).colour
    remark: str = ""  # under the label, in a page
    minor: bool = False  # a part of the row above

    def coloured_by_sign(self) -> "Interval":
        """A gain keeps its colour; a loss is warm, and a range that spans 0 is muted."""
        return self if self.low > 0 else self._replace(colour=WARM if self.high < 0 else MUTED)


@dataclass(frozen=True)
class Intervals:
    """Estimates and their uncertainty, about a line that marks no difference."""

    kind: ClassVar[str] = "intervals"
    title: str
    unit: str
    rows: Sequence[Interval]
    ratios: bool = False  # on a log scale about 1, where differences are on a plain one about 0
    reach: Sequence[float] = ()  # more values for the scale to span, where panels share it
    keys: Sequence[Key] = ()

    @property
    def size(self) -> tuple[float, float]:
        return 5.6, 0.8 + 0.28 * len(self.rows)

    @property
    def even(self) -> float:
        return float(self.ratios)

    @cached_property
    def ends(self) -> tuple[float, float]:
        every = [self.even, *self.reach]
        every += [value for row in self.rows for value in (row.low, row.value, row.high)]
        return min(every), max(every)

    def place(self, value: float) -> float:
        """Where a value lies across the panel, in per cent."""
        at, low, high = map(math.log if self.ratios else float, (value, *self.ends))
        return round(4 + 92 * (at - low) / (high - low), 1) if high > low else 50.0

    def draw(self, axes: Axes) -> None:
        axes.axvline(self.even, color=INK, linewidth=0.8)
        for y, row in enumerate(self.rows):
            axes.plot([row.low, row.high], [y, y], color=row.colour)
            axes.plot(row.value, y, "o", color=row.colour, markersize=5)
        axes.set_yticks(range(len(self.rows)), [legible(row.label) for row in self.rows], size=8)
        axes.set(xlabel=self.unit, ylim=(len(self.rows) - 0.5, -0.5))
        if self.ratios:
            log_axis(axes.xaxis, self.ends)
        else:
            axes.update_datalim([(end, 0) for end in self.ends])
            axes.autoscale(axis="x")
