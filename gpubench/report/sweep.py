"""The report of a sweep."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from gpubench.analysis.answer import Answer
from gpubench.analysis.pick import best_by_labels
from gpubench.data.phrases import counted
from gpubench.experiment.results import SweepResult, load
from gpubench.grid.cells import RAW
from gpubench.report import facts, grid_charts
from gpubench.report.charts import Chart
from gpubench.report.count_curve import count_curve
from gpubench.report.document import Page
from gpubench.report.explorer import embedding_figure, explorer_data
from gpubench.report.formats import bracketed, duration, fixed, points
from gpubench.report.names import ACCURACY, GRAPH_SCORE, cell_name
from gpubench.report.side_by_side import rounded
from gpubench.report.tables import Interval, intervals
from gpubench.report.trouble_spots import trouble_spots

_ROLES = {"verdict": "the verdict", "pick": "the pick", "best": "its method's finalist"}
_MEASURES = {"accuracy": "Gain in accuracy, points", "ari": "Gain in ARI, points"}


def page(folder: Path) -> Page:
    return page_of(load(folder))


def page_of(result: SweepResult) -> Page:
    run = result.run
    score = GRAPH_SCORE if result.labels is None else ACCURACY
    charts = [
        count_curve(result),
        _gains(run.get("gains") or []),
        grid_charts.score_lines({"": result}, score),
        grid_charts.heat_maps(result, score),
        grid_charts.trade_offs(result, score),
        grid_charts.stage_times({"": result}),
        embedding_figure(result),
        trouble_spots(result),
    ]
    context = {
        "result": result,
        "run": run,
        "cells": result.grid,
        "raw": result.raw,
        "pick": result.pick,
        "answer": Answer(result, cell_name),
        "best": best_by_labels(cell for cell in result.grid if cell.method != RAW),
        "labelled": result.labels is not None,
        "score": score,
        "unfinished": Counter(
            (cell.status, cell.method, cell.note) for cell in result.grid if cell.status != "ok"
        ),
        "components": {c.k: c.components for c in result.cells if (c.components or 1) > 1},
        "explorer_data": partial(explorer_data, result, score),
    }
    return Page("sweep.html", f"Sweep of {facts.data_name(run)}", charts, context)


def across(runs: Mapping[str, SweepResult]) -> Page:
    """Several sweeps, matched cell by cell."""
    results = runs.values()
    score = GRAPH_SCORE if any(result.labels is None for result in results) else ACCURACY
    grids = [{rounded(cell.identity()): cell for cell in result.grid} for result in results]
    named = {place: cell_name(cell) for grid in grids for place, cell in grid.items()}
    rows = {place: [grid.get(place) for grid in grids] for place in named}

    lead = "; ".join(f"{name} took {duration(runs[name].run['seconds'])}" for name in runs) + "."
    scored = ([value for value in map(score.of, row) if value is not None] for row in rows.values())
    gaps = [max(row) - min(row) for row in scored if len(row) == len(runs)]
    if gaps and len({result.run["data"]["fingerprint"] for result in results}) == 1:
        differs = (
            f"differs by a median of {median(gaps):.1f} points, and by {max(gaps):.1f} at most"
        )
        lead += f" Over the {counted(len(gaps), 'setting')} that they share, the {score.name} "
        lead += f"{'is the same' if max(gaps) < 0.05 else differs}."

    columns = [f"{name}: {what}" for what in (score.axis, "time") for name in runs]
    table = [["Setting", *columns]] + [
        [named[place]]
        + [fixed(score.of(cell), 1) or cell.status if cell else "" for cell in row]
        + [duration(cell.seconds_unshared) if cell else "" for cell in row]
        for place, row in rows.items()
    ]
    headings = {
        "score-lines": (
            f"The best {score.name} across the grid",
            "Each point is a run's highest there. A dashed line is that run's raw k-means.",
        ),
        "stage-times": ("Time per stage", "On one scale. Each sweep ran once."),
    }
    charts = [grid_charts.score_lines(runs, score), grid_charts.stage_times(runs)]
    context = {"lead": lead, "table": table, "headings": headings}
    return Page("side_by_side.html", f"{len(runs)} sweeps side by side", charts, context)


def _gains(gains: list[dict[str, Any]]) -> Chart:
    # The verdict's cell is also its method's finalist, and needs only one row.
    named = {cell_name(entry) for entry in gains if entry["role"] == "verdict"}
    embedded = (entry for entry in gains if entry["method"] != RAW)
    shown = [e for e in embedded if not (e["role"] == "best" and cell_name(e) in named)]

    def interval(entry: dict[str, Any], measure: str) -> Interval:
        gain, low, high = (entry[measure][part] for part in ("gain", "low", "high"))
        text = f"{points(gain)} {bracketed(points(low), points(high))}"
        remark = f"{_ROLES.get(entry['role'], entry['role'])}: {entry['verdict']}"
        return Interval(cell_name(entry), 100 * gain, 100 * low, 100 * high, text, remark)

    groups = {title: [interval(e, measure) for e in shown] for measure, title in _MEASURES.items()}
    return Chart("gains", intervals(groups, "points over raw k-means"))
