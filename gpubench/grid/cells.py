"""A row of cells.csv, and how shared time is divided among the rows."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, get_args

from gpubench.grid.plan import Fit
from gpubench.stages.clock import STAGES, Span


@dataclass
class Cell:
    """One (method, k or gamma, d). What does not apply is None. See docs/results.md."""

    method: str
    k: int | None = None
    gamma: float | None = None
    d: int | None = None
    status: str = "ok"
    note: str = ""
    backend: str = ""
    components: int | None = None
    seconds: float | None = None
    seconds_unshared: float | None = None
    accuracy: float | None = None
    nmi: float | None = None
    ari: float | None = None
    graph_score: float | None = None
    trustworthiness: float | None = None
    continuity: float | None = None
    residual_variance: float | None = None
    null_space: int | None = None
    landmarks: int | None = None
    geodesics: str | None = None
    eigensolver: str | None = None
    device: str = ""
    worker: str = ""
    measured_at: str = ""
    stage_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def fit(self) -> Fit:
        return Fit(self.method, self.k, self.gamma)

    @property
    def key(self) -> tuple[Fit, int | None]:
        return self.fit, self.d

    def __str__(self) -> str:
        return f"{self.fit} d={self.d}" if self.d else str(self.fit)

    def identity(self) -> dict[str, Any]:
        return {"method": self.method, "k": self.k, "gamma": self.gamma, "d": self.d}

    def row(self) -> dict[str, Any]:
        stages = {f"seconds_{stage}": self.stage_seconds.get(stage) for stage in STAGES}
        return {name: getattr(self, name) for name in _COLUMN_TYPES} | stages


_COLUMN_TYPES = {
    column.name: (get_args(column.type) or (column.type,))[0]
    for column in fields(Cell)
    if column.name != "stage_seconds"
}


def apportion(timed: Sequence[tuple[Cell, Sequence[Span]]]) -> None:
    """Fill in each cell's times from the spans it depends on, dividing shared ones evenly."""
    users = Counter(span.key for _, spans in timed for span in spans)
    for cell, spans in timed:
        cell.stage_seconds = {}
        for span in spans:
            before = cell.stage_seconds.get(span.stage, 0.0)
            cell.stage_seconds[span.stage] = before + span.seconds / users[span.key]
        if spans:
            cell.seconds = sum(cell.stage_seconds.values())
            cell.seconds_unshared = sum(span.seconds for span in spans)


def to_csv(cells: Sequence[Cell]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(Cell("").row()), lineterminator="\n")
    writer.writeheader()
    writer.writerows(cell.row() for cell in cells)
    return text.getvalue()


def from_csv(text: str) -> list[Cell]:
    cells = []
    for row in csv.DictReader(io.StringIO(text)):
        known = {name: kind(row[name]) for name, kind in _COLUMN_TYPES.items() if row.get(name)}
        stages = {
            stage: float(row[f"seconds_{stage}"]) for stage in STAGES if row.get(f"seconds_{stage}")
        }
        cells.append(Cell(**known, stage_seconds=stages))
    return cells
