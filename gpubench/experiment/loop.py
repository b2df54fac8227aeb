"""The one loop behind every command: find the missing cells, compute them, store them."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from gpubench.errors import InputError, describe_error
from gpubench.experiment import provenance
from gpubench.experiment.local import Executor
from gpubench.experiment.refit import refit
from gpubench.experiment.runner import Runner, embed_alone
from gpubench.experiment.store import Store
from gpubench.experiment.tasks import Row, Task, clusters_name
from gpubench.grid.cells import RAW, Cell
from gpubench.grid.job import Job
from gpubench.grid.plan import Fit
from gpubench.methods import METHOD_NAMES
from gpubench.methods.base import Embedding


class Listener:
    """Hears how a run is going. This one ignores it all."""

    def reusing(self, cells: Sequence[Cell]) -> None:
        """These cells come from an earlier run."""

    def replacing(self, method: str) -> None:
        """An earlier run's cells of this method are dropped, since it has been edited."""

    def working(self, activity: str, done: int, total: int) -> None:
        """`done` of `total` cells are finished, and `activity` starts."""


def needed_bytes(executor: Executor, job: Job) -> int:
    """Return the most memory that a method needs, or raise InputError if none of them fits."""
    kinds = {(fit.method, fit.landmarks): fit for fit in job.plan.fits[1:]}
    rooms = [executor.capacity(job, fit) for fit in kinds.values()]
    if not any(room.batch for room in rooms):
        raise InputError(min(rooms).refusal)
    return max(room.needed for room in rooms if room.batch)


def identity(executor: Executor, job: Job, command: str, **more: Any) -> dict[str, Any]:
    """What all cells of one folder have in common."""
    place = executor.place()
    return {
        "command": command,
        **job.identity(),
        **more,
        "code": [provenance.code_digest(), provenance.versions()],
        "back end": place["backend"],
        "device": place["machine"],
    }


