import numpy as np
import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding, SpectralEmbedding

from tests.references import assert_close_up_to_sign, embed, normal, swiss_roll, tumours

DATA = pytest.mark.parametrize("X", [tumours()[:450], swiss_roll(450)], ids=["real", "roll"])
WIDTHS = pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("float64", 1e-6)])


@DATA
@WIDTHS
def test_isomap(quick_backend, X, dtype, tolerance):
    found = embed(quick_backend, "isomap", X, dtype, k=10, d=20)[0]
    assert found.dtype == dtype
    expected = Isomap(n_neighbors=10, n_components=20, eigen_solver="dense").fit_transform(X)
    assert_close_up_to_sign(found, expected, tolerance)


@DATA
@pytest.mark.parametrize("k", [12, 40])  # under and over the real data's 30 features
def test_lle(quick_backend, X, k):
    found, answer = embed(quick_backend, "lle", X, "float32", k=k, d=3)
    assert (answer.details["null_space"], found.dtype) == (1, "float64")
    expected = LocallyLinearEmbedding(n_neighbors=k, n_components=3, eigen_solver="dense")
    assert_close_up_to_sign(found, expected.fit_transform(X), 1e-6)


@DATA
@WIDTHS
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "cosine", "linear"])
def test_kernel_pca(quick_backend, X, kernel, dtype, tolerance):
    found = embed(quick_backend, "kpca", X, dtype, kernel=kernel, gamma=0.01, d=3)[0]
    expected = KernelPCA(3, kernel=kernel, gamma=0.01, eigen_solver="dense").fit_transform(X)
    assert_close_up_to_sign(found, expected, tolerance)


@pytest.mark.parametrize(
    ("kernel", "offset", "gamma"),
    [("rbf", 0, 1e-8), ("poly", 300, 1e-3), ("cosine", 3e3, 1), ("linear", 1e4, 1)],
)
def test_a_nearly_constant_kernel_survives_float32(quick_backend, kernel, offset, gamma):
    X = tumours()[:100] + offset
    found = embed(quick_backend, "kpca", X, "float32", kernel=kernel, gamma=gamma, d=3)[0]
    expected = KernelPCA(3, kernel=kernel, gamma=gamma, eigen_solver="dense").fit_transform(X)
    assert_close_up_to_sign(found, expected, 1e-3)


@pytest.mark.parametrize("X", [tumours(), normal(20, 50)], ids=["tall", "wide"])
def test_pca(quick_backend, X):
    expected = PCA(10, svd_solver="full").fit_transform(X)
    assert_close_up_to_sign(embed(quick_backend, "pca", X, d=10)[0], expected, 1e-9)


@DATA
def test_spectral(quick_backend, X):
    # scikit-learn counts a point among its own neighbours.
    expected = SpectralEmbedding(4, n_neighbors=11, random_state=0).fit_transform(X)
    assert_close_up_to_sign(embed(quick_backend, "spectral", X, k=10, d=4)[0], expected, 1e-6)


def test_isomap_unrolls_a_circle_into_its_closed_form(quick_backend):
    """On a ring the matrix is circulant, so its top pair is a tied cosine and sine."""
    angles = np.linspace(0, 2 * np.pi, 410, endpoint=False)
    found, answer = embed(quick_backend, "isomap", np.c_[np.cos(angles), np.sin(angles)], k=2, d=2)
    steps = np.minimum(np.arange(410), 410 - np.arange(410)) * 2 * np.sin(np.pi / 410)
    eigenvalue = -0.5 * (steps**2 * np.cos(angles)).sum()
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), np.sqrt(2 * eigenvalue / 410), 1e-9)
    assert answer.eigenvalues[0] == pytest.approx(answer.eigenvalues[1], rel=1e-12)
