"""Lines and scales that many plots share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, NullLocator

from gpubench.report.palette import Key

Values = Sequence[float | None] | np.ndarray

_CLOSEST_TICKS = 0.022  # of the axis's length, for each character of a label
_OWN_MARKERS: dict[str, dict[str, Any]] = {
    "ring": {"marker": "o", "markersize": 10, "markeredgewidth": 1.2, "fillstyle": "none"},
    "swatch": {"marker": "s", "markersize": 9},
}


def style(key: Key) -> dict[str, Any]:
    plain = {"color": key.colour, "marker": key.marker, "linestyle": key.line or "none"}
    return plain | _OWN_MARKERS.get(key.marker, {})


def series(axes: Axes, x: Values, y: Values, key: Key, **options: Any) -> None:
    """Draw one series. A None leaves a gap."""
    axes.plot(np.array(x, float), np.array(y, float), **style(key) | options)


def few_ticks(axis: Axis) -> None:
    """Ticks take most of a plot's time."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def log_axis(
    axis: Axis,
    values: Sequence[float],
    label: Callable[[float], str] = "{:,g}".format,
    at_values: bool = False,
) -> None:
    """Span the positive `values`. Ticks are at round numbers, or at those values that have room."""
    positive = sorted({value for value in values if value > 0}) or [1.0]
    pad = max((positive[-1] / positive[0]) ** 0.05, 1.1 if len(positive) > 1 else 2)
    low, high = positive[0] / pad, positive[-1] * pad
    ticks = _spaced(positive, np.log(high / low), label) if at_values else _round_numbers(low, high)
    name = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{name}scale": "log"})
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks, [label(tick) for tick in ticks])
    axis.axes.set(**{f"{name}lim": (low, high)})


def _spaced(values: list[float], length: float, label: Callable[[float], str]) -> list[float]:
    kept = [values[-1]]
    for value in reversed(values[:-1]):
        characters = (len(label(value)) + len(label(kept[-1]))) / 2 + 1
        if np.log(kept[-1] / value) / length > _CLOSEST_TICKS * characters:
            kept.append(value)
    return kept[::-1]


def _round_numbers(low: float, high: float) -> list[float]:
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    for multiples in (1,), (1, 3), (1, 2, 5):
        every = (float(f"{multiple}e{power}") for power in powers for multiple in multiples)
        ticks = [tick for tick in every if low <= tick <= high]
        if len(ticks) >= 3:
            return ticks[:: 1 + len(ticks) // 8]
    linear = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [tick for tick in linear if low <= tick <= high]
