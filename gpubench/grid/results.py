"""A sweep's results, in memory and in their folder. docs/results.md describes the files."""

import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.data.spreadsheet import as_text
from gpubench.errors import InputError
from gpubench.grid.cells import Cell, from_csv, to_csv
from gpubench.grid.folder import Folder
from gpubench.grid.journal import npy_bytes
from gpubench.grid.plan import RAW
from gpubench.stages.clock import STAGES

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult:
    cells: list[Cell]  # cells.csv: the raw yardstick, then the grid in order
    run: dict[str, Any]  # run.json
    clusters: np.ndarray | None  # (n,) of the pick
    embedding: np.ndarray | None  # (n, d) of the cell that run["embedding"] names
    labels: np.ndarray | None  # (n,) positions in run["data"]["classes"], or -1

    @property
    def raw(self) -> Cell:
        """k-means on the data itself."""
        return self.cell(RAW)

    @property
    def pick(self) -> Cell | None:
        """The cell chosen without labels; None only if every cell failed."""
        return self.run["pick"] and self.cell(**self.run["pick"])

    def cell(
        self, method: str, k: int | None = None, gamma: float | None = None, d: int | None = None
    ) -> Cell:
        return {(*cell.fit, cell.d): cell for cell in self.cells}[method, k, gamma, d]

    def stage_seconds(self) -> dict[str, float]:
        totals = {s: sum(cell.stage_seconds.get(s, 0.0) for cell in self.cells) for s in STAGES}
        return {stage: seconds for stage, seconds in totals.items() if seconds}

    def to_frame(self) -> Any:
        """Return the cells as a pandas DataFrame with the columns of cells.csv."""
        import pandas

        return pandas.DataFrame([cell.row() for cell in self.cells])

    def __repr__(self) -> str:
        return f"<SweepResult of {len(self.cells) - 1} cells; pick: {self.pick}>"


def save(result: SweepResult, dataset: Dataset, folder: Folder) -> None:
    folder.write("cells.csv", to_csv(result.cells))
    if result.clusters is not None:
        folder.write("clusters.csv", _clusters_csv(result.clusters, dataset))
    for name, array in ("embedding", result.embedding), ("labels", result.labels):
        if array is not None:
            folder.write(f"{name}.npy", npy_bytes(array))
    write_run(folder, result.run)


def write_run(folder: Folder, run: dict[str, Any]) -> None:
    """Call this last, so that a folder with a run.json is complete."""
    folder.write("run.json", json.dumps(run, indent=2, allow_nan=False) + "\n")


def read_run(path: Path) -> dict[str, Any]:
    """Read the run.json of any command's folder."""
    try:
        run = json.loads((path / "run.json").read_text("utf-8"))
        version = run["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} holds no finished gpubench results: its run.json is missing or damaged."
        ) from error
    if version != FORMAT:
        raise InputError(
            f"{path} is in format {version}, and this gpubench reads {FORMAT}; upgrade it."
        )
    return run


def read_run_of(path: Path, command: str, title: str) -> dict[str, Any]:
    """The same, for a folder that must be from `command`, which a message calls `title`."""
    run = read_run(path)
    if run.get("command") != command:
        raise InputError(f"{path} holds the results of {run.get('command')}, not of {title}.")
    return run


def load(path: Path | str) -> SweepResult:
    """Open the folder that a sweep wrote."""
    path = Path(path)
    run = read_run_of(path, "sweep", "a sweep")
    try:
        clusters = None
        if run["pick"]:
            with (path / "clusters.csv").open(encoding="utf-8-sig", newline="") as file:
                clusters = np.array([row["cluster"] for row in csv.DictReader(file)], np.int32)
        return SweepResult(
            from_csv((path / "cells.csv").read_text("utf-8-sig")),
            run,
            clusters,
            np.load(path / "embedding.npy") if run["embedding"] else None,
            np.load(path / "labels.npy") if run["data"]["classes"] else None,
        )
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The results in {path} are damaged ({error}). Sweep again with --fresh."
        ) from error


def _clusters_csv(clusters: np.ndarray, dataset: Dataset) -> str:
    columns = {"row": dataset.rows.tolist(), "cluster": clusters.tolist()}
    if dataset.ids is not None:
        columns["id"] = [as_text(name) for name in dataset.ids]
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()
