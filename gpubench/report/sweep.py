"""The report of one sweep."""

from collections import Counter
from pathlib import Path
from typing import Any

from gpubench.analysis.pick import best_by_labels
from gpubench.experiment.results import load
from gpubench.grid.cells import RAW
from gpubench.report import facts, grid_charts
from gpubench.report.document import Page
from gpubench.report.embedding_charts import MOST_POINTS, embedding_chart
from gpubench.report.figures import Chart
from gpubench.report.formats import bracketed, points
from gpubench.report.names import ACCURACY, GRAPH_SCORE, cell_name
from gpubench.report.tables import Interval, Intervals
from gpubench.report.trouble_spots import trouble_spots

_ROLES = {"verdict": "the verdict", "pick": "the pick", "best": "its method's finalist"}
_MEASURES = {"accuracy": "Gain in accuracy, points", "ari": "Gain in ARI, points"}


def page(folder: Path) -> Page:
    result = load(folder)
    run = result.run
    score = GRAPH_SCORE if result.labels is None else ACCURACY
    charts = [
        _gains(run.get("gains") or []),
        grid_charts.score_lines(result, score),
        grid_charts.heat_maps(result, score),
        grid_charts.trade_offs(result, score),
        grid_charts.stage_times(result),
        embedding_chart(result),
        trouble_spots(result),
    ]
    context = {
        "run": run,
        "cells": result.cells,
        "raw": result.raw,
        "pick": result.pick,
        "best": best_by_labels(cell for cell in result.cells if cell.method != RAW),
        "labelled": result.labels is not None,
        "score": score,
        "unfinished": Counter(
            (cell.status, cell.method, cell.note) for cell in result.cells if cell.status != "ok"
        ),
        "components": {c.k: c.components for c in result.cells if (c.components or 1) > 1},
        "most_points": MOST_POINTS,
        "shape": facts.data_shape(run),
        "device": facts.device_name(run),
        "facts": facts.facts(run),
    }
    return Page("sweep.html", f"Sweep of {facts.data_name(run)}", charts, context)


def _gains(gains: list[dict[str, Any]]) -> Chart:
    # The verdict's cell is also its method's finalist, and needs only one row.
    named = {cell_name(entry) for entry in gains if entry["role"] == "verdict"}
    embedded = (entry for entry in gains if entry["method"] != RAW)
    shown = [e for e in embedded if not (e["role"] == "best" and cell_name(e) in named)]

    def interval(entry: dict[str, Any], measure: str) -> Interval:
        gain, low, high = (entry[measure][part] for part in ("gain", "low", "high"))
        text = f"{points(gain)} {bracketed(points(low), points(high))}"
        remark = f"{_ROLES.get(entry['role'], entry['role'])}: {entry['verdict']}"
        drawn = Interval(cell_name(entry), 100 * gain, 100 * low, 100 * high, text, remark=remark)
        return drawn.coloured_by_sign()

    rows = {measure: [interval(entry, measure) for entry in shown] for measure in _MEASURES}
    reach = [end for intervals in rows.values() for row in intervals for end in (row.low, row.high)]
    panels = [
        Intervals(title, "points over raw k-means", rows[measure], reach=reach)
        for measure, title in _MEASURES.items()
    ]
    return Chart("gains", panels if shown else [])
