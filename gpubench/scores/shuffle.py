"""Data with its structure shuffled out, and its spread, correlations and tails kept."""

import numpy as np
from scipy.optimize import isotonic_regression

from gpubench.methods.pca import principal_components
from gpubench.stages.workspace import Workspace

COMPONENTS = 30


def shuffled(work: Workspace, groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shuffle each leading principal component of the rows on its own.

    A group's mean moves as one, so its rows stay as alike as they were.
    """
    rows, count = work.space.rows, min(COMPONENTS, work.p, work.n - 1)
    X, (_, codes) = work.backend.to_host(rows.values), np.unique(groups, return_inverse=True)
    scores = work.backend.to_host(principal_components(work, rows, count).coordinates)
    axes = scores @ (X - X.mean(axis=0)) / np.square(scores).sum(axis=1, keepdims=True)

    def moved(score: np.ndarray) -> np.ndarray:
        means = np.bincount(codes, score) / np.bincount(codes)
        between, within = (
            random.permutation(without_gaps(v)) for v in (means, score - means[codes])
        )
        return between[codes] + within

    return X + (np.array([moved(score) for score in scores]) - scores).T @ axes


def without_gaps(values: np.ndarray) -> np.ndarray:
    """Return sorted values of mean 0 and the same variance, whose density has one peak.

    Shuffling alone would keep clusters that lie along one component. So the spacings are pooled
    until they only widen outwards from the median, as in Grenander's estimator.
    """
    spacings, half = np.diff(np.sort(values)), len(values) // 2
    if len(values) > 2:
        spacings[:half] = isotonic_regression(spacings[:half], increasing=False).x
        spacings[half:] = isotonic_regression(spacings[half:]).x
    filled = np.cumsum([0, *spacings])
    return (filled - filled.mean()) * (values.std() / (filled.std() or 1))
