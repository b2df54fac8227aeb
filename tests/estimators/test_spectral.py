"""SpectralEmbedding with every affinity, against scikit-learn's, and its transform."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.neighbors import KNeighborsTransformer

from gpubench.estimators import SpectralEmbedding
from tests.references import assert_close, assert_close_up_to_sign, blobs, normal

SEEN = 450  # enough for Lanczos
ROWS = np.random.default_rng(0).random((SEEN + 30, 2)) * [5, 1]


def kernel(rows):
    return rbf_kernel(rows, rows[:SEEN], 3)


def graph(rows):
    return KNeighborsTransformer(n_neighbors=30).fit(rows[:SEEN]).transform(rows)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


AFFINITIES = pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.array, {}),
        (np.array, {"n_neighbors": 12}),
        (np.array, {"affinity": "rbf"}),
        (sparse.csr_array, {"affinity": "rbf", "gamma": 20}),
        (np.array, {"affinity": laplacian_kernel}),
        (kernel, {"affinity": "precomputed"}),
        (lambda rows: kernel(rows) - np.eye(len(rows), SEEN), {"affinity": "precomputed"}),
        (lambda rows: sparse.csr_array(kernel(rows).round(1)), {"affinity": "precomputed"}),
        (graph, {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 20}),
        (
            lambda rows: cdist(rows, rows[:SEEN]),
            {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 20},
        ),
    ],
)


@AFFINITIES
def test_every_affinity(quick_backend, form, options):
    X = form(ROWS)
    ours = SpectralEmbedding(3, backend=quick_backend.name, **options).fit(X[:SEEN])
    theirs = manifold.SpectralEmbedding(3, random_state=0, **options).fit(X[:SEEN])
    assert_close_up_to_sign(ours.embedding_, theirs.embedding_, 1e-6)
    assert_close(dense(ours.affinity_matrix_), dense(theirs.affinity_matrix_), 1e-12)
    for name in {"n_neighbors_", "gamma_"} & vars(theirs).keys():
        assert getattr(ours, name) == getattr(theirs, name)

    placed = ours.transform(X)
    assert_close(placed[:SEEN], ours.embedding_, 1e-9)
    # The first axis runs along the strip, so an unseen row belongs between its neighbours on it.
    along = np.polynomial.Polynomial.fit(ROWS[:SEEN, 0], ours.embedding_[:, 0], 7)
    misfits = np.abs(placed[:, 0] - along(ROWS[:, 0]))
    assert misfits[SEEN:].max() < 1.5 * misfits[:SEEN].max() < 0.5 * placed[:, 0].max()


@pytest.mark.filterwarnings("ignore:Graph is not fully")
def test_far_rows_do_not_swamp_the_embedding():
    X = np.vstack([normal(200, 2) * [2, 1], [[0, 25], [0, -500]]])
    found = SpectralEmbedding(affinity="rbf").fit_transform(X)
    W = rbf_kernel(X[:200]) - np.eye(200)
    expected = eigh(W, np.diag(W.sum(axis=1)))[1][:, [-2, -3]]
    assert_close_up_to_sign(found[:200], expected, 1e-8)
    assert np.abs(found[200]).max() < 3 * np.abs(expected).max()
    assert not found[201].any()  # its affinities underflow


def test_a_graph_in_pieces_is_told_apart_with_a_warning():
    X, classes = blobs(60, 3, 2, apart=100)
    with pytest.warns(UserWarning, match="not fully connected: it has 2 components"):
        first = SpectralEmbedding(affinity="rbf").fit_transform(X)[:, 0]
    assert abs(np.corrcoef(first, classes)[0, 1]) > 1 - 1e-12


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_neighbors": 1}, ROWS, "only to itself"),
        ({"affinity": "cosine"}, ROWS, "'affinity' parameter"),
        ({"affinity": "precomputed"}, ROWS, "must be square"),
        ({"affinity": "precomputed"}, -np.ones((5, 5)), "row 0 .* add up to -4"),
        ({"affinity": "rbf"}, 1e3 * np.eye(5), "smaller gamma"),
    ],
)
def test_what_cannot_be_fitted_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        SpectralEmbedding(**options).fit(X)
