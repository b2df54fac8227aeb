"""The logic of scripts/gpu_check.py, with no GPU. No time measured here is looked at."""

import json

import pytest

from gpubench.backends.cuda.backend import CudaBackend
from gpubench.timing.sampling import Policy
from scripts import gpu_check, stock_cupy
from scripts.gpu_check import Step, read_measurements, read_tests
from scripts.gpu_measurements import Bench, Sizes, rows_of
from tests.conftest import missing_gpu

GRID = (("k", 8), ("d", 3), ("gamma", 1e-3), ("n_init", 1))
TINY = Sizes(120, 70, 70, 80, 80, 90, 30, GRID, Policy(most=1, warm_up=False), 90, 5)
MEASURING = [step.name for step in gpu_check.STEPS if step.read is read_measurements]
REPORT = """print('{"name": "a", "status": "ok", "seconds": 0.001, "against_seconds": 0.004}')"""


def step(name, program, seconds=30):
    return Step(name, ["-c", program], seconds, read_measurements)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", MEASURING)
def test_each_measurement_runs_and_its_two_sides_agree(device, monkeypatch, name):
    gpu = CudaBackend()
    # The stand-in has no sparse matrices.
    monkeypatch.setattr(stock_cupy, "sparse_matrix", lambda one: gpu.to_device(one.toarray()))
    monkeypatch.setattr(
        stock_cupy, "sparse_gram", lambda one: gpu.to_device((one.T @ one).toarray())
    )
    rows = json.loads(
        json.dumps(list(rows_of(getattr(Bench(gpu, TINY), name.replace("-", "_"))())))
    )
    assert rows
    assert [row for row in rows if row["status"] not in ("ok", "missed")] == []


def test_a_wrong_or_raising_kernel_fails_only_its_own_row(device, monkeypatch):
    honest = CudaBackend.listed_distances
    monkeypatch.setattr(
        CudaBackend, "listed_distances", lambda *given: honest(*given) * float("nan")
    )
    monkeypatch.setattr(CudaBackend, "squared_distances", lambda *_: 1 / 0)
    rows = list(rows_of(Bench(CudaBackend(), TINY).neighbors()))
    assert [row["status"] == "failed" for row in rows] == [True] * 3 + [False] * 4
    assert (rows[0]["note"], rows[2]["note"]) == (
        "ZeroDivisionError: division by zero",
        "the outputs differ",
    )


def test_it_carries_on_past_a_crash_a_hang_and_silence(tmp_path, capsys):
    steps = [
        step("card", REPORT),
        step("crash", f"{REPORT}; import os; os.abort()"),
        step("hang", "import time; time.sleep(60)", seconds=0.5),
        step("silent", "pass"),
        step("last", REPORT),
    ]
    assert gpu_check.main(["--out", str(tmp_path / "out.json")], steps) == 1
    saved = json.loads((tmp_path / "out.json").read_text())["steps"]
    statuses = [[row["status"] for row in result["rows"]] for result in saved]
    assert statuses == [["ok"], ["ok", "failed"], ["failed"], ["failed"], ["ok"]]
    assert capsys.readouterr().out.count("4.0x") == 3
    assert gpu_check.main(["--out", str(tmp_path / "out.json"), "--only", "last"], steps) == 0


def test_steps_past_the_deadline_are_named_not_run():
    clock = iter([0, 0, 100, 100, 100]).__next__
    results = list(gpu_check.run_steps([step("first", REPORT), step("late", REPORT)], 100, clock))
    assert [result["rows"][0]["status"] for result in results] == ["ok", "not run"]
    assert gpu_check.TOTAL_SECONDS < 8 * 60


def test_tests_that_fail_or_all_skip_are_a_fault():
    (row,) = read_tests(
        "[gw0] [ 50%] PASSED tests/a.py::x[a b] \n[gw1] [100%] FAILED tests/a.py::y \n"
    )
    assert (row["status"], row["failures"]) == ("failed", ["tests/a.py::y"])
    assert read_tests("[gw0] [100%] SKIPPED tests/a.py::x")[0]["status"] == "failed"
    assert read_tests("[gw0] [100%] PASSED tests/a.py::x")[0]["status"] == "ok"


def test_with_no_gpu_it_says_so_and_saves_nothing(tmp_path, capsys):
    if not missing_gpu():
        pytest.skip("this machine has a GPU")
    assert gpu_check.main(["--out", str(tmp_path / "out.json")]) == 2
    assert "No usable GPU" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())
