"""The kernel view of the three methods, from section 2.3 of Yeh et al."""

import numpy as np
from scipy.sparse.csgraph import shortest_path
from sklearn.decomposition import PCA, KernelPCA
from sklearn.neighbors import kneighbors_graph

from tests.references import assert_close_up_to_sign, brute_neighbors, embed, tumours

X = tumours()[:150]


def kernel_pca(matrix):
    return KernelPCA(4, kernel="precomputed", eigen_solver="dense").fit_transform(matrix)


def test_isomap_is_kernel_pca_on_centred_squared_geodesics(quick_backend):
    D = shortest_path(kneighbors_graph(X, 8, mode="distance"), directed=False)
    H = np.eye(len(X)) - 1 / len(X)
    found = embed(quick_backend, "isomap", X, k=8, d=4)[0]
    assert_close_up_to_sign(found, kernel_pca(-H @ D**2 @ H / 2), 1e-9)


def test_lle_is_kernel_pca_on_the_flipped_cost_matrix(quick_backend):
    misfit = np.eye(len(X))
    for row, neighbors in enumerate(brute_neighbors(X, 8)[0]):
        gram = (X[neighbors] - X[row]) @ (X[neighbors] - X[row]).T
        weights = np.linalg.solve(gram + 1e-3 * np.trace(gram) * np.eye(8), np.ones(8))
        misfit[row, neighbors] = -weights / weights.sum()
    M = misfit.T @ misfit
    expected = kernel_pca(np.linalg.eigvalsh(M)[-1] * np.eye(len(X)) - M)
    found = embed(quick_backend, "lle", X, k=8, d=4)[0]
    assert_close_up_to_sign(found, expected / np.linalg.norm(expected, axis=0), 1e-6)


def test_linear_kernel_pca_is_pca(quick_backend):
    found = embed(quick_backend, "kpca", X, kernel="linear", d=4)[0]
    assert_close_up_to_sign(found, PCA(4, svd_solver="full").fit_transform(X), 1e-9)
    np.testing.assert_allclose(
        found, embed(quick_backend, "pca", X, d=4)[0], atol=1e-9, equal_nan=False
    )
