"""Data and plain references that several tests share."""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, make_swiss_roll

from gpubench.methods import get_method
from gpubench.methods.base import Parameters
from gpubench.stages.workspace import Workspace


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def blobs(n, p, count, apart=6.0, seed=0):
    """Rows and their classes."""
    classes = np.arange(n) % count
    return normal(n, p, seed=seed) + apart * normal(count, p, seed=seed + 1)[classes], classes


def tumours():
    """Real measurements with no tied distances: 569 x 30."""
    X = load_breast_cancer().data
    return (X - X.mean(axis=0)) / X.std(axis=0)


def swiss_roll(n=569):
    return make_swiss_roll(n, noise=0.05, random_state=0)[0]


def brute_neighbors(X, k):
    squared = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(squared, np.inf)
    indices = np.argsort(squared, axis=1, kind="stable")[:, :k]
    return indices, np.sqrt(np.take_along_axis(squared, indices, axis=1))


def embed(backend, method, X, dtype="float64", **parameters):
    """Return the (n, d) embedding, and the method's whole answer."""
    answer = get_method(method).embed(
        Workspace(backend, X, dtype),
        Parameters(parameters.pop("d"), parameters.pop("seed", 0), **parameters),
    )
    return answer.in_user_units(backend), answer


def assert_close(found, expected, tolerance):
    """Within `tolerance` of the largest expected value. NaN on either side fails."""
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


def signs_towards(found, expected):
    return np.sign((found * expected).sum(axis=0))


def assert_close_up_to_sign(found, expected, tolerance):
    assert_close(found * signs_towards(found, expected), expected, tolerance)


def assert_close_up_to_rotation(found, expected, tolerance):
    assert_close(found @ orthogonal_procrustes(found, expected)[0], expected, tolerance)
