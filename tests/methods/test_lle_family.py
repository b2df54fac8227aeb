"""LTSA, Hessian LLE and modified LLE."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.manifold import LocallyLinearEmbedding

import gpubench
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.errors import ImpossibleError, SolverError
from tests.references import (
    assert_close,
    assert_close_up_to_sign,
    blobs,
    brute_neighbors,
    embed,
    normal,
    swiss_roll,
)

THEIRS = {"ltsa": "ltsa", "hlle": "hessian", "mlle": "modified"}
EACH = pytest.mark.parametrize("method", THEIRS)
# In 20 features, so that k is under p. An even count, so that no row is modified LLE's median.
BENT = np.tanh(np.random.default_rng(0).random((300, 3)) @ normal(3, 20))


@EACH
@pytest.mark.parametrize(("X", "k", "d"), [(swiss_roll(300), 12, 2), (BENT, 16, 3)])
@pytest.mark.parametrize("solver", ["dense", "lanczos", "subspace"])
def test_each_solver_equals_scikit_learn(quick_backend, method, X, k, d, solver):
    quick_backend.dense_eigen_limit = 1000 * (solver == "dense")
    quick_backend.subspace_sizes = lambda dtype: range(1000 * (solver == "subspace"))
    found, answer = embed(quick_backend, method, X, k=k, d=d)
    expected = LocallyLinearEmbedding(
        n_neighbors=k, n_components=d, method=THEIRS[method], eigen_solver="dense"
    )
    assert answer.details["eigensolver"] == solver
    assert_close_up_to_sign(found, expected.fit_transform(X), 1e-6)
    assert answer.eigenvalues.sum() == pytest.approx(expected.reconstruction_error_, rel=1e-6)


def test_the_papers_hessian_estimator(quick_backend):
    X, M = swiss_roll(200), np.zeros((200, 200))
    for near in brute_neighbors(X, 12)[0]:
        T = np.linalg.svd(X[near] - X[near].mean(axis=0))[0][:, :2]
        products = [a * b for a, b in combinations_with_replacement(T.T, 2)]
        H = np.linalg.qr(np.column_stack([np.ones(12), T, *products]))[0][:, 3:]
        M[np.ix_(near, near)] += H @ H.T
    found = embed(quick_backend, "hlle", X, k=12, d=2, terms="quadratic")[0]
    assert_close_up_to_sign(found, np.linalg.eigh(M)[1][:, 1:3], 1e-6)


@given(st.integers(0, 999), st.integers(1, 2), st.sampled_from(["all", "quadratic"]))
def test_a_flat_sheet_comes_back_as_a_linear_image_of_itself(seed, d, terms):
    sheet = np.indices([64 // 8 ** (d - 1)] * d).reshape(d, -1).T + normal(64, d, seed=seed) / 10
    X = sheet @ normal(d, 5, seed=seed + 1)
    found, answer = embed(CpuBackend(), "hlle", X, k=30, d=d, terms=terms)
    centred = sheet - sheet.mean(axis=0)
    assert answer.details["null_space"] == d + 1
    assert_close(found @ (found.T @ centred), centred, 1e-6)


@EACH
@pytest.mark.parametrize(
    "X",
    [
        pytest.param(blobs(240, 4, 12, apart=100)[0], id="12 groups"),
        pytest.param(np.vstack([swiss_roll(200), np.tile([1.0, 2, 3], (40, 1))]), id="40 copies"),
        pytest.param(np.tile(normal(30, 4), (8, 1)), id="8 copies of all"),
        pytest.param(np.linspace(0, 1, 240)[:, None] ** 2 * [1, 2, 3], id="a line"),
        pytest.param(normal(240, 100), id="rows that are nobody's neighbour"),
    ],
)
def test_degenerate_data_has_one_answer(quick_backend, method, X):
    expected, dense = embed(CpuBackend(), method, X, k=10, d=2)
    quick_backend.dense_eigen_limit = 0
    found, answer = embed(quick_backend, method, X, k=10, d=2)
    assert answer.details["null_space"] == dense.details["null_space"]
    assert_close(found, expected, 1e-4)
    with_constant = np.c_[found, np.full(240, 240**-0.5)]
    assert_close(with_constant.T @ with_constant, np.eye(3), 1e-8)


@pytest.mark.parametrize(("method", "least"), [("ltsa", 5), ("hlle", 10), ("mlle", 4)])
def test_an_impossible_setting_is_skipped_with_its_reason(method, least):
    options = {"k": [least - 1, least], "d": [3, 5], "clusters": 2, "backend": "cpu"}
    result = gpubench.sweep(normal(60, 4), method=method, **options)
    assert [cell.status for cell in result.cells[1:]] == ["skipped", "skipped", "ok", "skipped"]
    assert result.cells[1].note == f"d = 3 needs at least {least} neighbours, and k is {least - 1}"
    assert result.cells[4].note == "d = 5 is more than the number of features, 4"


def test_patches_that_say_nothing_are_impossible():
    with pytest.raises(ImpossibleError, match="no patch"):
        embed(CpuBackend(), "mlle", np.eye(20), k=3, d=2)


def test_patches_that_cannot_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr(CpuBackend, "free_bytes", staticmethod(lambda: 10**8))
    with pytest.raises(MemoryError, match="lower k"):
        embed(CpuBackend(), "mlle", normal(300, 3), k=299, d=2)


def test_a_silent_failure_of_the_gpus_batched_solver_is_caught(cuda, monkeypatch):
    honest = cuda.xp.linalg.eigh
    monkeypatch.setattr(cuda.xp.linalg, "eigh", lambda grams: honest(grams * cuda.xp.eye(9)))
    with pytest.raises(SolverError, match="could not be decomposed"):
        embed(cuda, "ltsa", normal(30, 3), k=9, d=2)
