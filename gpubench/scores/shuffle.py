"""Data with its structure shuffled out, and its spread and tails kept."""

import numpy as np
from scipy.optimize import isotonic_regression

from gpubench.methods.pca import principal_components
from gpubench.stages.workspace import Workspace

_COMPONENTS = 30


def shuffled_components(work: Workspace, groups: np.ndarray, seed: int) -> np.ndarray:
    """Shuffle each leading principal component on its own, which keeps the correlations."""
    rows, count = work.space.rows, min(_COMPONENTS, work.p, work.n - 1)
    X = work.backend.to_host(rows.values)
    scores = work.backend.to_host(principal_components(work, rows, count).coordinates)
    axes = scores @ (X - X.mean(axis=0)) / np.square(scores).sum(axis=1, keepdims=True)
    return X + (_each_shuffled(scores, groups, seed) - scores).T @ axes


def shuffled_columns(work: Workspace, groups: np.ndarray, seed: int) -> np.ndarray:
    """Shuffle each column on its own, which keeps the arms that heavy tails put along the axes."""
    X = work.backend.to_host(work.space.rows.values)
    return X.mean(axis=0) + _each_shuffled(X.T, groups, seed).T


def _each_shuffled(variables: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """A group's mean moves as one, so its rows stay as alike as they were."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    random = np.random.default_rng(seed)

    def shuffled(values: np.ndarray) -> np.ndarray:
        means = np.bincount(codes, values) / sizes
        moved = random.permutation(without_gaps(means))[codes]
        if len(sizes) < len(codes):
            moved += random.permutation(without_gaps(values - means[codes]))
        return moved

    return np.array([shuffled(values) for values in variables])


def without_gaps(values: np.ndarray) -> np.ndarray:
    """Return sorted values of mean 0 and the same variance, whose density has one peak.

    Shuffling alone would keep clusters that lie along one axis. So the spacings are pooled until
    they only widen outwards from the median, as in Grenander's estimator.
    """
    spacings, half = np.diff(np.sort(values)), len(values) // 2
    if len(values) > 2:
        spacings[:half] = isotonic_regression(spacings[:half], increasing=False).x
        spacings[half:] = isotonic_regression(spacings[half:]).x
    filled = np.concatenate([[0], np.cumsum(spacings)])
    return (filled - filled.mean()) * (values.std() / (filled.std() or 1))
