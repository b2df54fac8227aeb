"""Correct kernels give correct answers, and wrong launches are refused."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.emulation.emulator import ORDERS, BuildError, KernelError, LaunchError, Module
from tests.emulation.emulator.build import build_library
from tests.emulation.requirements import require
from tests.emulation.samples import SOUND_KERNELS, SOUND_SOURCE

WIDTHS = [("float", np.float32), ("double", np.float64)]
INTS = np.arange(8, dtype=np.int32)
EIGHT = np.int32(8)


@pytest.fixture(scope="module", autouse=True)
def _compiler():
    require("g++")


@pytest.fixture(scope="module", params=[True, False], ids=["checked", "fast"])
def module(request):
    return Module(SOUND_SOURCE, SOUND_KERNELS, checked=request.param)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("c_type", "dtype"), WIDTHS)
def test_reduction_with_vector_loads(module, c_type, dtype, order):
    rows = np.arange(3 * 256, dtype=dtype).reshape(3, 256)
    sums = np.zeros(3, dtype)
    module.launch(f"row_sums<{c_type}>", (3,), (64,), [rows, sums], order=order)
    assert_array_equal(sums, rows.sum(axis=1))


def test_view_keeps_its_misalignment():
    rows = np.zeros(258)[2:]
    module = Module(SOUND_SOURCE, SOUND_KERNELS)
    with pytest.raises(KernelError, match="misaligned"):
        module.launch("row_sums<double>", (1,), (64,), [rows, np.zeros(1)])


def test_overlapping_arguments_alias(module):
    values = np.arange(12, dtype=np.int32)
    module.launch("reverse", (1,), (8,), [values[:8], values[4:], EIGHT], shared_mem=32)
    assert values.tolist() == [0, 1, 2, 3, 7, 6, 5, 4, 3, 2, 1, 0]


def test_neighbouring_bytes_do_not_race(module):
    numbers = np.zeros(180, np.uint8)
    module.launch("number_bytes", (2, 3), (5, 3, 2), [numbers])
    assert_array_equal(numbers, np.arange(180))


@pytest.mark.parametrize("order", ORDERS)
def test_collectives(module, order):
    rows = np.zeros((11, 32), np.int64)
    module.launch("collectives", (1,), (32,), [rows], order=order)
    for lane in range(32):
        lowest_bit = (lane & -lane).bit_length()
        assert rows[:, lane].tolist() == [
            31 - lane,
            lane // 8 * 8 + 3,
            lane - 2 if lane >= 2 else lane,
            lane + 2 if lane % 16 < 14 else lane,
            lane ^ 5,
            0xAAAAAAAA,
            0xF << (lane // 4 * 4),
            1,
            5,
            1,
            lane.bit_count() + 100 * lowest_bit + 10_000 * (32 - lane.bit_length()),
        ]


def test_atomics_and_relaxed_reads_do_not_race(module):
    cells = np.array([0, 99, 0, 0, 2**33 - 1, 0, 0], np.uint64)
    module.launch("atomics", (2,), (32,), [cells])
    assert cells.tolist() == [sum(range(64)), 3, 63, 2**64 - 1, 2**32, 7, 64]


@pytest.mark.parametrize(("c_type", "dtype"), WIDTHS)
def test_arithmetic_keeps_its_width(module, c_type, dtype):
    results = np.zeros(5, dtype)
    module.launch(f"arithmetic<{c_type}>", (1,), (1,), [dtype(4), results])
    expected = [4, 4, 2 * np.exp(4) + np.expm1(4), results.itemsize, 20]
    assert_allclose(results, expected, rtol=4 * np.finfo(dtype).eps)


def test_order_decides_who_runs_first(module):
    def arrivals(order):
        record = np.zeros(32, np.int32)
        module.launch("record_arrivals", (4,), (8,), [np.zeros(1, np.int32), record], order=order)
        return record.tolist()

    assert arrivals("forward") == list(range(32))
    assert arrivals("reverse") == list(reversed(range(32)))
    assert arrivals("shuffled") not in (arrivals("forward"), arrivals("reverse"))
    assert sorted(arrivals("shuffled")) == list(range(32))


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ([INTS, INTS], "takes 3 arguments, but got 2"),
        ([INTS, INTS, 8], "a scalar of int32, but is a scalar of int64"),
        ([INTS, INTS, INTS], "a scalar of int32, but is an array"),
        ([EIGHT, INTS, EIGHT], "an array of int32, but is a scalar"),
        ([INTS.astype(np.uint32), INTS, EIGHT], "an array of int32, but is an array of uint32"),
        ([INTS, INTS[::2], EIGHT], "argument 1 of reverse is not C-contiguous"),
    ],
)
def test_arguments_must_fit_the_signature(module, args, complaint):
    with pytest.raises(TypeError, match=complaint):
        module.launch("reverse", (1,), (8,), args, shared_mem=32)


@pytest.mark.parametrize(
    ("grid", "block", "shared_mem"),
    [
        ((0,), (8,), 32),
        ((1, 65_536), (8,), 32),
        ((1, 1, 1, 1), (8,), 32),
        ((1,), (33, 32), 32),
        ((1,), (1, 1, 65), 32),
        ((1,), (8,), 228 * 1024),
    ],
)
def test_launch_limits(module, grid, block, shared_mem):
    with pytest.raises(LaunchError):
        module.launch("reverse", grid, block, [INTS, INTS, EIGHT], shared_mem=shared_mem)


def test_build_error_names_its_line():
    with pytest.raises(BuildError, match=r"broken\.cu:2.*undeclared"):
        Module('#line 1 "broken.cu"\n\n__global__ void f() { undeclared(); }', ["f"])


def test_racing_builds_share_one_cached_library(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def build(source):
        return build_library(source, ["f"], checked=False)

    source = "__global__ void f() {}"
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(build, [source, source])
    built_at = first.stat().st_mtime_ns
    assert first == second == build(source)
    assert first.stat().st_mtime_ns == built_at
    assert build("__global__ void f(int) {}") != first
