"""Filling in the quality measures of finished cells."""

from collections.abc import Sequence

import numpy as np

from gpubench.backends.base import Array
from gpubench.grid.cells import Cell
from gpubench.grid.journal import Journal
from gpubench.grid.reruns import stored_embedding
from gpubench.scores.quality import Subject, measure_quality
from gpubench.stages.workspace import Workspace

_ALL_ROWS_UP_TO, _SAMPLE = 1000, 500
_CELLS_AT_ONCE = 10  # they share the data's distances, and are all held on the device


def query_rows(n: int, seed: int) -> np.ndarray:
    """Every row of small data; otherwise a sample, so that the cost grows only as n log n."""
    if n <= _ALL_ROWS_UP_TO:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, _SAMPLE, replace=False))


def add_quality(
    work: Workspace, journal: Journal, cells: Sequence[Cell], queries: np.ndarray
) -> None:
    for start in range(0, len(cells), _CELLS_AT_ONCE):
        batch = cells[start : start + _CELLS_AT_ONCE]
        subjects = _subjects(work, journal, batch, queries)
        measured = measure_quality(work.backend, work.points.values, subjects, queries)
        for cell, quality in zip(batch, measured, strict=True):
            cell.trustworthiness, cell.continuity, cell.residual_variance = quality


def _subjects(
    work: Workspace, journal: Journal, cells: Sequence[Cell], queries: np.ndarray
) -> list[Subject]:
    """A method that keeps geodesics is held to those of its own graph."""
    to_device = work.backend.to_device
    ks = {cell.k for cell in cells if cell.geodesics and cell.k}
    paths: dict[int | None, Array] = {
        k: work.geodesics(k, queries).distances for k in sorted(ks, reverse=True)
    }
    return [
        Subject(
            to_device(stored_embedding(journal, cell)), paths[cell.k] if cell.geodesics else None
        )
        for cell in cells
    ]
