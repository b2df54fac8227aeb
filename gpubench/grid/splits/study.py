"""One run of `splits` from start to end: sweep the full data and each half, compare, save."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from gpubench.grid.cells import Cell
from gpubench.grid.copies import first_copies
from gpubench.grid.folder import Folder
from gpubench.grid.job import Job, Listener
from gpubench.grid.journal import Journal
from gpubench.grid.splits import answer, notes, results
from gpubench.grid.splits.choices import Scores, choices
from gpubench.grid.splits.halves import Sampling, on_full_grid, plan_for_half, subset
from gpubench.grid.splits.likeness import likeness
from gpubench.grid.splits.results import SplitsResult
from gpubench.grid.splits.unseen import Unseen, unseen_rows
from gpubench.grid.verdict import FEWEST_ROWS, too_few_labels

COMMAND = "splits"


class Study:
    """The halves of the sweep `full`. Making one raises whatever would stop it from running."""

    def __init__(self, full: Job, sampling: Sampling) -> None:
        self.full, self.sampling = full, sampling
        self.halves = sampling.draw(full.dataset.X, full.plan)
        self._half_plan = plan_for_half(full.plan, self.halves.shape[1])
        self._score = "accuracy" if len(full.dataset.class_names) > 1 else "graph_score"

    def identity(self) -> dict[str, Any]:
        return self.full.identity(COMMAND, **asdict(self.sampling))

    def default_folder(self) -> Path:
        return self.full.default_folder(COMMAND, **asdict(self.sampling))

    def run(
        self,
        folder: Folder | None = None,
        listener: Listener | None = None,
        argv: Sequence[str] = (),
    ) -> SplitsResult:
        """With a folder, carry on from what it holds and save into it."""
        listener = listener or Listener()
        if folder is None:
            with closing(sqlite3.connect("")) as temporary, self.full.backend.in_use():
                return self._run(self._journals(temporary), listener, argv)
        if folder.finished:
            result = results.load(folder.path)
            listener.reusing(
                [c for cells in result.sweeps.values() for c in cells if c.measured_at]
            )
            return result
        journals = self._journals(folder.database)
        with self.full.backend.in_use():
            result = self._run(journals, listener, argv)
        results.save(result, self.full.dataset.rows[self.halves], folder)
        settled = all(cell.fit in fits for fits, cells in _progress(journals) for cell in cells)
        if settled and not result.failed:
            folder.finish()
        return result

    def _journals(self, database: sqlite3.Connection) -> list[Journal]:
        """The full data's, then each half's."""
        return [Journal(database, f"split{number}_") for number in range(len(self.halves) + 1)]

    def _run(
        self, journals: list[Journal], listener: Listener, argv: Sequence[str]
    ) -> SplitsResult:
        if reused := [c for fits, cells in _progress(journals) for c in cells if c.fit in fits]:
            listener.reusing(reused)
        dataset, half_cells = self.full.dataset, self._half_plan.cell_count() + 1
        bar = _AllSweeps(listener, self.full.plan.cell_count() + 1 + len(self.halves) * half_cells)
        self.full.compute(journals[0], bar)
        full = self.full.cells(journals[0])

        originals = first_copies(dataset.X)
        unseen = [unseen_rows(originals, rows) for rows in self.halves]
        halves, chosen = [], []
        for index, rows in enumerate(self.halves):
            bar.name, bar.before = f"half {index + 1}", len(full) + index * half_cells
            cells, entries = self._sweep_half(rows, unseen[index], journals[index + 1], full, bar)
            halves.append(cells)
            chosen += [{"split": index + 1} | entry for entry in entries]

        header, outcomes = self.full.header(COMMAND), answer.outcomes(chosen)
        sentence = answer.sentence(outcomes, self._score)
        if self._score == "accuracy" and dataset.labels is not None:
            labelled = len(np.unique(originals[dataset.labels >= 0]))
            if labelled < FEWEST_ROWS:
                outcomes = [outcome | {"carries_over": None} for outcome in outcomes]
                sentence = f"No answer: {too_few_labels(labelled)}."
        run = header | {
            "settings": header["settings"] | asdict(self.sampling),
            "argv": argv,
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": sum(cell.seconds or 0.0 for cells in (full, *halves) for cell in cells),
            "compile_seconds": self.full.compile_seconds,
            "score": self._score,
            "half_rows": self.halves.shape[1],
            "unseen_rows": [len(rows) for rows in unseen],
            "notes": notes.about_rows(dataset, self.halves, unseen),
            "likeness": likeness(full, halves, self._score),
            "choices": chosen,
            "outcomes": outcomes,
            "answer": sentence,
        }
        return SplitsResult(json.loads(json.dumps(run)), full, halves)

    def _sweep_half(
        self,
        rows: np.ndarray,
        others: np.ndarray,
        journal: Journal,
        full: list[Cell],
        bar: Listener,
    ) -> tuple[list[Cell], list[dict[str, Any]]]:
        job = Job(subset(self.full.dataset, rows), self._half_plan, self.full.choice)
        job.compute(journal, bar)
        cells = on_full_grid(job.cells(journal), full, len(rows))
        unseen = Unseen(job, subset(self.full.dataset, others))

        def on_unseen(cell: Cell) -> Scores:
            with job.backend.in_use():  # which tells a lost device from a failed choice
                return unseen.scores(unseen.assign(cell, journal.clusters(cell)))

        enough = len(others) >= job.plan.clusters
        return cells, choices(cells, full, on_unseen if enough else None, self._score)


def _progress(journals: list[Journal]) -> list[tuple[set, list[Cell]]]:
    """Each journal's settled fits, and all its cells."""
    return [(journal.settled(), journal.cells()) for journal in journals]


class _AllSweeps(Listener):
    """Reports one sweep after another as a single run."""

    def __init__(self, listener: Listener, total: int) -> None:
        self._listener, self._total = listener, total
        self.name, self.before = "full", 0

    def working(self, activity: str, done: int, total: int) -> None:
        self._listener.working(f"{self.name}: {activity}", self.before + done, self._total)
