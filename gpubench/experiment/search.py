"""What a run says about its neighbour search."""

from collections.abc import Collection
from typing import Any

from gpubench.backends.base import Backend
from gpubench.grid.job import Job
from gpubench.stages import inverted_file
from gpubench.stages.workspace import Workspace

_PATIENCE = 60  # seconds
# What the graph score's search and the joining of components add to each pair, in features.
_OVERHEAD = 100


def slow_search_warning(backend: Backend, job: Job) -> str:
    """Return a sentence if measuring every pair of rows will take minutes, or else nothing."""
    settings, n, p = job.plan.settings, job.size, job.dataset.X.shape[1]
    could_gain = n > inverted_file.EXACT_UP_TO and settings.metric != "precomputed"
    terms = n * n * (p * (4 if settings.metric == "manhattan" else 1) + _OVERHEAD)
    if settings.neighbors != "exact" or not could_gain or terms < _PATIENCE * backend.search_rate:
        return ""
    return (
        f"The exact neighbour search measures every pair of the {n:,} rows, which will take "
        "minutes or more. With --neighbors approximate it is far quicker, and still finds at "
        "least 95% of the neighbours."
    )


def recall_entry(work: Workspace, ks: Collection[int]) -> dict[str, Any] | None:
    """For run.json: the lowest recall at any of these k, if an approximate search was asked for."""
    if work.search == "exact":
        return None
    lowest = work.recall(ks)
    sentence = (
        f"Neighbours are approximate: each row was measured against {lowest.candidates:,} of the "
        f"{work.n:,}. On a sample of {lowest.sample_rows:,} rows that found {lowest.recall:.1%} of "
        f"the true {lowest.k} nearest (recall {lowest.recall:.3f})."
        if work.approximate
        else f"Neighbours are exact (recall 1): up to {inverted_file.EXACT_UP_TO:,} rows, that is "
        "as quick."
    )
    return lowest._asdict() | {"sentence": sentence}
