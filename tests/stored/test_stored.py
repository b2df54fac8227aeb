"""Results that a release stored open whole. Never rewrite a folder here: add another."""

import csv
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import gpubench
from gpubench.analysis.splits.results import load_splits
from gpubench.cli.main import main
from gpubench.report.pages import render
from gpubench.timing.results import load as load_comparison

HERE = Path(__file__).parent


def assert_whole(file, rows):
    def text(value):
        return (
            " ".join(map(str, value))
            if isinstance(value, list)
            else str("" if value is None else value)
        )

    with file.open(newline="") as opened:
        for stored, row in zip(csv.DictReader(opened), rows, strict=True):
            stored.pop("split", None)
            assert stored == {name: text(row[name]) for name in stored}


def test_a_sweep_of_format_1():
    result = gpubench.load(HERE / "sweep-1")
    assert_whole(HERE / "sweep-1/cells.csv", [cell.row() for cell in result.cells])
    assert (result.pick, result.run["verdict"]) == (result.raw, "no clear difference")
    assert (result.clusters_of(result.pick) == result.labels).mean() in (0.1, 0.9)
    shown = result.cell(**result.run["embedding"])
    assert result.embedding_of(shown).shape == (40, shown.d)
    with pytest.raises(gpubench.InputError, match="format 1 hold only the pick's"):
        result.clusters_of(shown)
    assert result.run["verdict_sentence"] in render([HERE / "sweep-1"])


def test_splits_of_format_1():
    result = load_splits(HERE / "splits-1")
    assert_whole(HERE / "splits-1/cells.csv", [cell.row() for cell in result.full])
    assert_whole(HERE / "splits-1/halves.csv", [c.row() for half in result.halves for c in half])
    assert result.run["answer"].partition(":")[0] in render([HERE / "splits-1"])


def test_a_comparison_of_format_1():
    result = load_comparison(HERE / "compare-1")
    assert_whole(HERE / "compare-1/timings.csv", map(asdict, result.timings))
    assert len(result.speedups) == len(result.run["speedups"]) > 0
    assert "scikit-learn" in render([HERE / "compare-1"])


@pytest.mark.parametrize("name", ["sweep-1", "splits-1", "compare-1"])
def test_each_gives_a_report_and_figures(name, tmp_path):
    shutil.copytree(HERE / name, tmp_path / name)
    assert (
        main(["report", str(tmp_path / name), "--figures", str(tmp_path), "--format", "svg"]) == 0
    )
    assert list(tmp_path.glob("*.svg"))
