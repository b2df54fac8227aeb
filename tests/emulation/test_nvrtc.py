"""NVRTC's reports are read correctly, and its errors are not lost."""

import pytest

from tests.emulation.nvrtc import CompileError, compile_kernels
from tests.emulation.requirements import require
from tests.emulation.samples import SOUND_KERNELS, SOUND_SOURCE

# A block of 1024 threads leaves each of them 64 registers.
HOARDER = """
template <int count>
__global__ void __launch_bounds__(1024) hoard(volatile float* data) {
    float values[count];
#pragma unroll
    for (int i = 0; i < count; ++i) values[i] = data[i];
#pragma unroll
    for (int i = 0; i < count; ++i) data[i] = values[count - 1 - i];
}
"""


@pytest.fixture(scope="module", autouse=True)
def _nvrtc():
    require("nvrtc")


def test_emulator_samples_are_real_cuda_and_resources_are_per_kernel():
    resources = compile_kernels(SOUND_SOURCE, SOUND_KERNELS, "sm_75")
    assert resources["row_sums<float>"].static_shared_bytes == 32 * 4
    assert resources["row_sums<double>"].static_shared_bytes == 32 * 8
    assert resources["reverse"].static_shared_bytes == 0


def test_spill_is_seen_again_on_a_second_compilation():
    for _ in range(2):
        modest, greedy = compile_kernels(HOARDER, ["hoard<4>", "hoard<100>"], "sm_90").values()
        assert modest.spill_bytes == modest.stack_frame_bytes == 0
        assert greedy.spill_bytes > greedy.stack_frame_bytes > 0
        assert 0 < modest.registers < greedy.registers <= 64


def test_error_carries_the_log():
    source = '#line 7 "broken.cu"\n__global__ void f(float* x) { *x = INFINITY; }'
    with pytest.raises(CompileError, match=r"broken\.cu\(7\).*INFINITY"):
        compile_kernels(source, ["f"], "sm_90")
