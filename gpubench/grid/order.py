"""An order of the rows that follows from their values alone.

Tied neighbours go to the lower row and k-means draws rows by position, so in the order of a file
that is sorted by class, both would see the labels. Sorting, unlike hashing, gives the same order in
any units.
"""

import numpy as np


def value_ranks(X: np.ndarray) -> np.ndarray:
    """Number the distinct rows by their first column, then by their second, and so on."""
    bits = (np.ascontiguousarray(X, np.float64) + 0.0).view(np.int64)  # adding 0 turns -0 into 0
    bits ^= (bits >> 63) | np.int64(-(2**63))  # now the bytes sort as the numbers do
    keys = bits.astype(">i8").view(f"V{8 * X.shape[1]}").ravel()
    return np.unique(keys, return_inverse=True)[1]


def distance_ranks(distances: np.ndarray) -> np.ndarray:
    """The same for a matrix of distances, whose columns move with its rows.

    Rows that have the same distances are told apart by which rows those lead to.
    """
    ranks = value_ranks(np.sort(distances, axis=1))
    while ranks.max() + 1 < len(ranks):
        tied = np.flatnonzero(np.bincount(ranks)[ranks] > 1)
        profiles = np.array([row[np.lexsort((row, ranks))] for row in distances[tied]])
        within = np.zeros(len(ranks), int)
        within[tied] = value_ranks(profiles)
        finer = value_ranks(np.column_stack([ranks, within]))
        if finer.max() == ranks.max():
            break
        ranks = finer
    return ranks


def standard_order(ranks: np.ndarray, *tie_breaks: np.ndarray) -> np.ndarray:
    """Sort the rows, and then shuffle them in a fixed way, so that ties favour no corner."""
    return np.lexsort((*tie_breaks, ranks))[np.random.default_rng(0).permutation(len(ranks))]
