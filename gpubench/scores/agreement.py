"""How well clusters agree with classes, from their contingency table."""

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


def nmi(table: np.ndarray) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""
    apart = _entropy(table.sum(axis=0)) + _entropy(table.sum(axis=1))
    return max(0.0, 2 * (1 - _entropy(table) / apart)) if apart else 1.0


def ari(table: np.ndarray) -> float:
    """The Rand index, adjusted so that chance scores 0."""
    by_class, by_cluster = _pairs(table.sum(axis=1)), _pairs(table.sum(axis=0))
    by_chance = by_class * by_cluster / max(_pairs(table.sum()), 1.0)
    room = (by_class + by_cluster) / 2 - by_chance
    return (_pairs(table) - by_chance) / room if room else 1.0


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _pairs(counts: np.ndarray) -> float:
    return float((counts * (counts - 1.0) / 2).sum())
