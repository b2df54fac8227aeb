"""Diffusion maps, against the definition in docs/methods.md written out with dense matrices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from gpubench.backends.cpu.backend import CpuBackend
from gpubench.methods import get_method
from gpubench.methods.base import Parameters
from gpubench.stages.workspace import Workspace
from tests.references import assert_close, assert_close_up_to_sign, embed, normal, tumours


def walk(distances, k, alpha=0.5, bandwidth=1.0):
    """Return the transition matrix, and the stationary law."""
    s = np.sort(distances, axis=1)[:, k]
    linked = distances <= np.maximum.outer(s, s)
    K = linked * np.exp(-(distances**2) / (bandwidth * np.add.outer(s**2, s**2) / 2))
    K /= np.outer(K.sum(axis=1), K.sum(axis=1)) ** alpha
    return K / K.sum(axis=1, keepdims=True), K.sum(axis=1) / K.sum()


def reference(distances, k, d, time=1, **options):
    P, stationary = walk(distances, k, **options)
    values, vectors = np.linalg.eig(P)
    top = np.argsort(-values.real)[1 : d + 1]
    psi = vectors[:, top].real
    return psi / np.sqrt(stationary @ psi**2) * values[top].real ** time


@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0, "time": 0}, {"alpha": 1, "time": 7.5, "bandwidth": 0.3}]
)
def test_it_equals_the_dense_reference(quick_backend, options):
    X, quick_backend.dense_eigen_limit = tumours()[:200], 0
    found = embed(quick_backend, "diffusion", X, k=9, d=6, **options)[0]
    assert_close_up_to_sign(found, reference(cdist(X, X), 9, 6, **options), 1e-8)


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "precomputed"])
def test_it_takes_any_metric(metric):
    X, backend = tumours()[:100], CpuBackend()
    distances = cdist(X, X, "cosine" if metric == "cosine" else "cityblock")
    work = Workspace(backend, distances if metric == "precomputed" else X, "float64", metric=metric)
    answer = get_method("diffusion").embed(work, Parameters(3, k=9))
    assert_close_up_to_sign(answer.in_user_units(backend), reference(distances, 9, 3), 1e-8)
    assert np.array_equal(answer.extension()(backend, work.X), answer.in_user_units(backend))


@given(st.integers(0, 999), st.floats(1e-150, 1e150))
def test_distances_in_it_are_diffusion_distances_in_any_units(seed, unit):
    """After so many steps, the negative eigenvalues that are left out no longer count."""
    X = normal(40, 2, seed=seed) * [8, 1]
    P, stationary = walk(cdist(X, X), 12)
    found = embed(CpuBackend(), "diffusion", X * unit, k=12, d=39, time=30)[0]
    assert 0 < found.shape[1] < 39
    assert_close(pdist(found), pdist(np.linalg.matrix_power(P, 30) / np.sqrt(stationary)), 1e-7)


def test_an_unseen_row_lands_where_it_would_have_been_fitted(quick_backend):
    line = np.linspace(0, 1, 301)[:, None] ** 1.1
    found, answer = embed(quick_backend, "diffusion", line[::2], k=6, d=2)
    placed = quick_backend.to_host(answer.extension()(quick_backend, line[1::2]))
    assert_close(placed, (found[1:] + found[:-1]) / 2, 0.02)
