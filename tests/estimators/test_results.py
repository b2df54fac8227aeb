"""The estimators' numbers, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import decomposition, manifold
from sklearn.datasets import load_digits

import gpubench
from tests.references import assert_close, blobs, normal, signs_towards, swiss_roll, tumours

PAIRS = [
    (gpubench.Isomap, manifold.Isomap, {"n_neighbors": 10}),
    (gpubench.LocallyLinearEmbedding, manifold.LocallyLinearEmbedding, {"n_neighbors": 12}),
    (
        gpubench.LocallyLinearEmbedding,
        manifold.LocallyLinearEmbedding,
        {"n_neighbors": 35, "reg": 0.1},
    ),
    (gpubench.KernelPCA, decomposition.KernelPCA, {}),
    (gpubench.KernelPCA, decomposition.KernelPCA, {"kernel": "rbf"}),
    (gpubench.KernelPCA, decomposition.KernelPCA, {"kernel": "cosine"}),
    (
        gpubench.KernelPCA,
        decomposition.KernelPCA,
        {"kernel": "poly", "gamma": 0.1, "degree": 2, "coef0": 3},
    ),
]


@pytest.mark.parametrize("X", [tumours(), swiss_roll()], ids=["real", "roll"])
@pytest.mark.parametrize(("ours", "theirs", "options"), PAIRS)
def test_seen_and_unseen_rows(quick_backend, X, ours, theirs, options):
    seen, unseen = X[:450], X[450:]
    model = ours(n_components=3, backend=quick_backend.name, **options)
    reference = theirs(n_components=3, eigen_solver="dense", **options)
    found, expected = model.fit_transform(seen), reference.fit_transform(seen)
    signs = signs_towards(found, expected)
    assert model.backend_ == quick_backend.name
    assert_close(found * signs, expected, 1e-5)
    assert_close(model.transform(unseen) * signs, reference.transform(unseen), 1e-5)
    assert_close(model.transform(seen), found, 1e-9)


def test_fitted_attributes():
    X = tumours()[:100]
    ours, theirs = gpubench.KernelPCA().fit(X), decomposition.KernelPCA(30).fit(X)
    assert ours.gamma_ == theirs.gamma_
    assert_close(ours.eigenvalues_, theirs.eigenvalues_, 1e-10)
    assert_close(ours.eigenvectors_, theirs.eigenvectors_, 1e-6)
    error = manifold.LocallyLinearEmbedding(n_neighbors=9).fit(X).reconstruction_error_
    assert gpubench.LocallyLinearEmbedding(n_neighbors=9).fit(
        X
    ).reconstruction_error_ == pytest.approx(error, rel=1e-5)


def test_lle_gives_a_training_row_the_coordinates_of_its_first_copy(quick_backend):
    X = np.vstack([normal(60, 4), normal(60, 4)[:20]])
    model = gpubench.LocallyLinearEmbedding(n_neighbors=8, backend=quick_backend.name).fit(X)
    assert np.array_equal(model.transform(X), model.embedding_[np.arange(80) % 60])


def test_too_few_positive_eigenvalues_give_zero_columns_and_a_warning(quick_backend):
    X = load_digits().data
    model = gpubench.Isomap(n_neighbors=20, n_components=60, backend=quick_backend.name)
    with pytest.warns(UserWarning, match=r"Only 5\d eigenvalues are positive"):
        fitted = model.fit_transform(X[:100])
    filled = np.abs(fitted).max(axis=0) > 0
    assert filled[:50].all()
    assert not fitted[:, 55:].any()
    assert np.array_equal(np.abs(model.transform(X[100:120])).max(axis=0) > 0, filled)


def test_a_kernel_with_nothing_positive_gives_zeros():
    with pytest.warns(UserWarning, match="Only 0 eigenvalues"):
        model = gpubench.KernelPCA(2, kernel="rbf", gamma=0).fit(normal(20, 3))
    assert np.array_equal(model.transform(normal(4, 3)), np.zeros((4, 2)))


def test_a_graph_in_pieces_is_joined_with_a_warning():
    with pytest.warns(UserWarning, match="2 components at n_neighbors=5"):
        model = gpubench.Isomap().fit(blobs(80, 3, 2, apart=100)[0])
    assert model.n_connected_components_ == 2


@pytest.mark.parametrize("exponent", [-80, 80])
@pytest.mark.parametrize("estimator", [gpubench.Isomap, gpubench.KernelPCA])
def test_float32_keeps_extreme_units(estimator, exponent):
    X = tumours()[:120].astype("float32")
    plain, scaled = (
        estimator(n_components=2).fit(X[:100]),
        estimator(n_components=2).fit(np.ldexp(X[:100], exponent)),
    )
    assert np.array_equal(scaled.embedding_, np.ldexp(plain.embedding_, exponent))
    assert np.array_equal(
        scaled.transform(np.ldexp(X[100:], exponent)), np.ldexp(plain.transform(X[100:]), exponent)
    )
