"""Charts as files for a paper, laid out with more care and more time than a page's."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib import font_manager, rcParams
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gpubench.report.axes import style
from gpubench.report.figures import Chart, house_style
from gpubench.report.formats import legible, shortened
from gpubench.report.palette import Key

_PANELS_ACROSS, _DOTS_PER_INCH, _MOST_DOTS, _LONGEST_KEY = 3, 200, 8000, 40
_WIDE_COVERAGE = re.compile(r"CJK|Gothic|Hei|Hiragino|PingFang|Unicode|Fallback")
# With no dates, the same results give the same bytes.
_METADATA: dict[str, Any] = {
    "pdf": {"Creator": "gpubench", "CreationDate": None},
    "png": {"Software": "gpubench"},
    "svg": {"Creator": "gpubench", "Date": None},
}


class Drawing(NamedTuple):
    content: bytes
    lacks_glyphs: bool  # some characters are in no installed font, and show as boxes


def draw_file(chart: Chart, suffix: str) -> Drawing:
    """`suffix` is pdf, png or svg."""
    content = io.BytesIO()
    with house_style(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        installed = sorted(font_manager.get_font_names())
        rcParams["font.family"] = ["DejaVu Sans", *filter(_WIDE_COVERAGE.search, installed)][:4]
        figure = _figure(chart)
        dpi = min(_DOTS_PER_INCH, _MOST_DOTS / figure.get_size_inches().max())
        figure.savefig(content, format=suffix, dpi=dpi, metadata=_METADATA[suffix])
    missing = any("missing from" in str(warning.message) for warning in caught)
    return Drawing(content.getvalue(), missing and suffix != "svg")


def _figure(chart: Chart) -> Figure:
    panels = chart.panels
    across = min(len(panels), _PANELS_ACROSS)
    down = math.ceil(len(panels) / across)
    width = max(panel.size[0] for panel in panels)
    height = 0.3 + max(p.size[1] + _legend_height(p.keys, width) for p in panels)
    below = _legend_height(chart.keys, across * width)
    figure = Figure((across * width, down * height + below), layout="constrained")
    for place, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, place)
        panel.draw(axes)
        axes.set_title(legible(panel.title), loc="left", size=10, weight="bold")
        for points in axes.collections:
            points.set_rasterized(False)
        if panel.keys:
            under = (0.5, -0.42 / (panel.size[1] - 0.55))
            axes.legend(**_legend(panel.keys, width), loc="upper center", bbox_to_anchor=under)
    if chart.keys:
        figure.legend(**_legend(chart.keys, across * width), loc="outside lower center")
    return figure


def _legend(keys: Sequence[Key], inches: float) -> dict[str, Any]:
    labels = [legible(shortened(key.label, _LONGEST_KEY)) for key in keys]
    return {
        "handles": [Line2D([], [], **style(key)) for key in keys],
        # Matplotlib before 3.10 drops a label that starts with an underscore.
        "labels": [f" {label}" if label.startswith("_") else label for label in labels],
        "markerscale": 1.2,
        "ncols": _columns(keys, inches),
        "frameon": False,
        "fontsize": 8,
        "columnspacing": 1.0,
        "handletextpad": 0.4,
    }


def _columns(keys: Sequence[Key], inches: float) -> int:
    longest = min(max(len(key.label) for key in keys), _LONGEST_KEY)
    return max(1, min(len(keys), int((inches - 0.4) / (0.38 + 0.062 * longest))))


def _legend_height(keys: Sequence[Key], inches: float) -> float:
    return 0.1 + 0.18 * math.ceil(len(keys) / _columns(keys, inches)) if keys else 0.0
