"""The tuner's rules, on a scripted clock. No time that is measured here is looked at."""

import itertools
import json
from dataclasses import replace

import pytest

import gpubench
from gpubench.backends import choice
from gpubench.backends.cuda.tuning import DEFAULT_TUNING
from gpubench.cli.main import main
from gpubench.stages import tuner
from gpubench.stages.tuner import Tuner, tuned_backend
from tests.references import blobs

MEASURE = Tuner.measure  # before conftest.py replaces it
TUNED = replace(DEFAULT_TUNING, measured=True, patch=4, team=16, dense_eigen_limit=77)


@pytest.fixture(autouse=True)
def _no_record_yet(monkeypatch, tmp_path):
    monkeypatch.setattr(choice, "cache_folder", lambda: tmp_path / "cache")


def small_tuner(tick=1e-4, **options):
    return Tuner(40, 50, 3, (128,), 2, now=itertools.count(0, tick).__next__, **options)


def test_every_measurement_runs_and_a_tie_keeps_the_defaults(cuda, monkeypatch):
    monkeypatch.setattr(type(cuda), "subspace_floor", 0)
    tuning = MEASURE(small_tuner())
    assert tuning.measured
    kept = ("patch", "slice_bytes", "team", "sparse_geodesics")
    assert all(getattr(tuning, name) == getattr(DEFAULT_TUNING, name) for name in kept)
    # With equal times: 3 sources x 3,000 edges, against 40^3 relaxations.
    assert tuning.floyd_warshall_density == 0.1


@pytest.mark.parametrize(("cost", "winner"), [(0.95, DEFAULT_TUNING), (0.8, TUNED)])
def test_a_default_gives_way_only_to_a_clear_gain(cost, winner):
    assert tuner._quickest(DEFAULT_TUNING, [TUNED], {DEFAULT_TUNING: 1, TUNED: cost}.get) == winner


@pytest.mark.parametrize(
    ("budget", "limits"), [(1e6, (3072, 6144, 1024)), (-1, (2500, 8000, 4000))]
)
def test_a_solver_serves_as_far_as_it_wins_and_time_allows(monkeypatch, budget, limits):
    def seconds(_, solver, n, dtype):
        slow = 64 if dtype == "float64" else 1
        return {"dense": (n / 3000) ** 3, "lanczos": 1, "subspace": slow * (n / 5000) ** 2}[solver]

    monkeypatch.setattr(Tuner, "_eigen_seconds", seconds)
    found = Tuner(budget=budget)._with_eigensolvers(DEFAULT_TUNING)
    assert (
        found.dense_eigen_limit,
        found.subspace_limit_float32,
        found.subspace_limit_float64,
    ) == limits


def test_a_busy_or_full_card_is_not_measured(device):
    assert MEASURE(small_tuner(tick=1.0)) is None
    device.free_bytes = 6_000_000
    assert MEASURE(Tuner(now=lambda: 0)) is None


def test_choices_are_checked_remembered_shown_and_recorded(device, monkeypatch, capsys, tmp_path):
    calls = []
    monkeypatch.setattr(Tuner, "measure", lambda _: calls.append(1) or TUNED)
    assert [tuned_backend("cuda").backend.tuning for _ in "12"] == [TUNED] * 2
    assert len(calls) == 1
    assert device.launches["dijkstra<double, 16>"]

    X, y = blobs(60, 3, 2)
    gpubench.sweep(X, y, method="pca", d=2, n_init=1, backend="cuda", out=tmp_path / "run")
    assert json.loads((tmp_path / "run/run.json").read_text())["tuning"] == vars(TUNED)
    assert "dense eigen limit 77" in (tmp_path / "run/report.html").read_text("utf-8")

    assert main(["doctor"]) == 0
    assert len(calls) == 2
    assert "the dense solver up to 77," in capsys.readouterr().out


def test_an_unmeasured_card_is_used_and_tried_again_by_the_next_process(device, monkeypatch):
    monkeypatch.setattr(Tuner, "measure", lambda _: None)
    assert tuned_backend("cuda").backend.tuning == DEFAULT_TUNING
    assert tuned_backend("cuda", on_check=pytest.fail).backend.name == "cuda"
    assert not choice.cache_folder().exists()
