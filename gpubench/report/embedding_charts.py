"""The saved embedding's first coordinates, by class or by cluster: the paper's figure 4."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.markers import MarkerStyle

from gpubench.data.phrases import counted
from gpubench.experiment.results import SweepResult
from gpubench.report.figures import Chart, Plot
from gpubench.report.palette import DISTINCT, FAINT, MUTED, RULE, Key, category

MOST_POINTS = 5000
_SIZE = (5.4, 4.2)
_TURN, _TILT = np.radians(32), np.radians(22)
# The rows are the screen's right, its up, and the direction towards the reader.
_VIEW = np.array(
    [
        [np.cos(_TURN), np.sin(_TURN), 0],
        [-np.sin(_TURN) * np.sin(_TILT), np.cos(_TURN) * np.sin(_TILT), np.cos(_TILT)],
        [np.sin(_TURN) * np.cos(_TILT), -np.cos(_TURN) * np.cos(_TILT), np.sin(_TILT)],
    ]
)


def embedding_chart(result: SweepResult) -> Chart:
    groups = result.clusters if result.labels is None else result.labels
    if result.embedding is None or groups is None:
        return Chart("embedding", [])
    if result.labels is None:
        keys, key_of = _keys(groups, [f"cluster {i}" for i in range(groups.max() + 1)], "clusters")
    else:
        keys, key_of = _keys(groups, result.run["data"]["classes"], "classes")
    # Shuffled, so that no class is always on top.
    rows = np.random.default_rng(0).permutation(len(groups))[:MOST_POINTS]
    coordinates = result.embedding[rows, :3].astype(float)
    coordinates -= coordinates.min(axis=0)
    extent = coordinates.max(axis=0)
    cloud = _Cloud(coordinates / np.where(extent > 0, extent, 1), key_of[rows], keys)
    d = coordinates.shape[1]
    plots = [Plot("2-D: coordinates 1 and 2", cloud.draw_plane, size=_SIZE)] * (d >= 2)
    plots += [Plot("3-D: coordinates 1, 2 and 3", cloud.draw_box, size=_SIZE)] * (d >= 3)
    strips = Plot("1-D: the only coordinate", cloud.draw_strips, size=_SIZE)
    return Chart("embedding", plots or [strips], keys)


def _keys(groups: np.ndarray, names: Sequence[str], plural: str) -> tuple[list[Key], np.ndarray]:
    """Return the legend, and each row's place in it. Only the largest groups get their own."""
    sizes = np.bincount(groups[groups >= 0], minlength=len(names))
    present = int(np.count_nonzero(sizes))
    own = np.sort(np.argsort(-sizes, kind="stable")[: min(present, DISTINCT)])
    keys = [category(names[group], index) for index, group in enumerate(own)]
    rest = [counted(present - len(own), "other", f"other {plural}")] * (present > len(own))
    rest += ["no label"] * bool((groups < 0).any())
    place = np.full(len(names) + 1, len(own))  # the last entry serves the label -1
    place[own] = range(len(own))
    return keys + [Key(", or ".join(rest), FAINT)] * bool(rest), place[groups]


@dataclass(frozen=True)
class _Cloud:
    points: np.ndarray  # (m, at most 3), each column from 0 to 1
    key_of: np.ndarray
    keys: list[Key]

    def draw_strips(self, axes: Axes) -> None:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(self.points))
        self._scatter(axes, self.points[:, 0], jitter - self.key_of)
        axes.set(xticks=[], yticks=[], xlabel="coordinate 1", ylabel="a strip for each colour")

    def draw_plane(self, axes: Axes) -> None:
        grey = np.array([key.colour == FAINT for key in self.keys])[self.key_of]
        self._scatter(axes, self.points[:, 0], self.points[:, 1], nearness=~grey)
        axes.set(xticks=[], yticks=[], xlabel="coordinate 1", ylabel="coordinate 2")

    def draw_box(self, axes: Axes) -> None:
        """Projected here, which takes a fraction of the time of Matplotlib's 3-D axes."""
        for colour, levels in (RULE, (0.25, 0.5, 0.75)), (FAINT, (0, 1)):
            axes.plot(*(_VIEW[:2] @ _walls(levels).T), color=colour, linewidth=0.6, zorder=0)
        self._scatter(axes, *(_VIEW @ self.points.T))
        for number, at in enumerate([(0.5, -0.13, 0), (1.1, 0.5, 0), (-0.05, 0, 0.5)], 1):
            x, y = _VIEW[:2] @ at
            axes.text(x, y, str(number), color=MUTED, ha="center", va="center")
        axes.margins(0.06, 0.02)
        axes.set_axis_off()

    def _scatter(
        self, axes: Axes, x: np.ndarray, y: np.ndarray, nearness: np.ndarray | None = None
    ) -> None:
        order = slice(None) if nearness is None else np.argsort(nearness, kind="stable")
        key_of = self.key_of[order]
        colours = to_rgba_array([key.colour for key in self.keys], 0.85)[key_of]
        area = np.clip(450 / np.sqrt(len(x)), 6, 30)
        dots = axes.scatter(x[order], y[order], area, colours, linewidths=0, rasterized=True)
        markers = [MarkerStyle(key.marker) for key in self.keys]
        shapes = [marker.get_path().transformed(marker.get_transform()) for marker in markers]
        dots.set_paths([shapes[index] for index in key_of])


def _walls(levels: Sequence[float]) -> np.ndarray:
    """Lines on the unit cube's floor and two far walls, as one path broken by NaN."""
    gap = (np.nan,) * 3
    path: list[tuple[float, ...]] = []
    for t in levels:
        path += [(t, 0, 0), (t, 1, 0), (t, 1, 1), gap]
        path += [(1, t, 0), (0, t, 0), (0, t, 1), gap]
        path += [(0, 0, t), (0, 1, t), (1, 1, t), gap]
    return np.array(path)
