"""The label-free score, against scikit-learn and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import NearestNeighbors

import gpubench
from gpubench.scores import links
from gpubench.scores.graph_score import GraphScore
from gpubench.stages.workspace import Workspace


def neighbors(X, k, metric="euclidean"):
    return NearestNeighbors(n_neighbors=k, metric=metric).fit(X).kneighbors()[1]


def second_view(X, k, count):
    whitened = PCA(count, svd_solver="full").fit_transform(X)
    return neighbors(np.c_[whitened / whitened.std(axis=0), np.ones(len(X))], k, "cosine")


@pytest.mark.parametrize("shape", [(120, 4), (120, 50), (40, 90)])
def test_a_sweeps_score_follows_the_definition(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 3, shape[1])
    result = gpubench.sweep(X, method="pca", d=2, clusters=3, backend="cpu")
    views = zip(neighbors(X, 10), second_view(X, 10, min(30, shape[1])), strict=True)
    pairs = [(row, other) for row, (a, b) in enumerate(views) for other in set(a) & set(b)]
    ends = result.clusters[np.array(pairs + [pair[::-1] for pair in pairs])]
    assert result.pick.graph_score == pytest.approx(mutual_info_score(*ends.T) / np.log(3))


def test_the_second_view_on_each_back_end(quick_backend):
    X = np.random.default_rng(0).normal(size=(70, 5))
    found = links.second_view(Workspace(quick_backend, X, "float32")).neighbors(10).indices
    np.testing.assert_array_equal(found, second_view(X, 10, 5))


def test_closed_forms():
    score = GraphScore(coo_array(([1.0, 1.0], ([0, 2], [1, 3]))), 2)
    assert score(np.array([0, 0, 1, 1])) == pytest.approx(1)
    assert score(np.array([1, 1, 1, 1])) == 0


def test_copying_every_row_changes_no_score():
    X = np.random.default_rng(0).normal(size=(300, 5)) + 2 * (np.arange(300) % 2)[:, None]
    once, thrice = (
        gpubench.sweep(rows, method="pca", d=2, clusters=2, n_init=20, backend="cpu").raw
        for rows in (X, X.repeat(3, axis=0))
    )
    assert thrice.graph_score == pytest.approx(once.graph_score)


@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 7, 30, 300]))
def test_a_weight_repeats_a_link_and_the_clusters_numbers_change_no_bit(seed, count):
    random = np.random.default_rng(seed)
    (sources, targets), weights = random.integers(0, 60, (2, 400)), random.integers(1, 4, 400)
    score = GraphScore(coo_array((weights, (sources, targets))), count)
    clusters = random.integers(0, count, 60)
    ends = clusters[np.r_[sources, targets]], clusters[np.r_[targets, sources]]
    repeated = (end.repeat(np.tile(weights, 2)) for end in ends)
    assert score(clusters) == pytest.approx(mutual_info_score(*repeated) / np.log(count))
    assert score(clusters) == score(random.permutation(count)[clusters])
