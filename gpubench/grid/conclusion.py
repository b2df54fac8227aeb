"""What a finished grid says: the pick, the verdict and the finalists' quality."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpubench.backends.base import Backend
from gpubench.data.dataset import Dataset
from gpubench.grid import reruns
from gpubench.grid.cells import Cell
from gpubench.grid.copies import first_copies
from gpubench.grid.journal import Journal
from gpubench.grid.pick import best_by_labels, pick_without_labels
from gpubench.grid.plan import RAW, Plan
from gpubench.grid.quality import add_quality, query_rows
from gpubench.grid.rebuild import rebuild_line
from gpubench.grid.runner import describe_error
from gpubench.grid.verdict import Verdict, reach_verdict
from gpubench.scores.quality import NEIGHBORS, Quality
from gpubench.stages.workspace import Workspace


class Conclusion(NamedTuple):
    entries: dict[str, Any]  # for run.json
    clusters: np.ndarray | None
    embedding: np.ndarray | None


def conclude(
    work: Workspace, dataset: Dataset, plan: Plan, cells: list[Cell], journal: Journal
) -> Conclusion:
    """Also fills in the quality measures of the cells that get them."""
    settings, steps = plan.settings, _Steps(work.backend)
    embedded = [cell for cell in cells if cell.method != RAW]
    pick, shown = pick_without_labels(cells), pick_without_labels(embedded)

    verdict = Verdict(None, None)
    if dataset.labels is not None:
        with steps.attempt("verdict"):
            originals = first_copies(dataset.X)
            rerun = partial(reruns.rerun, work, plan, journal, originals)
            verdict = reach_verdict(
                cells, dataset.labels, originals, journal.clusters, rerun, settings.seed
            )

    measured = _to_measure(embedded, verdict, settings.quality)
    queries = query_rows(len(dataset.X), settings.seed)
    with steps.attempt("quality"):
        add_quality(work, journal, measured, queries)

    return Conclusion(
        {
            "pick": pick and pick.identity(),
            "embedding": shown and shown.identity(),
            "rebuild": pick and rebuild_line(plan, shown or embedded[0]),
            "verdict": verdict.word,
            "verdict_sentence": verdict.sentence,
            "gains": [comparison.entry() for comparison in verdict.comparisons],
            "fresh_seeds": reruns.SEEDS,
            "quality": [
                cell.identity() | {name: getattr(cell, name) for name in Quality._fields}
                for cell in measured
            ],
            "quality_neighbors": NEIGHBORS,
            "quality_rows": len(queries),
            "conclusion_seconds": steps.seconds,
            "conclusion_errors": steps.errors,
        },
        journal.clusters(pick) if pick else None,
        journal.embedding(shown.fit, shown.d) if shown and shown.d else None,
    )


def _to_measure(embedded: list[Cell], verdict: Verdict, which: str) -> list[Cell]:
    """The finalists are the cells that the summary names, or else each method's own pick."""
    living = [cell for cell in embedded if cell.status == "ok"]
    if which == "all":
        return living
    methods = {cell.method for cell in living}
    named = [pick_without_labels(living), best_by_labels(living)]
    named += [comparison.cell for comparison in verdict.comparisons] or [
        pick_without_labels(cell for cell in living if cell.method == method) for method in methods
    ]
    return [cell for cell in living if cell in named]


class _Steps:
    """Times the steps that follow the grid, and keeps a failure in one from losing the sweep."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.seconds: dict[str, float] = {}
        self.errors: dict[str, str] = {}

    @contextmanager
    def attempt(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        except Exception as error:
            self._backend.raise_if_lost(error)
            self.errors[step] = describe_error(error)
        self.seconds[step] = time.perf_counter() - start
