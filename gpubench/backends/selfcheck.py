"""A quick comparison of every primitive of a back end with the CPU's.

The sizes cross each kernel's tile edges, and the data has ties, equal rows and zero-length edges.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, random_array

from gpubench.backends.base import Array, Backend
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.forces import FULL_RATE, WINDOW, Forces

BOTH_WIDTHS, WIDE_ONLY = ("float32", "float64"), ("float64",)


class Case(NamedTuple):
    compute: Callable[[Backend, str], list[Array]]
    dtypes: tuple[str, ...]
    rounding_steps: int  # the difference allowed, in eps x the largest value; 0 asks for equal bits


class Outcome(NamedTuple):
    name: str
    dtype: str
    fault: str | None


def _normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape)


def _distances(backend: Backend, dtype: str) -> list[Array]:
    points = backend.to_device(_normal(150, 37), dtype)
    return [backend.squared_distances(points[:131], points)]


def _manhattan_distances(backend: Backend, dtype: str) -> list[Array]:
    points = backend.to_device(_normal(150, 37), dtype)
    return [backend.manhattan_distances(points[:131], points)]


def _listed_distances(backend: Backend, dtype: str) -> list[Array]:
    points = backend.to_device(_normal(60, 37))
    listed = backend.to_device(np.random.default_rng(0).integers(60, size=(60, 9)), "int32")
    return [backend.listed_distances(points, points, listed)]


def _shortlist(backend: Backend, dtype: str) -> list[Array]:
    """Enough points to be thinned first. TF32 would round their products beyond the limit."""
    queries, points = (backend.to_device(_normal(n, 5), dtype) for n in (3, 2400))
    return list(backend.shortlist(queries, points, 9))


def _selection(backend: Backend, dtype: str) -> list[Array]:
    values = _normal(4, 600)
    values[2:] = values[2:].round()
    return [backend.select_smallest(backend.to_device(values, dtype), k) for k in (1, 33, 257)]


def _graph(n: int, dtype: str, seed: int) -> csr_array:
    """A ring with a chord from each node, and a zero-length edge."""
    random, nodes = np.random.default_rng(seed), np.arange(n)
    lengths = np.full((n, n), np.inf)
    lengths[nodes, random.integers(n, size=n)] = 5 * random.random(n)
    lengths[nodes, (nodes + 1) % n] = random.random(n) * (nodes > 0)
    np.fill_diagonal(lengths, np.inf)
    lengths = np.minimum(lengths, lengths.T)
    ends = np.nonzero(np.isfinite(lengths))
    return csr_array((lengths[ends].astype(dtype), np.array(ends, np.int32)), shape=(n, n))


def _floyd_warshall(backend: Backend, dtype: str) -> list[Array]:
    return backend.geodesics([_graph(135, dtype, seed) for seed in (0, 1)], "floyd-warshall")


def _search(backend: Backend, dtype: str, algorithm: str) -> list[Array]:
    """On a graph that is given with half of its edges in one direction only."""
    edges = _graph(70, dtype, 0).tocoo()
    kept = (edges.row < edges.col) | (edges.row % 2 == 0)
    one_way = csr_array((edges.data[kept], (edges.row[kept], edges.col[kept])), edges.shape)
    return backend.geodesics([backend.undirected(one_way)], algorithm, np.arange(69, 0, -2))


def _sparse_products(backend: Backend, dtype: str) -> list[Array]:
    matrix = csr_array(random_array((50, 50), density=0.7, random_state=0))
    dense = backend.to_device(_normal(50, 7))
    products = (backend.sparse_operator(matrix, turned)(dense) for turned in (False, True))
    return [*products, backend.sparse_gram(matrix)]


def _local_systems(backend: Backend, dtype: str) -> list[Array]:
    points = backend.to_device(_normal(40, 12))
    listed = backend.to_device((np.arange(40)[:, None] + np.arange(1, 20)) % 40, "int32")
    return [backend.solve_local(points, points, listed, 1e-3)]


def _layout(backend: Backend, dtype: str) -> list[Array]:
    """Row 0 has no links and the last has 59. Each row starts on top of an anchor."""
    rates = np.random.default_rng(0).integers(FULL_RATE, size=(60, 70), dtype=np.int32)
    forces = Forces(1.6, 0.9, 2, 1, 5, first_step=0.25, epochs=200, seed=2**31 - 1)
    move = backend.layout_epoch(csr_array(np.tril(rates, -1)), forces)

    def rows(d: int, n: int) -> Array:
        return backend.to_device(_normal(d, 99)[:, :n], dtype)

    return [move(rows(d, 60), rows(d, 70), rows(d, 70 + WINDOW), 7) for d in (2, 19)]


def _kmeans(backend: Backend, dtype: str) -> list[Array]:
    table = backend.to_device(_normal(7, 530), dtype)
    draws = np.random.default_rng(0).random((2, 9, 4))
    labels, inertias, iterations = backend.kmeans(table, np.array([0, 2]), np.array([2, 5]), draws)
    return [labels, inertias, iterations]


def _linear_algebra(backend: Backend, dtype: str) -> list[Array]:
    matrix, rows = _normal(150, 300) @ _normal(150, 300).T, backend.to_device(_normal(3, 150))
    values, vectors = backend.partial_eigh(backend.to_device(matrix.copy(), dtype), 140, 10)
    solved = backend.factorize(csr_array(_normal(150, 150)), 50.0)(rows)
    return [values, (vectors.T * values) @ vectors, solved]


def _stacks(backend: Backend, dtype: str) -> list[Array]:
    rows = backend.to_device(_normal(2, 40, 160), dtype)
    grams = rows @ rows.transpose(0, 2, 1)
    return [grams, backend.inverse_cholesky(grams), backend.inverse_cholesky(grams[0])]


CASES = {
    "distances": Case(_distances, BOTH_WIDTHS, 16),
    "manhattan distances": Case(_manhattan_distances, BOTH_WIDTHS, 0),
    "listed distances": Case(_listed_distances, WIDE_ONLY, 0),
    "shortlist": Case(_shortlist, ("float32",), 16),
    "selection": Case(_selection, BOTH_WIDTHS, 0),
    "floyd-warshall": Case(_floyd_warshall, BOTH_WIDTHS, 16),
    "dijkstra": Case(partial(_search, algorithm="dijkstra"), BOTH_WIDTHS, 16),
    "bellman-ford": Case(partial(_search, algorithm="bellman-ford"), BOTH_WIDTHS, 16),
    "sparse products": Case(_sparse_products, WIDE_ONLY, 64),
    "local systems": Case(_local_systems, WIDE_ONLY, 16384),
    "layout": Case(_layout, ("float32",), 1024),
    "k-means": Case(_kmeans, BOTH_WIDTHS, 256),
    "linear algebra": Case(_linear_algebra, BOTH_WIDTHS, 16384),
    "stacks of matrices": Case(_stacks, BOTH_WIDTHS, 64),
}


def run_case(backend: Backend, name: str, dtype: str) -> Outcome:
    case = CASES[name]
    expected = case.compute(CpuBackend(), dtype)
    try:
        with backend.in_use():
            found = backend.fetch(*case.compute(backend, dtype))
    except Exception as error:  # a compiler or driver error is a result of the check
        return Outcome(name, dtype, f"{type(error).__name__}: {error}")
    for got, wanted in zip(found, expected, strict=True):
        allowed = case.rounding_steps * np.finfo(dtype).eps * np.abs(wanted).max()
        worst = np.abs(got - wanted).max() if got.shape == wanted.shape else np.inf
        if not worst <= (allowed if wanted.dtype.kind == "f" else 0):
            return Outcome(name, dtype, f"differs from the CPU by {worst:.2g}")
    return Outcome(name, dtype, None)


def run_all(backend: Backend) -> Iterator[Outcome]:
    return (run_case(backend, name, dtype) for name, case in CASES.items() for dtype in case.dtypes)
