"""The results of `splits`, in memory and in their folder."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpubench.errors import InputError
from gpubench.grid.cells import Cell, from_csv, to_csv
from gpubench.grid.folder import Folder
from gpubench.grid.journal import npy_bytes
from gpubench.grid.results import read_run, write_run


@dataclass(frozen=True, eq=False, repr=False)
class SplitsResult:
    run: dict[str, Any]  # run.json
    full: list[Cell]  # cells.csv: the raw yardstick, then the grid in order
    halves: list[list[Cell]]  # halves.csv: the same cells, for each half

    @property
    def sweeps(self) -> dict[str, list[Cell]]:
        numbered = {f"half {number}": cells for number, cells in enumerate(self.halves, 1)}
        return {"the full data": self.full} | numbered

    @property
    def failed(self) -> bool:
        statuses = {cell.status for cells in self.sweeps.values() for cell in cells}
        return "failed" in statuses or any(choice["error"] for choice in self.run["choices"])


def save(result: SplitsResult, half_rows: np.ndarray, folder: Folder) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, ["split", *result.full[0].row()], lineterminator="\n")
    writer.writeheader()
    for number, cells in enumerate(result.halves, 1):
        writer.writerows({"split": number} | cell.row() for cell in cells)
    folder.write("halves.csv", text.getvalue())
    folder.write("half_rows.npy", npy_bytes(half_rows))
    folder.write("cells.csv", to_csv(result.full))
    write_run(folder, result.run)


def load(path: Path) -> SplitsResult:
    run = read_run(path)
    try:
        full, rows = (
            from_csv((path / name).read_text("utf-8-sig")) for name in ("cells.csv", "halves.csv")
        )
        grid = [cell.key for cell in full]
        if not grid or [cell.key for cell in rows] != grid * run["settings"]["repeats"]:
            raise ValueError("halves.csv does not list the cells of cells.csv for each half")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The results in {path} are damaged ({error}). Run splits again with --fresh."
        ) from error
    starts = range(0, len(rows), len(full))
    return SplitsResult(run, full, [rows[start : start + len(full)] for start in starts])
