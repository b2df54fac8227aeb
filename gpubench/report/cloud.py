"""An embedding's first three coordinates as a cloud of points: the paper's figure 4.

A plane is the same cloud seen from above, so one specification serves 1, 2 and 3 dimensions.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpubench.report.charts import UNRANKED, Chart, Panel, Spec, ranked
from gpubench.report.palette import FAINT, MUTED, Key
from gpubench.report.plots import legend


class Camera(NamedTuple):
    """Each value is a number, or the name of a signal through which a page changes it."""

    turn: float | str
    tilt: float | str
    reach: float | str  # from the middle of the view to its edge
    right: float | str = 0  # where its middle is
    up: float | str = 0


FROM_ABOVE, FROM_A_CORNER = Camera(0, math.pi / 2, 0.55), Camera(-0.56, 0.38, 0.8)
_AXIS_NAMES = ((0, -0.5, -0.5), (-0.5, 0, -0.5), (-0.5, 0.5, 0))  # the middles of three edges


def in_unit_cube(embedding: np.ndarray) -> np.ndarray:
    """Return (n, 3) from -0.5 to 0.5. A lone coordinate is spread out upwards, at random."""
    own = embedding[:, :3].astype(float)
    own -= (own.min(axis=0) + own.max(axis=0)) / 2
    points = np.zeros((len(own), 3))
    if own.shape[1] == 1:
        points[:, 1] = np.random.default_rng(0).uniform(-0.2, 0.2, len(own))
    points[:, : own.shape[1]] = own / np.maximum(np.ptp(own, axis=0), np.finfo(float).tiny)
    return points


def cloud(dimensions: int, camera: Camera, points: Spec, keys: Spec | None = None) -> Spec:
    """A point has `x, y, z`, an `area` and an `opacity`, and a `key` with its `colour` and `shape`.

    `keys` is the legend.
    """
    turn, tilt, reach, right, up = camera
    along = f"(datum.y * cos({turn}) - datum.x * sin({turn}))"
    seen = [
        {"calculate": f"datum.x * cos({turn}) + datum.y * sin({turn})", "as": "u"},
        {"calculate": f"{along} * sin({tilt}) + datum.z * cos({tilt})", "as": "v"},
    ]
    places = {
        channel: {"field": field, "type": "quantitative", "axis": None}
        | {"scale": {"domain": {"expr": f"[{middle} - {reach}, {middle} + {reach}]"}}}
        for channel, field, middle in (("x", "u", right), ("y", "v", up))
    }
    corners = list(itertools.product((-0.5, 0.5), repeat=3))
    edges = [pair for pair in itertools.combinations(corners, 2) if math.dist(*pair) == 1]
    ends = [_at(end, edge=edge) for edge, pair in enumerate(edges) for end in pair]
    names = [_at(1.07 * np.array(at), name=i) for i, at in enumerate(_AXIS_NAMES[:dimensions], 1)]
    looks = {
        channel: {"field": "key", "scale": {"range": {"field": field}}, "legend": keys}
        for channel, field in (("color", "colour"), ("shape", "shape"))
    }
    looks |= {
        channel: {"field": field, "type": "quantitative", "scale": None}
        for channel, field in (("size", "area"), ("opacity", "opacity"))
    }
    line = {"type": "line", "color": FAINT, "strokeWidth": 0.6}
    layers: list[tuple[Spec, Spec, Spec]] = [
        ({"values": ends}, line, {"detail": {"field": "edge"}}),
        ({"values": names}, {"type": "text", "color": MUTED}, {"text": {"field": "name"}}),
        (points, {"type": "point", "filled": True}, looks),
    ]
    return {
        "encoding": places,
        "layer": [
            {"data": data, "transform": seen, "mark": mark | {"aria": False}, "encoding": encoding}
            for data, mark, encoding in layers
        ],
    }


def point_area(count: int) -> float:
    return min(max(1100 / math.sqrt(count), 9), 60)


def embedding_chart(embedding: np.ndarray, keys: Sequence[Key], key_of: np.ndarray) -> Chart:
    """The figure for a file: a view in two dimensions and in three, as far as there are."""
    area, d = point_area(len(embedding)), embedding.shape[1]
    looks = [
        {"key": ranked(index, key.label), "colour": key.colour, "shape": key.shape}
        for index, key in enumerate(keys)
    ]
    rows = [
        _at(point, area=area, opacity=0.85, **looks[index])
        for point, index in zip(in_unit_cube(embedding).tolist(), key_of, strict=True)
    ]
    named = legend([key.label for key in keys], 440) | UNRANKED
    views = {"Coordinates 1 and 2": cloud(2, FROM_ABOVE, {"values": rows}, named)}
    if d == 1:
        views = {"The only coordinate": cloud(1, FROM_ABOVE, {"values": rows}, named)}
    elif d > 2:
        views["Coordinates 1, 2 and 3"] = cloud(3, FROM_A_CORNER, {"values": rows})
    size = {"width": 440, "height": 400}
    return Chart("embedding", [Panel(title, spec | size) for title, spec in views.items()])


def _at(point: Sequence[float] | np.ndarray, **more: object) -> Spec:
    return dict(zip("xyz", point, strict=True)) | more