class Experiment:
    """Some jobs of one plan, and the store that holds their cells."""

    def __init__(
        self,
        jobs: Sequence[Job],
        executor: Executor,
        store: Store,
        listener: Listener | None = None,
    ) -> None:
        self.jobs, self.executor, self.store = jobs, executor, store
        self._listener = listener or Listener()
        self.score_errors: dict[str, str] = {}

    def run(self, on_batch: Callable[[], None] = lambda: None) -> None:
        self._drop_stale_rows()
        reused = [row.cell for job in range(len(self.jobs)) for row in self.store.table(job)]
        if reused:
            self._listener.reusing(reused)
        missing = [self._missing(number) for number in range(len(self.jobs))]
        done = len(reused)
        total = done + sum(len(task.dimensions) for tasks in missing for task in tasks)

        def announce(job: Job, activity: str) -> None:
            self._listener.working(f"{job.name}: {activity}" if job.name else activity, done, total)

        for number, (job, tasks) in enumerate(zip(self.jobs, missing, strict=True)):
            if tasks:
                with closing(self.executor.batches(job, tasks, partial(announce, job))) as batches:
                    for records in batches:
                        self.store.add(number, records)
                        done += sum(len(record.rows) for record in records)
                        on_batch()
            self._add_scores(number, partial(announce, job))
        self._listener.working("concluding", done, total)

    @property
    def runner(self) -> Runner:
        """Of the first job, in this process."""
        return self.executor.runner(self.jobs[0])

    def cells(self, job: int = 0) -> list[Cell]:
        return [row.cell for row in self.store.table(job)]

    def row_of(self, cell: Cell, job: int = 0) -> Row:
        return next(row for row in self.store.rows[job].values() if row.cell is cell)

    def clusters_of(self, cell: Cell) -> np.ndarray:
        return np.asarray(self.store.array(clusters_name(cell)), np.int32)

    def embedding_of(self, cell: Cell, job: int = 0) -> np.ndarray:
        """One that an earlier run had no room to keep is fitted again."""
        if cell.method == RAW:
            return self.jobs[job].data().X
        if (embedding := self.store.array(cell.fit_id)) is None:
            embedding = self.refit(cell, job).in_user_units(self.executor.backend)
        return embedding[:, : cell.d]

    def refit(self, cell: Cell, job: int = 0) -> Embedding:
        row, plan, data = self.row_of(cell, job), self.jobs[job].plan, self.jobs[job].data()
        backend, settings = self.executor.backend, plan.settings
        for fit in plan.fits:
            if fit.key == row.fit_key:
                return embed_alone(backend, data.X, plan, fit, row.solved_d)
        # It is from an earlier run's grid.
        keywords = row.keywords | {
            "d": row.solved_d,
            "dtype": settings.dtype,
            "seed": settings.seed,
        }
        method = plan.methods.get(cell.method) if cell.method not in METHOD_NAMES else None
        return refit(backend, data, cell.method, method, keywords)

    def header(self, command: str, argv: Sequence[str]) -> dict[str, Any]:
        """The keys that every run.json of an experiment has."""
        job, every = self.jobs[0], [self.cells(number) for number in range(len(self.jobs))]
        return {
            **provenance.header(command, argv, job.dataset, job.plan, job.fingerprint),
            "settings": job.plan.options(every[0]),
            **self.executor.place(),
            "seconds": sum(cell.seconds or 0.0 for cells in every for cell in cells),
            "compile_seconds": self.executor.compile_seconds,
            "score_errors": self.score_errors,
        }

    def _drop_stale_rows(self) -> None:
        """Those are the cells that did not finish, and all those of a method that was edited."""
        plan, known = self.jobs[0].plan, self.store.fact("methods", {})
        edited = []
        for name, method in plan.methods.items():
            before = known.get(name, {"version": method.version, "swept": []})
            if before["version"] != method.version:
                edited.append(name)
                self._listener.replacing(name)
            swept = dict.fromkeys(
                [*before["swept"] * (name not in edited), *plan.swept.get(name, ())]
            )
            known[name] = {"version": method.version, "code": method.code, "swept": list(swept)}
        for job, rows in self.store.rows.items():
            stale = [row for row in rows.values() if not row.settled or row.cell.method in edited]
            self.store.forget(job, stale)
        self.store.note("methods", known)

    def _missing(self, number: int) -> list[Task]:
        job, rows, kept = self.jobs[number], self.store.rows[number], self.store.sizes()
        widest = {
            row.fit_key: row
            for row in sorted(rows.values(), key=lambda row: row.solved_d or 0)
            if row.cell.fit_id in kept
        }
        subject, tasks = [job.identity(), number], list[Task]()

        def fresh(fit: Fit, dimensions: Sequence[int | None]) -> Task:
            text = json.dumps([subject, fit.key, dimensions[-1]])
            return Task(
                fit, tuple(dimensions), "f" + hashlib.sha256(text.encode()).hexdigest()[:15]
            )

        for fit in job.plan.fits:
            wanted = [d for d in job.plan.dimensions(fit) if (fit.key, d) not in rows]
            if fit.method == RAW or not job.plan.methods[fit.method].nested:
                tasks += (fresh(fit, [d]) for d in wanted)
            elif wanted and (row := widest.get(fit.key)) and row.solved_d >= wanted[-1]:  # type: ignore[operator]
                read = partial(self.store.array, row.cell.fit_id)
                tasks.append(Task(fit, tuple(wanted), row.cell.fit_id, (row, read)))
            elif wanted:
                tasks.append(fresh(fit, wanted))
        return tasks

    def _add_scores(self, number: int, announce: Callable[[str], None]) -> None:
        """A score's error leaves its column empty for that cell, and is tried again next time."""
        for name, score in self.jobs[number].plan.scores.items():
            data = self.jobs[number].data()
            for row in self.store.table(number):
                if row.cell.status != "ok" or row.score_versions.get(name) == score.version:
                    continue
                announce(f"scoring {name}")
                cell, row.cell.scores[name] = row.cell, None
                row.score_versions.pop(name, None)
                try:
                    given = (
                        data.X,
                        self.embedding_of(cell, number),
                        self.clusters_of(cell),
                        data.labels,
                    )
                    value = float(score.function(*(None if a is None else a.copy() for a in given)))
                    if not np.isfinite(value):
                        raise ValueError(f"it returned {value}")
                    cell.scores[name], row.score_versions[name] = value, score.version
                except (Exception, SystemExit) as error:
                    self.score_errors.setdefault(name, f"for {cell}, {describe_error(error)}")
                self.store.update(number, [row])
