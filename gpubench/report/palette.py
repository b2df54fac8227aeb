"""Colours and shapes. No series is told from another by hue alone."""

from typing import NamedTuple

import numpy as np

INK, MUTED, FAINT, RULE = "#1c2330", "#566070", "#b4bac4", "#e4e7ec"
BLUE, WARM = "#0072b2", "#c25400"  # for what is better, and worse

# Okabe and Ito's colours and two of Paul Tol's, which colour-blind readers can tell apart.
_COLOURS = (
    *(BLUE, "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#56b4e9", "#332288", "#999933", "#882255", "#444444"),
)
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down")
DISTINCT = len(_COLOURS) * len(_SHAPES)  # after so many series, their looks repeat
_VIRIDIS = np.array([(71, 19, 101), (59, 82, 139), (38, 130, 142), (46, 179, 124), (155, 217, 60)])

# Both stay light enough for dark text.
DIVERGING = ("#e08a3c", "#f8f8f6", "#5a9fd4")
SEQUENTIAL = ("#f3f7fb", "#5a9fd4")


class Key(NamedTuple):
    """How a series is drawn, and its name in the legend."""

    label: str
    colour: str = INK
    shape: str = "circle"
    line: str | None = None  # None joins no points; each other name gets its own dashes


def category(label: str, index: int, line: str | None = None) -> Key:
    """The key of one of several unordered series."""
    lap, place = divmod(index, len(_COLOURS))
    return Key(label, _COLOURS[place], _SHAPES[(index + lap) % len(_SHAPES)], line)


def step(label: str, index: int, count: int) -> Key:
    """The key of one of `count` ordered lines, from dark to light."""
    stops = np.linspace(0, max(count - 1, 1), len(_VIRIDIS))
    colour = bytes(round(np.interp(index, stops, channel)) for channel in _VIRIDIS.T)
    return Key(label, f"#{colour.hex()}", _SHAPES[index % len(_SHAPES)], "")
