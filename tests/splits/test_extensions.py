"""How PCA and the spectral method embed unseen rows."""

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

from gpubench.backends.cpu.backend import CpuBackend
from tests.references import assert_close, embed, signs_towards, tumours

X, NEW = tumours()[:90], tumours()[90:120]


def extended(backend, answer, rows):
    return np.ldexp(backend.to_host(answer.extension()(backend, rows)), answer.exponent)


@pytest.mark.parametrize("rows", [90, 20], ids=["tall", "wide"])
def test_pca_matches_scikit_learn_at_a_large_offset(quick_backend, rows):
    trained, answer = embed(quick_backend, "pca", X[:rows] + 1e6, d=4)
    reference = PCA(4, svd_solver="full").fit(X[:rows])
    signs = signs_towards(trained, reference.transform(X[:rows]))
    assert_close(extended(quick_backend, answer, NEW + 1e6) * signs, reference.transform(NEW), 1e-7)


def test_spectral_is_nystroms_formula(quick_backend):
    k, links = 8, kneighbors_graph(X, 8).toarray()
    W = (links + links.T) / 2
    values, vectors = eigh(W, np.diag(W.sum(axis=1)))
    values, vectors = values[-2:-6:-1], vectors[:, -2:-6:-1]
    # Each new row's weights are those it would have in a graph that it had joined alone.
    joined = [kneighbors_graph(np.vstack([X, row]), k).toarray() for row in NEW]
    weights = np.array([graph[-1, :-1] + graph[:-1, -1] for graph in joined])
    expected = weights @ vectors / weights.sum(axis=1, keepdims=True) / values

    trained, answer = embed(quick_backend, "spectral", X, k=k, d=4)
    assert_close(
        extended(quick_backend, answer, NEW) * signs_towards(trained, vectors), expected, 1e-7
    )


@pytest.mark.parametrize("method", ["pca", "spectral"])
def test_a_training_row_keeps_its_coordinates(method):
    trained, answer = embed(CpuBackend(), method, X, k=8, d=4)
    assert_close(extended(CpuBackend(), answer, X), trained, 1e-9)


def test_spectral_stays_finite_where_an_eigenvalue_is_one():
    star = np.vstack([np.zeros(5), np.diag(1 + np.arange(5) / 100)])
    assert (cdist(star, star)[1:].argsort(axis=1)[:, 1] == 0).all()
    answer = embed(CpuBackend(), "spectral", star, k=1, d=5)[1]
    assert np.isclose(answer.eigenvalues, 1).any()
    assert np.abs(extended(CpuBackend(), answer, star + 0.01)).max() < 10
