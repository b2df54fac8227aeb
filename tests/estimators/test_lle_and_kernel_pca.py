"""The parameters and attributes that make these two classes stand in for scikit-learn's."""

import inspect
import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import decomposition, manifold
from sklearn.datasets import make_circles
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

from gpubench import KernelPCA, LocallyLinearEmbedding
from tests.references import assert_close, normal, signs_towards, swiss_roll

X = np.abs(normal(50, 4))


def minima(x, y, power=1):
    return np.minimum(x, y).sum() ** power


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (LocallyLinearEmbedding, manifold.LocallyLinearEmbedding, {}),
        (KernelPCA, decomposition.KernelPCA, {"fit_inverse_transform": True}),
    ],
)
def test_every_parameter_default_and_attribute_is_there(ours, theirs, options):
    assert theirs().get_params().items() <= ours().get_params().items()
    public = {name for name in dir(theirs(**options).fit(X)) if not name.startswith("_")}
    assert public <= set(dir(ours(**options).fit(X)))
    for name in inspect.signature(theirs).parameters:
        with pytest.raises(ValueError, match=name):
            ours(**{name: "nonsense"}).fit(X)


@pytest.mark.parametrize("method", ["hessian", "modified", "ltsa"])
def test_lle_variants_on_seen_and_unseen_rows(quick_backend, method):
    seen, unseen = np.split(swiss_roll(230), [200])
    options = {"n_neighbors": 10, "method": method, "reg": 0.05, "eigen_solver": "dense"}
    ours = LocallyLinearEmbedding(**options, backend=quick_backend.name).fit(seen)
    theirs = manifold.LocallyLinearEmbedding(**options).fit(seen)
    signs = signs_towards(ours.embedding_, theirs.embedding_)
    assert_close(ours.embedding_ * signs, theirs.embedding_, 1e-6)
    assert_close(ours.transform(unseen) * signs, theirs.transform(unseen), 1e-6)
    assert np.array_equal(ours.nbrs_.kneighbors(unseen)[1], theirs.nbrs_.kneighbors(unseen)[1])


def test_an_impossible_lle_names_the_estimators_parameters():
    with pytest.raises(ValueError, match=r"'hessian'.*n_neighbors=5.*at least 6 neighbours"):
        LocallyLinearEmbedding(method="hessian").fit(X)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "sigmoid", "gamma": 0.05, "coef0": 0.2, "alpha": 3},
        {"kernel": "rbf", "alpha": 0.01},
        {"kernel": minima, "kernel_params": {"power": 2}, "alpha": 1e3},
    ],
)
def test_kernels_and_their_inverse(quick_backend, options):
    options = options | {"n_components": 3, "fit_inverse_transform": True}
    ours = KernelPCA(**options, backend=quick_backend.name).fit(X[:40])
    theirs = decomposition.KernelPCA(**options).fit(X[:40])
    for name in "eigenvalues_", "eigenvectors_", "X_fit_", "dual_coef_", "X_transformed_fit_":
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-8)
    placed = pickle.loads(pickle.dumps(ours)).transform(X[40:])
    assert_close(placed, theirs.transform(X[40:]), 1e-8)
    assert_close(ours.inverse_transform(placed), theirs.inverse_transform(placed), 1e-8)


@pytest.mark.parametrize("kernel", ["laplacian", "chi2", "additive_chi2", "polynomial"])
def test_the_other_kernels_of_scikit_learn(kernel):
    K = pairwise_kernels(X, X[:40], kernel, filter_params=True, gamma=0.3)
    expected = decomposition.KernelPCA(3, kernel="precomputed").fit(K[:40]).transform(K[40:])
    found = KernelPCA(3, kernel=kernel, gamma=0.3).fit(X[:40]).transform(X[40:])
    assert_close(found, expected, 1e-8)


@pytest.mark.parametrize("form", [np.array, csr_array, np.float32, np.asfortranarray])
def test_a_precomputed_kernel_is_spared_and_gives_the_named_ones_result(quick_backend, form):
    rows, options = normal(450, 3), {"n_components": 4, "backend": quick_backend.name}
    K = rbf_kernel(rows, rows[:420])
    given, named = form(K[:420]), KernelPCA(kernel="rbf", **options).fit(rows[:420])
    model = KernelPCA(kernel="precomputed", copy_X=False, **options).fit(given)
    assert not (given != form(K[:420])).sum()
    assert_close(model.embedding_, named.embedding_, 1e-4)
    assert_close(model.transform(form(K[420:])), named.transform(rows[420:]), 1e-4)


def test_an_asymmetric_kernel_is_averaged_with_its_transpose():
    K = rbf_kernel(X) + np.triu(normal(50, 50)) / 100
    expected = decomposition.KernelPCA(2, kernel="precomputed").fit((K + K.T) / 2).eigenvalues_
    with pytest.warns(UserWarning, match="not symmetric"):
        assert_close(KernelPCA(2, kernel="precomputed").fit(K).eigenvalues_, expected, 1e-9)


@pytest.mark.parametrize("options", [{}, {"n_components": 999, "remove_zero_eig": True}])
def test_as_many_columns_as_scikit_learn_keeps(options):
    rows = make_circles(150, noise=0.05, random_state=0)[0]
    expected = decomposition.KernelPCA(kernel="rbf", **options).fit_transform(rows)
    model = KernelPCA(kernel="rbf", **options)
    assert model.fit_transform(rows).shape == model.transform(rows).shape == expected.shape


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "sigmoid", "cosine", "laplacian"])
@pytest.mark.parametrize("n", [7, 700])
def test_equal_rows_have_no_components(kernel, n):
    assert KernelPCA(kernel=kernel).fit_transform(np.tile([0.1, 0.7, 3], (n, 1))).shape == (n, 0)


def test_a_refit_forgets_the_inverse():
    model = KernelPCA(2, fit_inverse_transform=True).fit(X)
    with pytest.raises(NotFittedError, match="fit_inverse_transform=True"):
        model.set_params(fit_inverse_transform=False).fit(X).inverse_transform(X[:, :2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "precomputed"}, "requires shape"),
        ({"kernel": minima, "n_landmarks": 9}, "n_landmarks needs one of"),
        ({"kernel": lambda x, y: np.nan}, "NaN or infinite"),
        ({"kernel": lambda x, y: abs(x - y).sum()}, "significant negative eigenvalues"),
    ],
)
def test_what_kernel_pca_refuses(options, message):
    with pytest.raises(ValueError, match=message):
        KernelPCA(2, **options).fit(X)
