"""What every registered method must do. A new method is picked up from the registry."""

import numpy as np
import pytest

from gpubench.backends.cpu.backend import CpuBackend
from gpubench.grid.cells import Cell
from gpubench.methods import METHOD_NAMES, get_method
from tests.references import assert_close, blobs, embed, normal, tumours

pytestmark = pytest.mark.parametrize("method", METHOD_NAMES)
X = tumours()[:160]
GIVEN = {"k": 8, "gamma": 0.02, "d": 5}


@pytest.mark.parametrize("dense_limit", [0, 1000])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-3), ("float64", 1e-7)])
def test_every_back_end_and_solver_agree_signs_included(
    quick_backend, method, dense_limit, dtype, tolerance
):
    quick_backend.dense_eigen_limit = dense_limit
    found, answer = embed(quick_backend, method, X, dtype, **GIVEN)
    assert isinstance(answer.coordinates, quick_backend.xp.ndarray)
    assert set(answer.details) <= set(Cell("").row())
    assert found.shape == (160, 5)
    assert_close(found, embed(CpuBackend(), method, X, **GIVEN)[0], tolerance)


def test_a_smaller_d_is_the_leading_columns_if_the_method_says_so(method):
    if not get_method(method).nested:
        pytest.skip("it is fitted for each d")
    wide, narrow = (embed(CpuBackend(), method, tumours(), **GIVEN | {"d": d})[0] for d in (25, 2))
    assert_close(narrow, wide[:, :2], 1e-6)


def test_the_same_fit_twice_is_identical_and_spares_the_data(quick_backend, method):
    quick_backend.dense_eigen_limit = 0
    data = X.copy()
    first, second = (embed(quick_backend, method, data, "float32", **GIVEN)[0] for _ in "12")
    assert np.array_equal(first, second)
    assert np.array_equal(data, X)


def test_the_order_of_rows_does_not_matter(method):
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = embed(CpuBackend(), method, X[order], **GIVEN)[0]
    assert_close(shuffled, embed(CpuBackend(), method, X, **GIVEN)[0][order], 1e-7)


def test_a_large_offset_survives_float32(quick_backend, method):
    shifted = embed(quick_backend, method, X + 1e6, "float32", **GIVEN)[0]
    assert_close(shifted, embed(CpuBackend(), method, X, **GIVEN)[0], 1e-3)


@pytest.mark.parametrize("dense_limit", [0, 1000])
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(blobs(150, 6, 2, apart=1e3)[0], id="two far blobs"),
        pytest.param(np.tile(normal(40, 6), (8, 1)), id="8 copies of 40 points"),
        pytest.param(normal(150, 6) * np.r_[1e6, 1e6, np.ones(148)][:, None], id="far rows"),
        pytest.param(np.arange(150.0)[:, None] * [1, 2], id="a straight line"),
        pytest.param(normal(6, 9), id="six rows"),
    ],
)
def test_hard_data_gives_a_finite_row_for_each_row(quick_backend, method, data, dense_limit):
    quick_backend.dense_eigen_limit = dense_limit
    found = embed(quick_backend, method, data, "float32", k=5, gamma=0.1, d=3)[0]
    assert len(found) == len(data)
    assert np.isfinite(found).all()
    assert found[:, 0].std() > 0
