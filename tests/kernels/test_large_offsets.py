"""Past n = 46,340 an offset into an n x n matrix needs 64 bits.

Such a matrix takes 8.6 GB. A GPU runs the real thing. The emulator maps one lazily, and runs only
its last rows: the kernel's source is given an offset on `blockIdx`, and nothing else changes.
"""

import mmap

import numpy as np
import pytest
from scipy.sparse import csr_array, diags_array

from gpubench.backends.cuda import catalog
from tests.conftest import opened
from tests.emulation.requirements import require

N = 46_464  # 363 tiles
TILES = N // 128


def path_graph():
    ones = np.ones(N - 1, "float32")
    return diags_array([ones, ones], offsets=[-1, 1], format="csr")


def star_parts():
    """Every node is one step from node 0, so Dijkstra needs few rounds."""
    starts = np.concatenate([[0], N - 1 + np.arange(N)]).astype("int32")
    targets = np.concatenate([np.arange(1, N), np.zeros(N - 1)]).astype("int32")
    return starts, targets, np.ones(len(targets), "float32")


@pytest.fixture
def matrix():
    require("g++")
    pages = mmap.mmap(-1, 4 * N * N, flags=mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
    pages.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(pages, "float32").reshape(N, N)


def launch_at(block, name, *arguments, grid=(1,), shared=0):
    from tests.emulation.emulator import Module

    kernel = catalog.KERNELS[name]
    source, instance = catalog.source(kernel.file), kernel.instance("float32")
    for axis, index in zip("xy", block, strict=False):
        source = source.replace(f"blockIdx.{axis}", f"(blockIdx.{axis} + {index}u)")
    source = source.replace("gridDim.x", f"{block[0] + 1}u")
    arguments = [np.int32(one) if isinstance(one, int) else one for one in arguments]
    Module(source, [instance], checked=False).launch(
        instance, grid, (256,), arguments, shared_mem=shared
    )


def test_distances_and_selection(matrix):
    places = np.arange(N, dtype="float32")[:, None]
    launch_at((TILES - 1, TILES - 1), "squared_distances", places, places, N, N, 1, matrix)
    assert np.array_equal(matrix[-1, -3:], [4, 1, 0])
    matrix[-1, -5] = -1
    scratch, chosen = np.zeros((2, N, 1), "int32")
    launch_at((N - 1,), "select_smallest", matrix, N, 1, scratch, chosen)
    assert chosen[-1, 0] == N - 5


def test_dijkstra(matrix):
    launch_at(
        (N - 1,),
        "dijkstra",
        *star_parts(),
        np.arange(N, dtype="int32"),
        N,
        np.float32(1),
        0,
        matrix,
        shared=N // 8,
    )
    assert np.array_equal(matrix[-1], [1, *[2] * (N - 2), 0])


def test_bellman_ford(matrix):
    """Its columns span every row, so one warp touches a page of each: 190 MB in all."""
    starts, targets, lengths = star_parts()
    nodes = np.arange(N, dtype="int32")
    arguments = (starts, targets, lengths, targets // 32, nodes, nodes, N, N, matrix)
    launch_at((N // 32 - 1,), "bellman_ford", *arguments, shared=32 * 46)
    assert np.array_equal(matrix[:, -1], [1, *[2] * (N - 2), 0])


def test_floyd_warshall(matrix):
    graph = path_graph()
    launch_at(
        (N - 3,), "edge_matrix", graph.indptr, graph.indices, graph.data, N, matrix, grid=(3,)
    )
    assert np.array_equal(matrix[-1, -3:], [np.inf, 1, 0])
    matrix[-128:-3, -128:] = np.inf
    square, panel = np.zeros((64, 64), "float32"), np.zeros((64, N), "float32")
    panel[:] = np.inf
    launch_at((0,), "floyd_warshall_pivot", matrix, N, N - 64, square)
    launch_at((2 * TILES - 1,), "floyd_warshall_panel", matrix, square, N, N - 64, panel)
    launch_at((TILES - 1, TILES - 1), "floyd_warshall_update", panel, N, matrix)
    matrix[-1, -3] = 99
    launch_at((2 * TILES - 1, 2 * TILES - 1), "mirror_upper", N, matrix)
    assert np.array_equal(matrix[-3:, -3:], [[0, 1, 2], [1, 0, 1], [2, 1, 0]])


@pytest.mark.gpu
@pytest.mark.parametrize("algorithm", ["floyd-warshall", "dijkstra", "bellman-ford"])
def test_a_whole_matrix_on_a_gpu(algorithm):
    with opened("gpu") as gpu:
        if gpu.free_bytes() < 5 * N * N:
            pytest.skip("the card has under 11 GB free")
        (found,) = gpu.geodesics([csr_array(star_parts()[::-1], shape=(N, N))], algorithm)
        assert np.array_equal(gpu.to_host(found[-1]), [1, *[2] * (N - 2), 0])
