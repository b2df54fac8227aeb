import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from gpubench.backends.cpu.backend import CpuBackend
from gpubench.errors import SolverError
from gpubench.stages import lanczos
from gpubench.stages.eigen import Symmetric, top_eigenpairs
from tests.references import assert_close, normal

N = 420
ROTATION = ortho_group.rvs(N, random_state=0)
SPECTRA = {
    "decaying": 1 / np.arange(1, N + 1),
    "larger negative ones": np.linspace(1, -3, N),
    "nearly flat": np.linspace(1, 0.9, N),
    "rank 3": np.r_[3, 2, 1, np.zeros(N - 3)],
    "5 copies": np.r_[np.full(5, 2), 1 / np.arange(1, N - 4)],
    "more copies than a block": np.r_[np.full(24, 1.01), 1 / np.arange(1, N - 23) ** 0.1],
    "identity": np.ones(N),
}


def with_spectrum(values):
    return (ROTATION * values) @ ROTATION.T


def solve(backend, matrix, count, dtype="float64"):
    values, vectors, solver = top_eigenpairs(
        backend, Symmetric.of(backend, backend.to_device(matrix, dtype)), count
    )
    return values, backend.to_host(vectors), solver


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("dense_limit", [0, N])
@pytest.mark.parametrize("name", SPECTRA)
def test_known_spectra(quick_backend, name, dense_limit, dtype, tolerance):
    quick_backend.dense_eigen_limit = dense_limit
    matrix, top = with_spectrum(SPECTRA[name]), SPECTRA[name][:30]
    values, vectors, solver = solve(quick_backend, matrix, 30, dtype)
    assert ("lanczos" in solver) == (dense_limit == 0)
    assert_close(values, top[top > 0], tolerance)
    assert_close(vectors @ matrix, values[:, None] * vectors, 20 * tolerance)
    assert_close(vectors @ vectors.T, np.eye(len(values)), tolerance)


@pytest.mark.parametrize("diagonal", [np.zeros(N), np.r_[2.0, 1.0, np.zeros(N - 2)]])
def test_exact_zeros_do_not_break_the_iteration(quick_backend, diagonal):
    quick_backend.dense_eigen_limit = 0
    values, vectors, solver = solve(quick_backend, np.diag(diagonal), 5)
    assert solver == "lanczos"
    np.testing.assert_allclose(values, diagonal[diagonal > 0], 1e-13)
    np.testing.assert_allclose(vectors, np.eye(len(values), N), atol=1e-12)


def test_every_solver_gives_the_same_signs(quick_backend):
    matrix = with_spectrum(SPECTRA["decaying"])
    quick_backend.dense_eigen_limit = 0
    iterated = solve(quick_backend, matrix, 12)[1]
    quick_backend.dense_eigen_limit = N
    assert_close(solve(quick_backend, matrix, 12)[1], iterated, 1e-10)
    assert (iterated.max(axis=1) > -0.999 * iterated.min(axis=1)).all()


def test_centring_leaves_the_matrix_as_it_is(quick_backend):
    root = normal(50, 4) + 3
    matrix = quick_backend.to_device(root @ root.T)
    values = top_eigenpairs(quick_backend, Symmetric.centred(quick_backend, matrix), 10).values
    assert_close(values, np.linalg.svd(root - root.mean(axis=0))[1] ** 2, 1e-12)
    assert np.array_equal(quick_backend.to_host(matrix), root @ root.T)


@pytest.mark.parametrize(
    "spoil", [lambda rows: rows[::-1], lambda rows: rows * np.nan, lambda rows: rows * 0]
)
def test_a_wrong_answer_is_redone_or_refused(monkeypatch, spoil):
    honest = lanczos.largest_eigenpairs

    def faulty(*arguments, **options):
        values, vectors = honest(*arguments, **options)
        return values, spoil(vectors)

    monkeypatch.setattr(lanczos, "largest_eigenpairs", faulty)
    backend, matrix = CpuBackend(), with_spectrum(SPECTRA["decaying"])
    values, _, solver = solve(backend, matrix, 4)
    assert solver == "dense"
    assert_close(values, SPECTRA["decaying"][:4], 1e-12)

    monkeypatch.setattr(backend, "free_bytes", lambda: 1000)
    with pytest.raises(SolverError, match=r"lanczos: .* dense: it would need 8\.5 MB"):
        solve(backend, matrix, 4)


@given(st.integers(1, 90), st.integers(0, 1000))
def test_random_symmetric_matrices(count, seed):
    noise = normal(N, N, seed=seed)
    values = solve(CpuBackend(), noise + noise.T, count)[0]
    assert_close(values, np.linalg.eigvalsh(noise + noise.T)[::-1][:count], 1e-12)
