"""The report of a study. All that it shows is in run.json."""

from pathlib import Path

from gpubench.analysis.study import wording
from gpubench.data.phrases import counted
from gpubench.experiment.results import read_run
from gpubench.report import study_charts
from gpubench.report.document import Page


def page(folder: Path) -> Page:
    run = read_run(folder)
    context = {
        "run": run,
        "wording": wording,
        "headings": study_charts.HEADINGS,
    }
    title = f"A study of {counted(len(run['sets']), 'data set')}"
    return Page("study.html", title, list(study_charts.charts(run)), context)
