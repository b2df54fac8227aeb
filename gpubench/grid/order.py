"""An order of the rows that follows from their values alone.

Tied neighbours go to the lower row and k-means draws rows by position, so in the order of a file
that is sorted by class, both would see the labels.
"""

from dataclasses import replace

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.scores.copies import first_of_each
from gpubench.stages.metrics import prepared_rows
from gpubench.stages.points import in_unit_frame

_BITS = 32  # of a distance that are compared; rounding decides the rest


def row_ranks(X: np.ndarray, metric: str) -> np.ndarray:
    """Number the distinct rows by their mean squared distance to all rows, and then by value.

    So units, the order of the columns, and giving the distances instead, seldom change the order.
    """
    if metric == "precomputed":
        ranks, spread = (
            _profile_ranks(X),
            np.square(np.sort(X / (X.max() or 1), axis=1)).sum(axis=1),
        )
    else:
        ranks = value_ranks(X)
        rows = in_unit_frame(prepared_rows(X, metric))
        rows -= rows[np.argsort(ranks)].mean(axis=0)  # a sum rounds by the order of its terms
        spread = np.square(rows, out=rows).sum(axis=1)
    fraction, exponent = np.frexp(spread)
    return value_ranks(np.column_stack([np.ldexp(np.round(fraction * 2**_BITS), exponent), ranks]))


def value_ranks(X: np.ndarray) -> np.ndarray:
    """Number the distinct rows by their first column, then by their second, and so on."""
    _, leading, counts = np.unique(X[:, 0], return_inverse=True, return_counts=True)
    tied, within = counts[leading] > 1, np.zeros(len(X), np.int64)
    within[tied] = _byte_ranks(X[tied])  # which is slow, and seldom needed for most rows
    return np.unique(leading * len(X) + within, return_inverse=True)[1]


def _byte_ranks(X: np.ndarray) -> np.ndarray:
    bits = (np.ascontiguousarray(X, np.float64) + 0.0).view(np.int64)  # adding 0 turns -0 into 0
    bits ^= (bits >> 63) | np.int64(-(2**63))  # now the bytes sort as the numbers do
    keys = bits.astype(">i8").view(f"V{8 * X.shape[1]}").ravel()
    return np.unique(keys, return_inverse=True)[1]


def standard_order(ranks: np.ndarray, *tie_breaks: np.ndarray) -> np.ndarray:
    """Sort the rows, and then shuffle them in a fixed way, so that ties favour no region."""
    return np.lexsort((*tie_breaks, ranks))[np.random.default_rng(0).permutation(len(ranks))]


def dealt_order(data: Dataset, ranks: np.ndarray) -> np.ndarray:
    """The standard order, with equal rows told apart by their labels and their groups' members."""
    members = [] if data.groups is None else [np.bincount(data.groups, ranks**2.0)[data.groups]]
    return standard_order(ranks, *members, *([] if data.labels is None else [data.labels]))


def in_standard_order(data: Dataset, ranks: np.ndarray, metric: str) -> Dataset:
    """No label moves a row. Equal rows always share a cluster, so they may swap their labels."""
    dealt = dealt_order(data, ranks)
    return replace(
        sample(data, standard_order(ranks), metric),
        labels=None if data.labels is None else data.labels[dealt],
        groups=None if data.groups is None else first_of_each(data.groups[dealt]),
    )


def sample(data: Dataset, rows: np.ndarray, metric: str) -> Dataset:
    part = data.sample(rows)
    return replace(part, X=part.X.take(rows, axis=1)) if metric == "precomputed" else part


def _profile_ranks(distances: np.ndarray) -> np.ndarray:
    """Rank rows by their sorted distances. Those that tie are told apart by where these lead.

    Only equal rows may share a rank, so mirror images, such as a tree's sister leaves, go by value.
    """
    ranks = value_ranks(np.sort(distances, axis=1))
    while ranks.max() + 1 < len(ranks):
        tied, within = np.bincount(ranks)[ranks] > 1, np.zeros(len(ranks))
        profiles = [row[np.lexsort((row, ranks))] for row in distances[tied]]
        within[tied] = value_ranks(np.array(profiles))
        if (finer := value_ranks(np.column_stack([ranks, within]))).max() == ranks.max():
            break
        ranks = finer
    return value_ranks(np.column_stack([ranks, value_ranks(distances)]))
