import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

from gpubench.methods.parameters import KERNELS
from gpubench.stages.kernel_matrix import KernelMatrix
from gpubench.stages.points import Points
from tests.references import assert_close, normal


def centred(matrix):
    return matrix - matrix.mean(axis=0) - matrix.mean(axis=1, keepdims=True) + matrix.mean()


def built(backend, X, name, gamma):
    backend.block_bytes = 32 * 20**2  # tiles of 20 rows
    kernel = KernelMatrix(Points.upload(backend, X), name, gamma, 3, 1.0)
    matrix, exponent = kernel.matrix(backend, np.dtype("float64"))
    return centred(backend.to_host(matrix)) * 4.0**exponent


@pytest.mark.parametrize("n", [19, 20, 21, 65])
@pytest.mark.parametrize("name", KERNELS)
def test_tiles_make_scikit_learns_matrix(quick_backend, name, n):
    X = normal(n, 5) + 1
    expected = pairwise_kernels(X, metric=name, gamma=0.2, filter_params=True)
    assert_close(built(quick_backend, X, name, 0.2), centred(expected), 1e-12)


def test_rbf_keeps_its_digits_within_a_far_group(quick_backend):
    X = normal(50, 5) + 1e7 * (np.arange(50) < 20)[:, None]
    expected = np.exp(-0.2 * cdist(X, X, "sqeuclidean"))
    assert_close(built(quick_backend, X, "rbf", 0.2), centred(expected), 1e-12)
