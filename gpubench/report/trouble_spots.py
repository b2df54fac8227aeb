"""Which classes the pick's clusters mix up; without labels, how large the clusters are."""

import numpy as np

from gpubench.experiment.results import SweepResult
from gpubench.report.figures import Chart, Panel
from gpubench.report.formats import shortened
from gpubench.report.palette import SEQUENTIAL
from gpubench.report.tables import Bar, Bars, HeatMap, Tile, shade

_PAIRS_SHOWN, _MOST_TABULATED, _MOST_PAIRED, _LONGEST_NAME = 10, 30, 300, 24


def trouble_spots(result: SweepResult) -> Chart:
    if result.clusters is None:
        return Chart("trouble-spots", [])
    if result.labels is None:
        return Chart("cluster-sizes", [_cluster_sizes(result.clusters)])
    every = result.run["data"]["classes"]
    sizes = np.bincount(result.labels[result.labels >= 0], minlength=len(every))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_PAIRED])
    width = result.clusters.max() + 1
    counts = np.array(
        [np.bincount(result.clusters[result.labels == c], minlength=width) for c in kept]
    )
    names = [shortened(every[c], _LONGEST_NAME) for c in kept]
    among = f", among the {len(kept)} largest" if len(kept) < len(every) else ""
    pairs = _mixed_pairs(counts, names)
    panels: list[Panel] = [Bars(f"Classes most mixed{among}", "rows", pairs)] if pairs else []
    if max(counts.shape) <= _MOST_TABULATED:
        panels.append(_contingency(counts, names))
    return Chart("trouble-spots", panels)


def _mixed_pairs(counts: np.ndarray, names: list[str]) -> list[Bar]:
    """Where two classes share a cluster, the fewer rows are wrong whichever it is named after."""
    mixed = np.triu([np.minimum(row[row > 0], counts[:, row > 0]).sum(axis=1) for row in counts], 1)
    worst = np.argsort(-mixed, axis=None, kind="stable")[:_PAIRS_SHOWN]
    sizes = counts.sum(axis=1)
    return [
        Bar(
            f"{names[a]} and {names[b]}",
            mixed[a, b],
            f"{mixed[a, b]:,} ({mixed[a, b] / min(sizes[a], sizes[b]):.0%})",
        )
        for a, b in zip(*np.unravel_index(worst, mixed.shape), strict=True)
        if mixed[a, b]
    ]


def _contingency(counts: np.ndarray, names: list[str]) -> HeatMap:
    order = np.lexsort((-counts.max(axis=0), counts.argmax(axis=0)))  # agreement is a diagonal
    tiles = [
        [Tile(str(n), shade(SEQUENTIAL, n / row.sum())) if n else Tile("") for n in row[order]]
        for row in counts
    ]
    columns = [str(cluster) for cluster in order]
    return HeatMap("Rows of each class in each cluster", "class", "cluster", names, columns, tiles)


def _cluster_sizes(clusters: np.ndarray) -> Bars:
    sizes = np.bincount(clusters)
    bars = [
        Bar(f"cluster {c}", sizes[c], f"{sizes[c]:,} ({sizes[c] / len(clusters):.0%})")
        for c in np.argsort(-sizes, kind="stable")[:_MOST_TABULATED]
    ]
    which = f"the {len(bars)} largest clusters" if len(bars) < len(sizes) else "each cluster"
    return Bars(f"Rows in {which}", "rows", bars)
