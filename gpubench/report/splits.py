"""The report of `splits`."""

from pathlib import Path

from gpubench.analysis.splits.answer import CHOOSER_NAMES
from gpubench.analysis.splits.notes import about_cells
from gpubench.analysis.splits.results import load_splits
from gpubench.analysis.splits.stability import ALL_METHODS
from gpubench.report import facts, splits_charts
from gpubench.report.document import Page
from gpubench.report.names import ACCURACY, GRAPH_SCORE


def page(folder: Path) -> Page:
    result = load_splits(folder)
    run = result.run
    score = ACCURACY if run["score"] == ACCURACY.column else GRAPH_SCORE
    charts = [
        splits_charts.carried_gains(run),
        splits_charts.good_settings(result),
        splits_charts.half_against_full(result),
    ]
    failures, skips = about_cells(result)
    context = {
        "run": run,
        "score": score,
        "cell_count": len(result.full) - 1,
        "choosers": CHOOSER_NAMES,
        "all_methods": ALL_METHODS,
        "most_drawn": splits_charts.MOST_DRAWN,
        "failures": failures,
        "skips": skips,
    }
    return Page("splits.html", f"Splits of {facts.data_name(run)}", charts, context)
