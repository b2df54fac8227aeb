"""The stand-in refuses what CuPy refuses, and has CuPy's awkward habits."""

import importlib
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.emulation.emulator import KernelError, LaunchError
from tests.emulation.requirements import require
from tests.emulation.samples import SOUND_KERNELS, SOUND_SOURCE
from tests.emulation.standin import installed

HOST = np.array([[4.0, 1.0, 0.0], [1.0, 3.0, 1.0], [0.0, 1.0, 2.0]])


@pytest.fixture
def device():
    require("cupy")
    with installed() as device:
        yield device


@pytest.fixture
def cupy(device):
    return importlib.import_module("cupy")


@pytest.fixture
def matrix(cupy):
    return cupy.asarray(HOST)


@pytest.fixture
def module(cupy):
    require("g++")
    return cupy.RawModule(code=SOUND_SOURCE, name_expressions=SOUND_KERNELS)


def run(statement, cupy, matrix):
    return eval(statement, {"cupy": cupy, "np": np, "matrix": matrix, "host": HOST})


def test_modules_are_restored_even_after_an_error(cupy):
    with pytest.raises(KeyboardInterrupt), installed():
        raise KeyboardInterrupt
    assert sys.modules["cupy"] is cupy


def test_real_submodules_are_hidden(cupy):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("cupyx.scipy.sparse")


@pytest.mark.parametrize(
    "statement",
    [
        "np.asarray(matrix)",
        "host[cupy.arange(2)]",
        "matrix + host",
        "host + matrix",
        "matrix @ host",
        "matrix * [1, 2, 3]",
        "cupy.sqrt(host)",
        "cupy.sum([1, 2])",
        "cupy.concatenate([matrix, host])",
        "cupy.where(matrix > 0, matrix, host)",
        "cupy.take(host, cupy.arange(2))",
        "cupy.add(matrix, 1, out=host)",
        "cupy.add(matrix, 1, where=matrix > 0)",
        "cupy.argsort(matrix, stable=True)",
        "matrix.argsort(stable=True)",
        "cupy.max(matrix, initial=0)",
        "matrix.max(initial=0)",
        "cupy.einsum('ij->ji', matrix, out=matrix)",
        "range(matrix.argmax())",
        "cupy.zeros(matrix.argmax())",
        "matrix.reshape(matrix.argmax() - 1)",
    ],
)
def test_refused_as_by_cupy(cupy, matrix, statement):
    with pytest.raises(TypeError):
        run(statement, cupy, matrix)


@pytest.mark.parametrize("name", ["cupy.errstate", "cupy.linalg.multi_dot", "matrix.ctypes"])
def test_missing_as_from_cupy(cupy, matrix, name):
    with pytest.raises(AttributeError):
        run(name, cupy, matrix)


@pytest.mark.parametrize(
    "statement",
    [
        "np.float32(2) * matrix - 1",
        "np.float64(2) < matrix",
        "1 / matrix",
        "matrix.T @ matrix[0]",
        "matrix[np.array([2, 0])]",
        "matrix[:, [2, 0]]",
        "matrix[matrix > 1]",
        "matrix[1, 1]",
        "matrix.sum()",
        "matrix.T.astype(cupy.float32).reshape(-1)",
        "np.sqrt(matrix)",
        "np.sum(matrix, axis=0)",
        "cupy.count_nonzero(matrix)",
        "cupy.concatenate([matrix, cupy.eye(3)], axis=1)",
        "cupy.einsum('ij,jk->ik', matrix, matrix)",
        "cupy.linalg.norm(matrix, axis=1)",
        "cupy.take_along_axis(matrix, cupy.argsort(matrix, axis=1), axis=1)",
    ],
)
def test_agrees_with_numpy_and_stays_on_the_device(cupy, device, matrix, statement):
    result = run(statement, cupy, matrix)
    assert isinstance(result, cupy.ndarray)
    assert device.synchronisations == 0
    with np.errstate(divide="ignore"):
        assert_array_equal(result.get(), run(statement, np, HOST), strict=True)


def test_writes_reach_the_array_behind_a_view(cupy, matrix):
    row = matrix[0]
    assert cupy.multiply(row, 2, out=row) is row
    row += 1
    assert matrix[0].tolist() == [9, 3, 1]
    assert HOST[0].tolist() == [4, 1, 0]


def test_host_values_may_be_scattered_but_not_assigned_to_a_slice(matrix):
    matrix[[0, 1], 0] = np.array([7.0, 8.0])
    assert matrix[:, 0].tolist() == [7, 8, 0]
    with pytest.raises(ValueError, match="non-scalar"):
        matrix[0] = HOST[1]


def test_fresh_memory_is_poisoned(cupy, matrix):
    assert np.isnan(cupy.empty_like(matrix).get()).all()
    assert cupy.empty(2, np.int32).tolist() == [2**31 - 1] * 2


