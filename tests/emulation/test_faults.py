"""The emulator reports each kind of fault, at its line, and the process lives on."""

import re

import numpy as np
import pytest

from tests.emulation.emulator import ORDERS, KernelError, Module
from tests.emulation.requirements import require
from tests.emulation.samples import FAULTY_SOURCE


def expected_reports() -> dict[str, str]:
    """Read the report for each kernel from the comment on its faulty line."""
    reports = {}
    for number, line in enumerate(FAULTY_SOURCE.splitlines()):
        if declaration := re.match(r"__global__ void (\w+)", line):
            kernel = declaration[1]
        if comment := re.search(r"// fault: (.+)", line):
            reports[kernel] = rf"{kernel}: {comment[1]}.* at faulty_kernels\.cu:{number}\b"
    return reports


REPORTS = expected_reports()


@pytest.fixture(scope="module")
def checked():
    require("g++")
    return Module(FAULTY_SOURCE, list(REPORTS))


@pytest.fixture(scope="module")
def fast():
    require("g++")
    return Module(FAULTY_SOURCE, list(REPORTS), checked=False)


def launch(module, kernel, order="forward"):
    module.launch(kernel, (2,), (64,), [np.zeros(128, np.int32)], shared_mem=256, order=order)


@pytest.mark.parametrize("kernel", REPORTS)
def test_fault_is_reported_at_its_line(checked, kernel):
    with pytest.raises(KernelError, match=REPORTS[kernel]):
        launch(checked, kernel)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kernel", [name for name, report in REPORTS.items() if "race" in report])
def test_race_is_found_in_any_order(checked, kernel, order):
    with pytest.raises(KernelError, match="race"):
        launch(checked, kernel, order)


def test_report_names_the_memory_and_both_threads(checked):
    details = "thread 63 of block 0, at byte 0 of shared tile .* thread 0 of the same block"
    with pytest.raises(KernelError, match=details):
        launch(checked, "missing_barrier")
    with pytest.raises(KernelError, match=r"of argument 0 .* of another block"):
        launch(checked, "blocks_collide")


@pytest.mark.parametrize("kernel", ["barriers_in_two_branches", "shuffle_in_a_branch"])
def test_fast_mode_still_checks_synchronisation(fast, kernel):
    with pytest.raises(KernelError, match=REPORTS[kernel]):
        launch(fast, kernel)


def test_fast_mode_notices_a_write_beside_an_array(fast):
    with pytest.raises(KernelError, match="out-of-bounds write beside argument 0"):
        launch(fast, "write_before_the_start")


def test_fast_mode_survives_crash_after_crash(fast):
    for _ in range(2):
        with pytest.raises(KernelError, match="illegal access"):
            fast.launch("blocks_collide", (1,), (1,), [None])
