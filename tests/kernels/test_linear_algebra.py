import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.sparse import csr_array
from sklearn.neighbors import kneighbors_graph

from gpubench.backends.cpu import products
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda import linalg as cuda_linalg
from tests.references import assert_close, normal

CPU = CpuBackend()
WIDTHS = [("float32", 1e-5), ("float64", 1e-13)]


@pytest.mark.parametrize(("dtype", "tolerance"), WIDTHS)
@given(st.integers(1, 20), st.integers(1, 40), st.integers(1, 40))
def test_thin_products_in_either_layout(dtype, tolerance, count, inner, outer):
    rows, matrix = 1 + normal(count, inner) ** 2, 1 + normal(inner, outer, seed=1) ** 2
    for order in "CF":
        found = CPU.product(rows.astype(dtype), matrix.astype(dtype, order))
        assert found.dtype == dtype
        assert_close(found, rows @ matrix, tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), WIDTHS)
@pytest.mark.parametrize("n", [1, 7, 8, 9, 100, 1501])
def test_symmetric_products(n, dtype, tolerance):
    rows, matrix = normal(11, n), normal(n, n) + normal(n, n).T
    found = CPU.symmetric_product(rows.astype(dtype), matrix.astype(dtype))
    assert_close(found, rows @ matrix, tolerance)


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    rows, matrix = normal(9, 1100), normal(1100, 1100)

    def results(threads):
        monkeypatch.setattr(products, "thread_count", lambda: threads)
        return CPU.product(rows, matrix), CPU.product(rows, matrix.T)

    assert all(map(np.array_equal, results(1), results(5)))


@pytest.mark.parametrize("k", [2, 30])
@pytest.mark.parametrize("n", [33, 127, 128, 129, 257, 900])
def test_a_nearly_singular_system_is_solved_as_stably_as_by_lapack(n, k):
    misfit = csr_array(np.eye(n) - kneighbors_graph(normal(n, 2), k).toarray() / k)
    matrix, rows = (misfit.T @ misfit).toarray() + 1e-11 * np.eye(n), normal(21, n, seed=1)

    def backward_error(solved):
        return np.abs(solved @ matrix - rows).max() / np.abs(solved).max() / matrix.max()

    lapack = linalg.cho_solve(linalg.cho_factor(matrix), rows.T).T
    assert backward_error(CPU.factorize(misfit, 1e-11)(rows)) < 4 * backward_error(lapack) + 1e-15


@pytest.mark.parametrize(("k", "p"), [(1, 1), (7, 3), (8, 20), (9, 9), (33, 5), (257, 4)])
def test_local_systems(quick_backend, k, p):
    points, queries = normal(50, p), normal(20, p, seed=1)
    listed = np.random.default_rng(0).integers(50, size=(20, k), dtype=np.int32)
    listed[0], queries[0] = 3, points[3]  # a Gram matrix of zeros
    given = map(quick_backend.to_device, (queries, points, listed))
    found = quick_backend.to_host(quick_backend.solve_local(*given, 1e-3))
    for solved, query, near in zip(found, queries, listed, strict=True):
        gram = (points[near] - query) @ (points[near] - query).T
        gram += 1e-3 * (gram.trace() or 1) * np.eye(k)
        assert_close(solved, linalg.solve(gram, np.ones(k)), 1e-11)


@pytest.mark.parametrize("n", [31, 64, 65, 150])
def test_a_factor_in_panels_solves_as_lapack_does(cuda, monkeypatch, n):
    monkeypatch.setattr(cuda_linalg, "PANEL_ROWS", 32)
    matrix, rows = normal(n, n), normal(5, n, seed=1)
    found = cuda.factorize(csr_array(matrix), 3.0)(cuda.to_device(rows))
    expected = linalg.solve(matrix.T @ matrix + 3 * np.eye(n), rows.T).T
    assert_close(cuda.to_host(found), expected, 1e-12)


def test_a_singular_local_system_is_not_finite(quick_backend):
    points, listed = quick_backend.to_device(np.ones((4, 2))), np.zeros((4, 3), "int32")
    solved = quick_backend.solve_local(points, points, quick_backend.to_device(listed), 0.0)
    assert not np.isfinite(quick_backend.to_host(solved)).any()


def test_arrays_of_any_type_and_layout_come_in_one_transfer(cuda):
    given = [np.array([True]), normal(3, 5).T, np.int32([1, 2, 3]), np.zeros((0, 4)), np.array(2.5)]
    found = cuda.fetch(*map(cuda.xp.asarray, given), cuda.xp.arange(6)[::-2])
    for one, expected in zip(found, [*given, np.array([5, 3, 1])], strict=True):
        assert (one.dtype, one.flags.aligned) == (expected.dtype, True)
        assert np.array_equal(one, expected)
