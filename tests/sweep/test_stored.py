"""Results that a release stored open whole. Never rewrite the folder: add another."""

import csv
from pathlib import Path

import gpubench
from gpubench.report.pages import render

FOLDER = Path(__file__).with_name("format-1")


def test_format_1_opens_whole():
    result = gpubench.load(FOLDER)
    with (FOLDER / "cells.csv").open(newline="") as file:
        for stored, cell in zip(csv.DictReader(file), result.cells, strict=True):
            read = {name: "" if value is None else str(value) for name, value in cell.row().items()}
            assert stored.items() <= read.items()
    assert (result.pick, result.run["verdict"]) == (result.raw, "no clear difference")
    assert (result.clusters == result.labels).mean() in (0.1, 0.9)
    assert result.embedding.shape == (40, result.run["embedding"]["d"])
    assert result.run["verdict_sentence"] in render([FOLDER])
