"""A sweep from start to end: compute what is missing, summarise, save."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gpubench.analysis.summary import summarise
from gpubench.backends.cuda.nvml import watch
from gpubench.experiment import provenance, results
from gpubench.experiment.folder import Folder
from gpubench.experiment.loop import Experiment
from gpubench.experiment.refit import input_entry
from gpubench.experiment.results import SweepResult
from gpubench.experiment.sample import sample_of
from gpubench.grid.cells import RAW, to_csv


def run_sweep(
    experiment: Experiment, folder: Folder | None, argv: Sequence[str] = ()
) -> SweepResult:
    (job,), store, backend = experiment.jobs, experiment.store, experiment.executor.backend
    settings, data = job.plan.settings, job.as_read
    source = input_entry(data, folder.path if folder else None)
    own: dict[str, Any] = {
        "rows": data.rows,
        "ids": data.ids,
        "_data": data,
        "_methods": job.plan.methods,
    }

    def show_progress() -> None:
        if folder and not folder.published:  # or else the earlier results stay whole until the end
            folder.write("cells.csv", to_csv([row.cell for row in store.table()]))

    with backend.in_use():
        with watch(backend.describe()) as card:
            experiment.run(show_progress)
        request = [provenance.analysis_digest(), settings.quality, settings.keep_mb, source]
        request.append(str(settings.clusters))
        request.append(settings.scale)  # none that is given silences the word on raw counts
        sample = sample_of(job.dataset)  # a column that was left out may have changed
        request.append(hashlib.sha256(json.dumps(sample).encode()).hexdigest())
        if folder and folder.published and store.fact("concluded") == request:
            return replace(results.load(folder.path), **own)
        summary, rows = summarise(experiment, experiment.cells()), store.table()
    kept = store.trim(summary.finalists, settings.keep_mb * 10**6)
    run = experiment.header("sweep", argv) | {
        "input": source,
        "gpu": card.readings(),
        **summary.entries,
        "embeddings": kept,
        "fits": {row.cell.fit_id: experiment.origin(row) for row in rows if row.cell.method != RAW},
    }
    arrays = {} if folder else {name: store.array(name) for name in store.sizes()}
    result = SweepResult(
        [row.cell for row in rows],
        json.loads(json.dumps(run)),
        summary.clusters,
        summary.embedding,
        job.dataset.labels,
        arrays.get,
        sample=sample,
        **own,
    )
    if folder is None:
        return result
    result.save(job.dataset, folder)
    if not run["conclusion_errors"]:
        store.note("concluded", request)
    return results.with_arrays_of(result, folder.path)
