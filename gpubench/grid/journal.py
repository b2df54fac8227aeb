"""The finished fits of a sweep in progress.

They live in SQLite, so each is stored whole or not at all, and memory does not grow with the grid.
"""

import io
import json
import sqlite3
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from gpubench.grid.cells import Cell, apportion
from gpubench.grid.plan import Fit, Plan
from gpubench.stages.clock import Span


@dataclass
class Record:
    """Everything that came of one fit."""

    fit: Fit
    timed: list[tuple[Cell, list[Span]]]
    settled: bool = True  # False after a failure or a lack of memory, which a rerun tries again
    clusters: dict[int | None, np.ndarray] = field(default_factory=dict)  # by d
    embedding: np.ndarray | None = None  # (n, largest d) in the user's units

    @classmethod
    def blank(cls, plan: Plan, fit: Fit, **columns: Any) -> "Record":
        """Return a fit's cells, dated now. Any status but `ok` leaves them to be tried again."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        cells = [Cell(*fit, d, measured_at=now, **columns) for d in plan.dimensions(fit)]
        return cls(fit, [(cell, []) for cell in cells], settled=cells[0].status == "ok")


class Journal:
    def __init__(self, database: sqlite3.Connection, prefix: str = "") -> None:
        """Journals with different table prefixes can share a database."""
        self._database, self._fits, self._arrays = database, f"{prefix}fits", f"{prefix}arrays"
        database.executescript(
            f"""
            CREATE TABLE IF NOT EXISTS {self._fits}
                (fit TEXT PRIMARY KEY, settled INTEGER, cells TEXT);
            CREATE TABLE IF NOT EXISTS {self._arrays} (name TEXT PRIMARY KEY, content BLOB);
            """
        )

    def add(self, record: Record) -> None:
        timed = [(asdict(cell), [asdict(span) for span in spans]) for cell, spans in record.timed]
        arrays = {_name(record.fit, "clusters", d): labels for d, labels in record.clusters.items()}
        if record.embedding is not None:
            # By column, so that reading a small d is cheap and no value nears SQLite's size limit.
            arrays |= {
                _name(record.fit, "axis", i): axis for i, axis in enumerate(record.embedding.T)
            }
        with self._database:
            row = (json.dumps(record.fit), record.settled, json.dumps(timed))
            self._database.execute(f"REPLACE INTO {self._fits} VALUES (?, ?, ?)", row)
            blobs = ((name, npy_bytes(array)) for name, array in arrays.items())
            self._database.executemany(f"REPLACE INTO {self._arrays} VALUES (?, ?)", blobs)

    def settled(self) -> set[Fit]:
        rows = self._database.execute(f"SELECT fit FROM {self._fits} WHERE settled")
        return {Fit(*json.loads(fit)) for (fit,) in rows}

    def cells(self) -> list[Cell]:
        """Return the cells so far, with their times."""
        timed = [
            (Cell(**cell), [Span(**span) for span in spans])
            for (cells,) in self._database.execute(f"SELECT cells FROM {self._fits}")
            for cell, spans in json.loads(cells)
        ]
        apportion(timed)
        return [cell for cell, _ in timed]

    def clusters(self, cell: Cell) -> np.ndarray:
        return self._array(_name(cell.fit, "clusters", cell.d))

    def embedding(self, fit: Fit, d: int) -> np.ndarray:
        return np.column_stack([self._array(_name(fit, "axis", i)) for i in range(d)])

    def _array(self, name: str) -> np.ndarray:
        query = f"SELECT content FROM {self._arrays} WHERE name = ?"
        return np.load(io.BytesIO(self._database.execute(query, (name,)).fetchone()[0]))


def npy_bytes(array: np.ndarray) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def _name(fit: Fit, kind: str, number: int | None) -> str:
    return json.dumps([*fit, kind, number])
