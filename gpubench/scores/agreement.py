"""How well clusters agree with classes, from their contingency table."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment


def contingency(classes: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Count rows by class and cluster. A row whose class is -1 has no label and is left out."""
    known = classes >= 0
    shape = (int(classes.max()) + 1, int(clusters.max()) + 1)
    cells = np.ravel_multi_index((classes[known], clusters[known]), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def accuracy(table: np.ndarray) -> float:
    """The share of rows in the right cluster, under the best one-to-one matching."""
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum())


def matching(table: np.ndarray) -> np.ndarray:
    """Each class's cluster under that matching, or -1 if it has none."""
    partners = np.full(len(table), -1)
    np.put(partners, *linear_sum_assignment(table, maximize=True))
    return partners


def nmi(table: np.ndarray) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""
    apart = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    return max(0.0, 2 * (1 - entropy(table) / apart)) if apart else 1.0


def ari(table: np.ndarray) -> float:
    """The Rand index, adjusted so that chance scores 0."""
    margins = table.sum(axis=1), table.sum(axis=0), table.sum()
    return float(_adjusted(_pairs(table), *map(_pairs, margins)))


def ari_without_one(table: np.ndarray, classes: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The ARI with each of the table's rows of data left out in turn."""
    tallies = table, table.sum(axis=1), table.sum(axis=0), table.sum()
    places: Any = (classes, clusters), classes, clusters, ()
    return _adjusted(*(_pairs(t) - (t[at] - 1) for t, at in zip(tallies, places, strict=True)))


def _adjusted(by_both: Any, by_class: Any, by_cluster: Any, in_all: Any) -> np.ndarray:
    """The ARI from the numbers of pairs of rows that are together."""
    by_chance = by_class * by_cluster / max(in_all, 1.0)
    room = (by_class + by_cluster) / 2 - by_chance
    return np.divide(by_both - by_chance, room, out=np.ones(np.shape(room)), where=room != 0)


def entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _pairs(counts: np.ndarray) -> float:
    return float(np.vdot(counts, counts) - counts.sum()) / 2
