import numpy as np
import pytest
from scipy.sparse import csr_array

from gpubench.backends.cpu import layout
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.forces import CROWD, FULL_RATE, WINDOW, Forces
from tests.references import assert_close, normal

FORCES = Forces(1.6, 0.9, 2, 1.5, negatives=3, first_step=0.25, epochs=10, seed=5)


def moved(backend, rates, points, anchors, shuffled, epoch=0, **changes):
    move = backend.layout_epoch(csr_array(rates, dtype="int32"), FORCES._replace(**changes))
    arrays = (backend.to_device(one, "float32") for one in (points, anchors, shuffled))
    return backend.to_host(move(*arrays, epoch))


def scene(m, n, d):
    """From no links in the first row to nearly all in the last."""
    random = np.random.default_rng(d)
    linked = random.random((m, n)) < np.linspace(0, 0.9, m)[:, None]
    rates = linked * random.integers(FULL_RATE + 1, size=(m, n))
    return rates, *(2 * normal(d, width, seed=width) for width in (m, n, n + WINDOW))


@pytest.mark.parametrize(("m", "n", "d"), [(2, 3, 1), (33, 90, 2), (257, 20, 16), (9, 300, 17)])
def test_an_epoch_descends_the_cross_entropy(backend, m, n, d):
    """Every negative sample is in one place, so which of them are drawn does not matter."""
    rates, points, anchors, shuffled = scene(m, n, d)
    shuffled[:], epoch, (a, b, attraction, repulsion, negatives, step, epochs, _) = 0.5, 3, FORCES
    due = rates * (epoch + 1) // FULL_RATE > rates * epoch // FULL_RATE
    offsets = points[:, :, None] - anchors[:, None]
    s = (offsets**2).sum(axis=0)
    pulls = np.clip(-2 * attraction * a * b * s ** (b - 1) / (1 + a * s**b) * offsets, -4, 4)
    s, count = ((points - 0.5) ** 2).sum(axis=0), due.sum(axis=1)
    push = np.clip(2 * repulsion * b / ((0.001 + s) * (1 + a * s**b)) * (points - 0.5), -4, 4)
    force = ((pulls * due).sum(axis=2) + negatives * count * push) / np.maximum(count / CROWD, 1)
    found = moved(backend, rates, points, anchors, shuffled, epoch) - points
    assert_close(found, step * (1 - epoch / epochs) * force, 0.02)


def test_negative_samples_cover_the_rows_evenly():
    """Anchor j lies on axis j, so the push along that axis counts how often it was drawn."""
    n, epochs = 20, 4000
    rates, origin = FULL_RATE * np.eye(1, n), np.zeros((n, 1))
    shuffled, changes = np.tile(np.eye(n), 2)[:, : n + WINDOW], {"attraction": 0, "epochs": 10**9}
    move = CpuBackend().layout_epoch(csr_array(rates, dtype="int32"), FORCES._replace(**changes))
    arrays = [one.astype("float32") for one in (origin, np.eye(n), shuffled)]
    shares = sum(move(*arrays, epoch)[:, 0] < 0 for epoch in range(epochs)) / epochs
    assert_close(shares, np.full(n, FORCES.negatives / n), 0.15)


@pytest.mark.parametrize("d", [2, 35])
def test_the_cuda_kernel_gives_the_cpus_bits(cuda, d):
    given = scene(300, 70, d)
    assert np.array_equal(moved(cuda, *given, 4), moved(CpuBackend(), *given, 4))


def test_how_rows_are_shared_among_threads_changes_no_bit(monkeypatch):
    given = scene(300, 70, 3)
    whole = moved(CpuBackend(), *given)
    monkeypatch.setattr(layout, "_TASK_VALUES", 500)
    assert np.array_equal(moved(CpuBackend(), *given), whole)


@pytest.mark.parametrize("b", [0.01, 50])
@pytest.mark.parametrize("size", [0, 1e-20, 1e9])
def test_extreme_distances_and_curves_give_a_bounded_move(backend, size, b):
    rates, *arrays = scene(5, 40, 2)
    points, anchors, shuffled = (np.float32(size * one) for one in arrays)
    step = np.abs(moved(backend, rates, points, anchors, shuffled, b=b) - points).max()
    assert step <= 4 * CROWD * (1 + FORCES.negatives) * FORCES.first_step
