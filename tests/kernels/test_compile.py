"""Every kernel compiles for every supported card, and the catalog tells the truth about it."""

import re

import pytest

from gpubench.backends.cuda import catalog, geodesics, kmeans
from tests.emulation.nvrtc import compile_kernels
from tests.emulation.requirements import require

SHARED_BYTES = 48 << 10


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_90", "sm_100"])
@pytest.mark.parametrize("file", catalog.FILES)
def test_kernels_compile_and_stay_in_registers(file, arch):
    require("nvrtc")
    tunings = (catalog.DEFAULT_TUNING, *catalog.ALTERNATIVES)
    names = sorted({name for tuning in tunings for name in catalog.instances(file, tuning)})
    compiled = compile_kernels(catalog.source(file), names, arch, catalog.OPTIONS)
    for name, used in compiled.items():
        assert (used.spill_bytes, used.stack_frame_bytes) == (0, 0), name
        dynamic = geodesics.STAGING_BYTES if name.startswith("dijkstra") else 0
        assert used.static_shared_bytes + dynamic <= SHARED_BYTES, name


def test_the_catalog_lists_every_kernel_with_its_parameters():
    declared = {}
    for file in catalog.kernel_folder().glob("*.cu"):
        pattern = r"__global__ void __launch_bounds__\(.*?\)\s+(\w+)\((.*?)\)"
        for name, parameters in re.findall(pattern, file.read_text(), re.DOTALL):
            types = [one.replace("const ", "").split()[0] for one in parameters.split(",")]
            declared[name] = (file.name, " ".join(types))
        assert file.read_text().count("__global__") == sum(
            f == file.name for f, _ in declared.values()
        )
    assert declared == {k.name: (k.file, k.parameters) for k in catalog.KERNELS.values()}


@pytest.mark.parametrize(
    ("file", "name", "value"),
    [
        ("common.cuh", "THREADS", catalog.THREADS),
        ("common.cuh", "WARP", catalog.WARP),
        ("tile.cuh", "TILE_SIDE", catalog.TILE_SIDE),
        ("floyd_warshall.cu", "PIVOTS", geodesics.PIVOTS),
        ("kmeans.cu", "GROUP", kmeans.GROUP),
    ],
)
def test_launchers_use_the_sizes_that_the_kernels_do(file, name, value):
    assert f"constexpr int {name} = {value};" in catalog.source(file)
