"""One sweep from start to end: check it, compute what is missing, conclude, save."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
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
from gpubench.grid.journal import Journal
from gpubench.grid.plan import RAW, Fit, Plan, make_plan
from gpubench.grid.results import SweepResult
from gpubench.grid.runner import Runner
from gpubench.grid.settings import Settings
from gpubench.grid.warm_up import warm_up
from gpubench.methods.capacity import Demand, capacity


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
        algorithms = ("auto", *self.backend.geodesic_algorithms)
        if plan.settings.geodesics not in algorithms:
            raise InputError(
                f"geodesics is {plan.settings.geodesics!r}; the {self.backend.name} back end "
                f"has {', '.join(algorithms)}."
            )
        n, p = dataset.X.shape
        demand = Demand(n, p, max(plan.k, default=0), plan.d[-1], plan.settings.dtype)
        self.capacities = {
            name: capacity(self.backend, name, demand) for name in plan.settings.methods
        }
        if not any(one.batch for one in self.capacities.values()):
            raise InputError(min(self.capacities.values()).refusal)
        self.fits = [fit for method in (RAW, *plan.settings.methods) for fit in plan.fits(method)]

    def identity(self, command: str = "sweep", **more_settings: Any) -> dict[str, Any]:
        data = self.dataset
        named = json.dumps([data.fingerprint(), data.class_names, data.ids, data.rows.tolist()])
        digest = hashlib.sha256(named.encode()).hexdigest()
        return provenance.run_identity(
            command, digest, self.plan.options() | more_settings, self.backend
        )

    def default_folder(self, command: str = "sweep", **more_settings: Any) -> Path:
        words = [command, Path(self.dataset.source).name.split(".")[0], self.backend.name]
        return default_folder(words, self.identity(command, **more_settings))

    def header(self, command: str = "sweep") -> dict[str, Any]:
        """The part of run.json that is known before the work."""
        data = self.dataset
        return {
            "format": results.FORMAT,
            "command": command,
            "n": data.X.shape[0],
            "p": data.X.shape[1],
            "data": {
                "source": data.source,
                "fingerprint": data.fingerprint(),
                "classes": data.class_names,
                "notes": [*data.notes, *self.plan.notes],
            },
            "settings": self.plan.options(),
            "backend": self.backend.name,
            "backend_reason": self.choice.reason,
            "machine": provenance.machine(self.backend),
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

    def compute(self, journal: Journal, listener: Listener, folder: Folder | None = None) -> float:
        """Add the fits that the journal lacks. Return the seconds spent compiling first."""
        plan, settled = self.plan, journal.settled()
        reused = [cell for cell in self.cells(journal) if cell.fit in settled]
        if reused:
            listener.reusing(reused)
        done, total = len(reused), plan.cell_count() + 1
        listener.working("compiling kernels", done, total)
        compile_seconds = warm_up(self.backend, plan, len(self.dataset.X))

        runner = Runner(self.backend, self.dataset, plan)
        for method in (RAW, *plan.settings.methods):
            missing = [fit for fit in plan.fits(method) if fit not in settled]
            size = 1 if method == RAW else self.capacities[method].batch
            for batch in _batches(missing, size or 1):
                listener.working(str(batch[0]) if len(batch) == 1 else method, done, total)
                refusal = "" if size else self.capacities[method].refusal
                for record in [runner.skip(batch[0], refusal)] if refusal else runner.run(batch):
                    journal.add(record)
                    done += len(record.timed)
                if folder:
                    folder.write("cells.csv", to_csv(self.cells(journal)))
        listener.working("concluding", done, total)
        return compile_seconds

    def cells(self, journal: Journal) -> list[Cell]:
        position = {fit: index for index, fit in enumerate(self.fits)}
        return sorted(journal.cells(), key=lambda cell: position[cell.fit])

    def _run(
        self, journal: Journal, folder: Folder | None, listener: Listener, argv: Sequence[str]
    ) -> SweepResult:
        with watch(self.backend.describe()) as card:
            compile_seconds = self.compute(journal, listener, folder)
        cells = self.cells(journal)
        conclusion = conclude(self.backend, self.dataset, self.plan, cells, journal)
        run = self.header() | {
            "argv": argv,
            "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": sum(cell.seconds or 0.0 for cell in cells),
            "compile_seconds": compile_seconds,
            "gpu": card.readings(),
            **conclusion.entries,
        }
        as_saved = json.loads(json.dumps(run))
        return SweepResult(
            cells, as_saved, conclusion.clusters, conclusion.embedding, self.dataset.labels
        )


def _batches(fits: list[Fit], size: int) -> list[list[Fit]]:
    return [fits[start : start + size] for start in range(0, len(fits), size)]
