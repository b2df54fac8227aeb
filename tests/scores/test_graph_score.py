"""The label-free score, against scikit-learn and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import NearestNeighbors

import gpubench
from gpubench.scores.graph_score import GraphScore, whitened_neighbors
from gpubench.stages.neighbors import Neighbors

PAIRS = np.array([[1], [0], [3], [2]])


def score_on(first, second, clusters):
    return GraphScore(Neighbors(first, np.ones(first.shape)), second, clusters)


def neighbors(X, metric="euclidean"):
    return NearestNeighbors(n_neighbors=10, metric=metric).fit(X).kneighbors()[1]


def second_view(X, count):
    whitened = PCA(count, svd_solver="full").fit_transform(X)
    return neighbors(np.c_[whitened / whitened.std(axis=0), np.ones(len(X))], "cosine")


@pytest.mark.parametrize("shape", [(120, 4), (120, 50), (40, 90)])
def test_a_sweeps_score_follows_the_definition(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 3, shape[1])
    result = gpubench.sweep(X, method="pca", d=2, clusters=3, backend="cpu")
    views = zip(neighbors(X), second_view(X, min(30, shape[1])), strict=True)
    links = [(row, other) for row, (a, b) in enumerate(views) for other in set(a) & set(b)]
    ends = result.clusters[np.array(links + [link[::-1] for link in links])]
    assert result.pick.graph_score == pytest.approx(mutual_info_score(*ends.T) / np.log(3))


def test_the_second_view_on_each_back_end(quick_backend):
    X = np.random.default_rng(0).normal(size=(70, 5))
    found = whitened_neighbors(quick_backend, PCA().fit_transform(X), 10)
    np.testing.assert_array_equal(found, second_view(X, 5))


def test_closed_forms():
    score = score_on(PAIRS, None, 2)
    assert score(np.array([0, 0, 1, 1])) == pytest.approx(1)
    assert score(np.array([1, 1, 1, 1])) == 0


def test_views_that_share_no_link_leave_the_first():
    assert score_on(PAIRS, PAIRS[::-1], 2)(np.array([0, 0, 1, 1])) == pytest.approx(1)


@given(st.integers(0, 2**32 - 1), st.integers(2, 30))
def test_renumbering_clusters_changes_no_bit(seed, count):
    random = np.random.default_rng(seed)
    score = score_on(*random.integers(0, 60, (2, 60, 10)), count)
    clusters = random.integers(0, count, 60)
    assert 0 <= score(clusters) == score(random.permutation(count)[clusters]) <= 1
