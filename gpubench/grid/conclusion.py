"""What a finished grid says: the cell picked without labels."""

from typing import Any, NamedTuple

import numpy as np

from gpubench.backends.base import Backend
from gpubench.data.dataset import Dataset
from gpubench.grid.cells import Cell
from gpubench.grid.journal import Journal
from gpubench.grid.plan import RAW, Plan


class Conclusion(NamedTuple):
    entries: dict[str, Any]  # for run.json
    clusters: np.ndarray | None
    embedding: np.ndarray | None


def conclude(
    backend: Backend, dataset: Dataset, plan: Plan, cells: list[Cell], journal: Journal
) -> Conclusion:
    scored = [cell for cell in cells if cell.status == "ok"]
    ranked = sorted(scored, key=lambda cell: -(cell.graph_score or 0.0))
    pick = ranked[0] if ranked else None
    shown = next((cell for cell in ranked if cell.method != RAW), None)
    return Conclusion(
        {
            "pick": pick and pick.identity(),
            "embedding": shown and shown.identity(),
            "verdict": None,
        },
        journal.clusters(pick) if pick else None,
        journal.embedding(shown.fit, shown.d) if shown and shown.d else None,
    )
