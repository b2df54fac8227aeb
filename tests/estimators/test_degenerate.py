"""Data whose eigenvalues crowd together, vanish, or lie at the edge of the floats."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine, make_moons
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel

import gpubench
from gpubench import memory
from tests.references import assert_close, assert_close_up_to_sign, normal


def top_eigenvalues(kernel, count):
    centring = np.eye(len(kernel)) - 1 / len(kernel)
    return np.linalg.eigvalsh(centring @ kernel @ centring)[::-1][:count]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("X", "d"),
    [(load_digits().data[:300], 10), (load_wine().data, 100), (np.eye(1100), 400)],
    ids=["digits", "wine", "simplex"],
)
def test_a_kernel_that_is_nearly_the_identity_loses_no_axis(X, d, dtype):
    fitted = gpubench.KernelPCA(d, kernel="rbf", gamma=1, backend="cpu").fit(X.astype(dtype))
    assert_close(fitted.eigenvalues_, top_eigenvalues(rbf_kernel(X, gamma=1), d), 1e-4)


@pytest.mark.parametrize("X", [load_iris().data, make_moons(900, noise=0.1, random_state=0)[0]])
def test_landmarks_on_few_features_come_near_the_exact_answer(quick_backend, X):
    ours = gpubench.KernelPCA(3, kernel="rbf", n_landmarks=100, backend=quick_backend.name)
    assert_close_up_to_sign(
        ours.fit_transform(X), KernelPCA(3, kernel="rbf").fit_transform(X), 0.05
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [400, 700])
def test_isomap_on_rows_that_are_all_equally_far_apart(n, dtype):
    # Every row links to the first five, so the others are two steps of sqrt(2) apart.
    found = gpubench.Isomap(n_components=40, backend="cpu").fit_transform(np.eye(n, dtype=dtype))
    assert_close(found.T @ found, 4 * np.eye(40), 1e-3)


def test_rows_on_one_ray_have_no_cosine_embedding():
    X = abs(normal(600, 1)) * [1, 2, 3]
    with pytest.warns(UserWarning, match="Only 0 eigenvalues"):
        assert not gpubench.KernelPCA(2, kernel="cosine").fit_transform(X).any()


def test_a_vanishing_gamma_gives_the_linear_kernel():
    X = normal(40, 3)
    found = gpubench.KernelPCA(2, kernel="rbf", gamma=1e-310).fit_transform(X)
    assert_close_up_to_sign(found / np.sqrt(2e-310), KernelPCA(2).fit_transform(X), 1e-6)


def test_too_many_components_to_join_fail_their_cells_with_the_remedy(monkeypatch):
    monkeypatch.setattr(memory, "free_host_bytes", lambda: 100_000)
    options = {"method": "isomap", "k": [1, 10], "d": 2, "clusters": 2, "backend": "cpu"}
    _, scattered, whole = gpubench.sweep(normal(300, 3), **options).cells
    assert (scattered.status, whole.status) == ("failed", "ok")
    assert scattered.note.endswith("0.1 MB is free; raise k")
