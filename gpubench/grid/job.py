"""One sweep from start to end: check it, compute what is missing, conclude, save."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from gpubench.backends.choice import Choice
from gpubench.backends.cuda.nvml import watch
from gpubench.data.dataset import Dataset
from gpubench.data.scaling import refuse_dominant_column, rescale
from gpubench.errors import InputError
from gpubench.grid import provenance, results
from gpubench.grid.cells import Cell, to_csv
from gpubench.grid.conclusion import conclude
from gpubench.grid.folder import Folder, default_folder
from gpubench.grid.journal import Journal, Record
from gpubench.grid.plan import RAW, Fit, Plan, make_plan
from gpubench.grid.results import SweepResult
from gpubench.grid.runner import Runner
from gpubench.grid.settings import Settings
from gpubench.grid.warm_up import warm_up
from gpubench.methods.capacity import Capacity, capacity

Batches = Generator[list[Record], None, None]


class Listener:
    """Hears how a sweep is going. This one ignores it all."""

    def reusing(self, cells: Sequence[Cell]) -> None:
        """These cells come from an earlier run of the same sweep."""

    def working(self, activity: str, done: int, total: int) -> None:
        """`done` of `total` cells are finished, and `activity` starts."""


def prepare(dataset: Dataset, settings: Settings) -> tuple[Dataset, Plan]:
    """Rescale as asked, and resolve the grid."""
    if settings.scale is None:
        refuse_dominant_column(dataset)
    scaled = replace(dataset, X=rescale(dataset.X, settings.scale or "none"))
    if (scaled.X[0] == scaled.X).all():
        raise InputError(
            f"All rows are equal after --scale {settings.scale}; choose another scale."
        )
    return scaled, make_plan(settings, scaled)


class Job:
    """A sweep of a prepared data set. Making one raises whatever would stop it from running."""

    def __init__(self, dataset: Dataset, plan: Plan, choice: Choice) -> None:
        self.dataset, self.plan, self.choice, self.backend = dataset, plan, choice, choice.backend
        self.fits = [fit for name in (RAW, *plan.settings.methods) for fit in plan.fits(name)]
        self.capacities = self._capacities()
        if not any(one.batch for one in self.capacities.values()):
            raise InputError(min(self.capacities.values()).refusal)
        self.compile_seconds = 0.0

    def place(self) -> dict[str, Any]:
        """The keys of run.json that say where the cells are computed."""
        return {
            "backend": self.backend.name,
            "backend_reason": self.choice.reason,
            "machine": provenance.machine(self.backend),
            "tuning": self.backend.choices(),
        }

    def identity(self, command: str = "sweep", **more_settings: Any) -> dict[str, Any]:
        """Everything that results depend on. They are reused only when all of it is the same."""
        data, place = self.dataset, self.place()
        named = json.dumps([data.fingerprint(), data.class_names, data.ids, data.rows.tolist()])
        return {
            "command": command,
            "data": hashlib.sha256(named.encode()).hexdigest(),
            "settings": self.plan.options() | more_settings,
            "code": [provenance.code_digest(), provenance.versions()],
            "back end": place["backend"],
            "device": place["machine"],
        }

    def default_folder(self, command: str = "sweep", **more_settings: Any) -> Path:
        words = [command, Path(self.dataset.source).name.split(".")[0], self.place()["backend"]]
        return default_folder(words, self.identity(command, **more_settings))

    def header(self, command: str = "sweep") -> dict[str, Any]:
        """The part of run.json that is known before the work."""
        data = self.dataset
        return {
            "format": results.FORMAT,
            "command": command,
            "n": data.X.shape[0],
            "p": data.X.shape[1],
            "data": provenance.data_entry(data, self.plan),
            "settings": self.plan.options(),
            **self.place(),
            "versions": provenance.versions() | {"code": provenance.code_digest()},
        }

    def run(
        self,
        folder: Folder | None = None,
        listener: Listener | None = None,
        argv: Sequence[str] = (),
    ) -> SweepResult:
        """With a folder, carry on from what it holds and save into it."""
        listener = listener or Listener()
        if folder is None:
            with closing(sqlite3.connect("")) as temporary:
                return self._run(Journal(temporary), None, listener, argv)
        if folder.finished:
            result = results.load(folder.path)
            listener.reusing(result.cells)
            return result
        journal = Journal(folder.database)
        result = self._run(journal, folder, listener, argv)
        results.save(result, self.dataset, folder)
        if journal.settled() >= set(self.fits):
            folder.finish()
        return result

    def compute(self, journal: Journal, listener: Listener, folder: Folder | None = None) -> None:
        """Add the fits that the journal lacks."""
        settled = journal.settled()
        reused = [cell for cell in self.cells(journal) if cell.fit in settled]
        if reused:
            listener.reusing(reused)
        done, total = len(reused), self.plan.cell_count() + 1

        def announce(activity: str) -> None:
            listener.working(activity, done, total)

        missing = [fit for fit in self.fits if fit not in settled]
        with closing(self._records(missing, announce)) as batches:
            for records in batches:
                for record in records:
                    journal.add(record)
                    done += len(record.timed)
                if folder:
                    folder.write("cells.csv", to_csv(self.cells(journal)))
        announce("concluding")

    def cells(self, journal: Journal) -> list[Cell]:
        position = {fit: index for index, fit in enumerate(self.fits)}
        return sorted(journal.cells(), key=lambda cell: position[cell.fit])

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.backend, self.dataset, self.plan)

    def _capacities(self) -> dict[str, Capacity]:
        demand = self.plan.demand(*self.dataset.X.shape)
        return {name: capacity(self.backend, name, demand) for name in self.plan.settings.methods}

    def _records(self, fits: list[Fit], announce: Callable[[str], None]) -> Batches:
        announce("compiling kernels")
        self.compile_seconds = warm_up(self.backend, self.plan, len(self.dataset.X))
        runner = self._runner
        for method, group in groupby(fits, lambda fit: fit.method):
            size = 1 if method == RAW else self.capacities[method].batch
            if not size:
                yield [runner.skip(fit, self.capacities[method].refusal) for fit in group]
                continue
            while batch := list(islice(group, size)):
                announce(str(batch[0]) if len(batch) == 1 else method)
                yield runner.run(batch)

    def _run(
        self, journal: Journal, folder: Folder | None, listener: Listener, argv: Sequence[str]
    ) -> SweepResult:
        with self.backend.in_use():
            with watch(self.backend.describe()) as card:
                self.compute(journal, listener, folder)
            cells = self.cells(journal)
            conclusion = conclude(self._runner.work, self.dataset, self.plan, cells, journal)
        run = self.header() | {
            "argv": argv,
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": sum(cell.seconds or 0.0 for cell in cells),
            "compile_seconds": self.compile_seconds,
            "gpu": card.readings(),
            **conclusion.entries,
        }
        as_saved = json.loads(json.dumps(run))
        return SweepResult(
            cells, as_saved, conclusion.clusters, conclusion.embedding, self.dataset.labels
        )
