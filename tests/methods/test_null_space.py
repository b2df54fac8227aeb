"""Any basis of a null space is a valid answer, so ours must be the same one every time."""

import numpy as np
import pytest

from gpubench.backends.cpu.backend import CpuBackend
from tests.references import assert_close, blobs, embed, normal


@pytest.mark.parametrize("method", ["lle", "spectral"])
@pytest.mark.parametrize("groups", [3, 28])  # 28 is more than a Lanczos block finds at once
def test_the_basis_depends_on_neither_d_nor_solver_nor_back_end(quick_backend, method, groups):
    X, group = blobs(448, 8, groups, apart=100)
    dense = CpuBackend()
    dense.dense_eigen_limit = len(X)
    expected = embed(dense, method, X, k=7, d=40)[0]

    quick_backend.dense_eigen_limit = 0
    for d in 2, 40:
        found, answer = embed(quick_backend, method, X, k=7, d=d)
        assert answer.details["null_space"] == answer.details["components"] == groups
        assert answer.details["eigensolver"] != "dense"
        assert_close(found, expected[:, :d], 1e-6)
    # A null vector is constant on each component, and the constant vector is not among them.
    nulls = expected[:, : groups - 1]
    assert_close(nulls, nulls[group], 1e-6)
    assert np.linalg.matrix_rank(np.c_[nulls, np.ones(len(X))], tol=1e-4) == groups


def test_a_connected_graph_can_have_a_larger_null_space(quick_backend):
    """A point between two tight groups takes neighbours from both, and neither takes it."""
    X = np.vstack([normal(30, 3) / 10 + 5, normal(30, 3) / 10 - 5, np.zeros(3)])
    X[30:60] = -X[:30]
    found, answer = embed(quick_backend, "lle", X, k=6, d=2)
    assert (answer.details["components"], answer.details["null_space"]) == (1, 2)
    assert_close(
        found[:, 0] * np.sign(found[0, 0]), np.r_[np.ones(30), -np.ones(30), 0] / 60**0.5, 1e-6
    )


def test_a_null_space_too_large_to_iterate_on(quick_backend):
    quick_backend.dense_eigen_limit = 0
    found, answer = embed(quick_backend, "lle", normal(420, 2), k=1, d=2)
    assert answer.details["null_space"] == answer.details["components"] > 100
    assert_close(found.T @ found, np.eye(2), 1e-9)
