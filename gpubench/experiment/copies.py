"""Rows that are equal."""

import hashlib

import numpy as np


def first_copies(X: np.ndarray) -> np.ndarray:
    """Return, for each row, the position of the first row that equals it."""
    seen: dict[bytes, int] = {}
    # Digests, so that the data is not held twice. Adding 0 turns -0 into 0.
    digests = (hashlib.sha256(row + 0.0).digest() for row in X)
    return np.array([seen.setdefault(digest, row) for row, digest in enumerate(digests)])


def cluster_sources(originals: np.ndarray, clusters: int) -> np.ndarray:
    """Return the row whose cluster each row takes, given the first copies.

    With clusters to spare, k-means would split equal rows by their rounding errors.
    """
    rows = np.arange(len(originals))
    return rows if np.count_nonzero(originals == rows) > clusters else originals
