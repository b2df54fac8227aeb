import numpy as np
import pytest
from scipy.spatial.distance import cdist

from gpubench.timing import agreement

AXES = np.linalg.qr(np.random.default_rng(0).standard_normal((40, 6)))[0]
VALUES = np.array([9.0, 4.0, 4.0, 2.0, 2.0, 1.0])
RIGHT = AXES * np.sqrt(VALUES)
TURN = np.array([[0.6, -0.8], [0.8, 0.6]])


def error_after(change):
    embedding = RIGHT.copy()
    change(embedding)
    return agreement.embedding_error(embedding[:, :4], 4, agreement.Spectrum(RIGHT, VALUES, 1e-3))


def setting(columns, values):
    return lambda embedding: embedding.__setitem__((slice(None), columns), values)


@pytest.mark.parametrize(
    "change",
    [
        setting(0, -RIGHT[:, 0]),
        setting([1, 2], RIGHT[:, 1:3] @ TURN),
        setting([3, 4], RIGHT[:, 3:5] @ TURN),
    ],
    ids=["sign", "tied pair", "tie across the last axis"],
)
def test_what_is_undetermined_is_forgiven(change):
    assert error_after(change) < 1e-12


@pytest.mark.parametrize(
    "change",
    [
        setting([0, 1], RIGHT[:, :2] @ TURN),
        setting([0, 1], RIGHT[:, [1, 0]]),
        setting(2, RIGHT[:, 1]),
        setting(3, RIGHT[:, 5]),
        setting(0, 1.1 * RIGHT[:, 0]),
        setting(3, 0.0),
        setting(1, np.nan),
    ],
    ids=["untied rotation", "order", "repeated axis", "wrong axis", "scale", "zeros", "nan"],
)
def test_anything_else_is_an_error(change):
    assert error_after(change) > 0.05


def test_a_missing_axis_is_an_error():
    reference = agreement.Spectrum(RIGHT, VALUES, 1e-3)
    assert agreement.embedding_error(RIGHT[:, :3], 4, reference) == np.inf


def test_neighbours_may_differ_only_among_ties():
    X = np.indices((6, 6)).reshape(2, -1).T.astype(float)
    distances = cdist(X, X) + np.diag(np.full(36, np.inf))
    lower = np.argsort(distances, kind="stable")
    higher = 35 - np.argsort(distances[:, ::-1], kind="stable")
    assert (np.sort(lower[:, :3]) != np.sort(higher[:, :3])).any()
    assert agreement.neighbor_error(X, higher[:, :3], lower[:, :3]) == 0
    assert agreement.neighbor_error(X, lower[:, [0, 1, 9]], lower[:, :3]) > 0.1
    assert agreement.neighbor_error(X, lower[:, [0, 0]], lower[:, :2]) == np.inf


def test_clusters_are_judged_by_inertia_whatever_their_numbers():
    X, right = np.array([[0.0], [2], [10], [12]]), np.array([0, 0, 1, 1])
    assert agreement.clustering_error(X, 1 - right, right) == 0
    mixed = np.array([0, 1, 0, 1])
    assert agreement.clustering_error(X, mixed, right) == pytest.approx((100 - 4) / 4)
    assert (agreement.misplaced_share(X, right), agreement.misplaced_share(X, mixed)) == (0, 0.5)


def test_nan_geodesics_are_an_error():
    assert agreement.geodesic_error(np.array([[0, np.nan]]), np.array([[0, 1.0]])) == np.inf
