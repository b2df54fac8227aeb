"""Colours and shapes. No series is told from another by hue alone."""

from typing import NamedTuple

from matplotlib import colormaps
from matplotlib.colors import LinearSegmentedColormap, to_hex

INK, MUTED, FAINT, RULE = "#1c2330", "#566070", "#b4bac4", "#e4e7ec"
WARM = "#c25400"  # for what is worse

# Okabe and Ito's colours and two of Paul Tol's, which colour-blind readers can tell apart.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#56b4e9", "#332288", "#999933", "#882255", "#444444"),
)
GLYPHS = {
    "o": "●",
    "s": "■",
    "^": "▲",
    "D": "◆",
    "v": "▼",
    "*": "★",
    "ring": "◯",
    "swatch": "▇",
    "": "",
}
_MARKERS = "os^Dv"
DISTINCT = 2 * len(_COLOURS)  # the most series that are still easy to tell apart

# Both stay light enough for dark text.
DIVERGING = LinearSegmentedColormap.from_list("", ["#e08a3c", "#f8f8f6", "#5a9fd4"], N=255)
SEQUENTIAL = LinearSegmentedColormap.from_list("", ["#f3f7fb", "#5a9fd4"])


class Key(NamedTuple):
    """How a series is drawn, and its line in the legend."""

    label: str
    colour: str = INK
    marker: str = "o"  # one of GLYPHS
    line: str = ""  # "solid", "dashed", "dotted", or none

    @property
    def glyph(self) -> str:
        return GLYPHS[self.marker]


def category(label: str, index: int, line: str = "") -> Key:
    """The key of one of several unordered series."""
    lap, place = divmod(index, len(_COLOURS))
    return Key(label, _COLOURS[place], _MARKERS[(index + lap) % len(_MARKERS)], line)


def step(label: str, index: int, count: int) -> Key:
    """The key of one of `count` ordered lines, from dark to light."""
    colour = to_hex(colormaps["viridis"](0.05 + 0.8 * index / max(count - 1, 1)))
    return Key(label, colour, _MARKERS[index % len(_MARKERS)], "solid")
