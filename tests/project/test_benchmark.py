"""The benchmark's two sides compute the same thing. Its times are not looked at."""

import os
from pathlib import Path

import numpy as np
import pytest

from scripts import benchmark
from tests.references import blobs


def table_rows(capsys):
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    return [[entry.strip() for entry in line.split("|")[1:-1]] for line in lines[1:]]


def test_single_fits_agree(capsys):
    benchmark.main(["fit", "--n", "250", "--d", "3", "--k", "30", "--budget", "0.001"])
    rows = table_rows(capsys)
    assert [row[0] for row in rows] == ["isomap", "lle", "kpca"]
    assert all(float(row[-1]) < 1e-6 for row in rows)


@pytest.mark.skipif(not hasattr(os, "wait4"), reason="needs POSIX's resource usage")
def test_whole_sweeps_score_alike(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    X, y = blobs(120, 5, 4, apart=2)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    benchmark.main(["sweep", str(tmp_path / "data.npz"), "--method", "kpca", "--repeats", "1"])
    ((name, *_, theirs, ours, _),) = table_rows(capsys)
    assert name == "careful, 17 of 17 cells"
    assert abs(float(theirs[:-1]) - float(ours[:-1])) < 2