@pytest.mark.parametrize(
    ("statement", "is_c_order"),
    [
        ("cupy.asarray(host.T)", False),
        ("matrix.T.astype(np.float32)", False),
        ("cupy.zeros((2, 3), float, 'F')", False),
        ("matrix.T + 1", True),
        ("matrix[:, [0, 1]]", True),
        ("cupy.linalg.eigh(matrix)[1]", False),
        ("cupy.linalg.qr(matrix)[0]", False),
        ("cupy.linalg.solve(matrix, matrix)", False),
        ("cupy.linalg.cholesky(matrix.T)", True),
        ("cupy.linalg.svd(matrix[:2])[0]", True),
        ("cupy.linalg.svd(matrix[:, :2])[0]", False),
    ],
)
def test_memory_order_is_cupys(cupy, matrix, statement, is_c_order):
    flags = run(statement, cupy, matrix).flags
    assert (flags.c_contiguous, flags.f_contiguous) == (is_c_order, not is_c_order)


def test_failed_factorisation_is_silent_outside_errstate(cupy, matrix):
    import cupyx

    stack = cupy.stack([matrix, -matrix])
    with cupyx.errstate(linalg="raise"), pytest.raises(cupy.linalg.LinAlgError):
        cupy.linalg.cholesky(stack)
    good, bad = cupy.linalg.cholesky(stack).get()
    assert_allclose(good @ good.T, HOST)
    assert np.isnan(bad).all()
    assert np.isnan(cupy.linalg.solve(0 * matrix, matrix[0]).get()).all()


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("columns", [(), (4,)])
def test_triangular_solves_invert_a_cholesky_factor(cupy, batch, columns):
    from cupyx.scipy.linalg import solve_triangular

    lower = cupy.linalg.cholesky(cupy.asarray(np.broadcast_to(HOST, (*batch, 3, 3))))
    right = np.random.default_rng(0).random((3, *columns))
    stacked = cupy.asarray(np.broadcast_to(right, (*batch, *right.shape)))
    halfway = solve_triangular(lower, stacked, lower=True)
    solution = solve_triangular(lower, halfway, lower=True, trans="T").get()
    assert_allclose(solution, np.broadcast_to(np.linalg.solve(HOST, right), stacked.shape))


def test_synchronisations_are_counted(cupy, device, matrix):
    total = matrix.sum()
    for read in (bool, int, float, cupy.asnumpy, cupy.ndarray.item, cupy.ndarray.get):
        read(total)
    cupy.cuda.Device().synchronize()
    cupy.cuda.runtime.deviceSynchronize()
    assert device.synchronisations == 8


def test_memory_runs_out_and_comes_back(cupy, device):
    device.free_bytes = 1000
    view = cupy.zeros(100)[:10]
    assert cupy.cuda.runtime.memGetInfo()[0] == 200
    assert cupy.get_default_memory_pool().used_bytes() == 800
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.empty(100)
    del view
    assert (device.free_bytes, device.peak_bytes) == (1000, 800)


def test_there_is_one_device_and_it_says_that_it_is_emulated(cupy):
    runtime = cupy.cuda.runtime
    assert b"Emulated" in runtime.getDeviceProperties(0)["name"]
    with pytest.raises(runtime.CUDARuntimeError):
        runtime.getDeviceProperties(runtime.getDeviceCount())


def test_kernel_runs_on_device_arrays_only(cupy, device, module):
    kernel = module.get_function("row_sums<double>")
    sums = cupy.empty(2)
    kernel((2,), (64,), (cupy.ones((2, 256)), sums))
    assert sums.tolist() == [256, 256]
    assert device.launches == {"row_sums<double>": 1}
    with pytest.raises(TypeError, match="host array"):
        kernel((2,), (64,), (np.ones((2, 256)), sums))


def test_cached_kernel_follows_the_installed_mode(cupy, module):
    kernel = module.get_function("row_sums<double>")
    one_value_short = (cupy.ones(255), cupy.empty(1))
    with installed(checked=False):
        kernel((1,), (64,), one_value_short)
    with pytest.raises(KernelError, match="out-of-bounds read"):
        kernel((1,), (64,), one_value_short)


def test_large_shared_memory_needs_opting_in(cupy, module):
    kernel = module.get_function("reverse")
    values = cupy.arange(4, dtype=np.int32)
    launch = ((1,), (4,), (values, values, np.int32(4)))
    with pytest.raises(LaunchError, match="max_dynamic_shared_size_bytes"):
        kernel(*launch, shared_mem=50_000)
    kernel.max_dynamic_shared_size_bytes = 50_000
    kernel(*launch, shared_mem=50_000)
    assert values.tolist() == [3, 2, 1, 0]


def test_only_extern_c_kernels_need_no_name_expression(cupy):
    require("g++")
    module = cupy.RawModule(code='extern "C" __global__ void plain() {} __global__ void other() {}')
    assert module.get_function("plain").name == "plain"
    with pytest.raises(LaunchError, match="name_expressions"):
        module.get_function("other")


def test_static_shared_memory_counts_towards_the_limit(cupy):
    source = """
    extern "C" __global__ void both(int* out) {
        __shared__ int fixed[1024];
        fixed[0] = 7;
        *out = fixed[0];
    }"""
    kernel, out = cupy.RawModule(code=source).get_function("both"), cupy.zeros(1, np.int32)
    with pytest.raises(LaunchError, match="max_dynamic_shared_size_bytes is 45056"):
        kernel((1,), (1,), (out,), shared_mem=45_057)
    kernel((1,), (1,), (out,), shared_mem=45_056)
    assert out.tolist() == [7]
