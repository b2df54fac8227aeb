"""A chart is a row of panels. A page gets one SVG a panel, so that the row can wrap."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpubench.report.formats import legible
from gpubench.report.palette import FAINT, INK, MUTED, RULE, Key

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "lines.markeredgewidth": 0,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "gpubench",  # the same results give the same bytes
    "text.color": INK,
    "text.parse_math": False,  # a class called $x^$ is a name
    "xtick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}
_LEFT, _BOTTOM, _RIGHT, _TOP = 0.62, 0.44, 0.14, 0.08  # inches around the axes
_RASTER_DPI = 160  # of clouds of points, which would be slow and large as vectors
_GROUP_NAME = re.compile(r'<g id="[^"]*"')
_FONT = re.compile(r"""font-family: [^;"]*;?""")


class Panel(Protocol):
    """`kind` names the macro of templates/parts.html that shows the panel in a page."""

    kind: ClassVar[str]

    @property
    def title(self) -> str: ...
    @property
    def keys(self) -> Sequence[Key]: ...
    @property
    def size(self) -> tuple[float, float]: ...
    @property
    def draw(self) -> Callable[[Axes], None]: ...


@dataclass(frozen=True)
class Plot:
    """A panel that Matplotlib draws. Its title and legend are set as text around the drawing."""

    kind: ClassVar[str] = "plot"
    title: str
    draw: Callable[[Axes], None]
    keys: Sequence[Key] = ()
    size: tuple[float, float] = (3.6, 2.8)  # inches


@dataclass(frozen=True)
class Chart:
    name: str  # of the figure's file
    panels: Sequence[Panel]
    keys: Sequence[Key] = ()  # a legend that all panels share


@contextmanager
def house_style() -> Iterator[None]:
    """Draw in our style whatever the caller's Matplotlib settings, and restore theirs."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", matplotlib.MatplotlibDeprecationWarning)
        with matplotlib.rc_context(defaults | _STYLE):
            yield


def inline_svg(plot: Plot) -> Markup:
    """Margins are fixed, since a layout engine would draw everything twice."""
    width, height = plot.size
    figure = Figure(plot.size)
    inner = (1 - (_LEFT + _RIGHT) / width, 1 - (_BOTTOM + _TOP) / height)
    axes = figure.add_axes((_LEFT / width, _BOTTOM / height, *inner))
    text = io.StringIO()
    # Salted by the title, so that drawings in one page do not share the names of their parts.
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": legible(plot.title)}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has its own fonts
        plot.draw(axes)
        if not axes.axison:
            axes.set_position((0, 0, 1, 1))
        figure.savefig(text, format="svg", dpi=_RASTER_DPI)
    drawing = text.getvalue().partition("</defs>")[2]
    # Group names would repeat from one drawing to the next, and the page sets the font.
    drawing = _FONT.sub("", _GROUP_NAME.sub("<g", drawing))
    opening = Markup('<svg role="img" aria-label="{}" viewBox="0 0 {:g} {:g}">')
    return opening.format(legible(plot.title), 72 * width, 72 * height) + Markup(drawing)
