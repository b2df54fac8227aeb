"""The batched eigensolver. Only a GPU chooses it, but the CPU can run the same code."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpubench.backends.cpu.backend import CpuBackend
from gpubench.stages import subspace
from gpubench.stages.eigen import Symmetric, top_request
from tests.references import assert_close, blobs, embed, normal, swiss_roll, tumours
from tests.stages.test_eigen import SPECTRA, N, with_spectrum

LIKE_ISOMAP = np.r_[1 / np.arange(1, 211), -0.8 / np.arange(210, 0, -1)]


def batching(backend):
    backend.subspace_sizes = lambda dtype: range(10**6)
    return backend


def solve(backend, matrices, count, dtype="float64"):
    requests = [
        top_request(batching(backend), Symmetric.of(backend, backend.to_device(one, dtype)), count)
        for one in matrices
    ]
    solved = requests[0].solve(backend, [request.problem for request in requests])
    return [pairs._replace(vectors=backend.to_host(pairs.vectors)) for pairs in solved]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-12)])
def test_a_batch_of_known_spectra(quick_backend, dtype, tolerance):
    spectra = SPECTRA | {"like Isomap": LIKE_ISOMAP, "zero": np.zeros(N)}
    matrices = list(map(with_spectrum, spectra.values()))
    solved = dict(zip(spectra, solve(quick_backend, matrices, 30, dtype), strict=True))
    assert not len(solved.pop("zero").values)
    for matrix, (name, (values, vectors, _)) in zip(matrices, solved.items(), strict=False):
        top = spectra[name][:30]
        assert_close(values, top[top > 0], tolerance)
        assert_close(vectors @ matrix, values[:, None] * vectors, 20 * tolerance)
        assert_close(vectors @ vectors.T, np.eye(len(values)), tolerance)
    assert {solved[name].solver for name in ("decaying", "5 copies", "like Isomap")} == {"subspace"}
    assert solved["larger negative ones"].solver != "subspace"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_matrix_has_the_same_bits_in_any_batch(quick_backend, dtype):
    matrices = [with_spectrum(one) for one in (SPECTRA["decaying"] ** 3, LIKE_ISOMAP)]
    together = solve(quick_backend, [*matrices, *matrices, *matrices], 20, dtype)
    for matrix, pairs in zip(matrices, together, strict=False):
        (alone,) = solve(quick_backend, [matrix], 20, dtype)
        assert np.array_equal(alone.vectors, pairs.vectors)


@pytest.mark.parametrize("spoil", [lambda rows: rows + 1e-3, lambda rows: 2 * rows])
def test_a_wrong_span_is_redone(monkeypatch, spoil):
    honest = subspace.leading_spans
    monkeypatch.setattr(subspace, "leading_spans", lambda *given: list(map(spoil, honest(*given))))
    ((values, _, solver),) = solve(CpuBackend(), [with_spectrum(LIKE_ISOMAP)], 5)
    assert solver == "lanczos"
    assert_close(values, LIKE_ISOMAP[:5], 1e-12)
    assert (
        embed(batching(CpuBackend()), "lle", tumours(), k=8, d=3)[1].details["eigensolver"]
        == "lanczos"
    )


def test_rounding_that_keeps_a_residual_from_its_limit_ends_the_iteration():
    matrix = with_spectrum(LIKE_ISOMAP).astype("float32")
    (span,) = subspace.leading_spans(CpuBackend(), [[matrix]], 20, 3e-8, 1e-9)
    values = np.linalg.eigvalsh(span @ matrix @ span.T)[::-1]
    assert_close(values[:20], LIKE_ISOMAP[:20], 1e-6)


@given(st.integers(1, 60), st.floats(0.3, 3), st.floats(0, 2))
def test_any_rate_of_decay_beside_any_negative_part(count, power, negative):
    positive = np.arange(1, 211) ** -power
    ((values, _, _),) = solve(
        CpuBackend(), [with_spectrum(np.r_[positive, -negative * positive])], count
    )
    assert_close(values, positive[:count], 1e-12)


@pytest.mark.parametrize("method", ["isomap", "lle", "kpca"])
@pytest.mark.parametrize("X", [tumours()[:300], swiss_roll(300)], ids=["tumours", "roll"])
def test_methods_get_the_dense_solvers_embedding(quick_backend, method, X):
    found, answer = embed(batching(quick_backend), method, X, k=9, gamma=0.02, d=12)
    assert answer.details["eigensolver"] == "subspace"
    assert_close(found, embed(CpuBackend(), method, X, k=9, gamma=0.02, d=12)[0], 1e-7)


@pytest.mark.parametrize(("groups", "d"), [(3, 2), (28, 40), (50, 2)])
def test_the_null_vectors_of_components_take_no_room_in_the_block(quick_backend, groups, d):
    X = blobs(400, 8, groups, apart=100)[0]
    found, answer = embed(batching(quick_backend), "lle", X, k=7, d=d)
    assert answer.details["null_space"] == groups
    assert answer.details["eigensolver"] == "subspace"
    assert_close(found, embed(CpuBackend(), "lle", X, k=7, d=d)[0], 1e-6)


def test_too_few_rows_for_the_block_go_to_another_solver():
    answer = embed(batching(CpuBackend()), "kpca", normal(100, 5), gamma=0.1, d=30)[1]
    assert answer.details["eigensolver"] == "dense"


def test_a_null_space_beyond_the_block_goes_to_another_solver(quick_backend):
    """Each of 50 lines has a coordinate that LTSA leaves free, beside its constant."""
    X = np.c_[normal(400), 100 * (np.arange(400) % 50)]
    found, answer = embed(batching(quick_backend), "ltsa", X, k=7, d=1)
    assert answer.details["null_space"] == 100
    assert answer.details["eigensolver"] != "subspace"
    assert_close(found, embed(CpuBackend(), "ltsa", X, k=7, d=1)[0], 1e-6)
