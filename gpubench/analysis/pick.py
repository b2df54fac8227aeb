"""Choosing one cell. A tie goes to the earlier cell, and a sweep lists raw data first."""

from collections.abc import Iterable

from gpubench.grid.cells import Cell

BY_PICK, BY_LABELS = "pick", "labels"  # the two ways of choosing, as results name them


def pick_without_labels(cells: Iterable[Cell]) -> Cell | None:
    """Return the cell of highest graph score, or None if no cell has one."""
    return _highest(cells, "graph_score")


def best_by_labels(cells: Iterable[Cell]) -> Cell | None:
    """Return the cell of highest accuracy, which includes its luck, or None without labels."""
    return _highest(cells, "accuracy")


def _highest(cells: Iterable[Cell], score: str) -> Cell | None:
    scored = (cell for cell in cells if cell.status == "ok" and getattr(cell, score) is not None)
    return max(scored, key=lambda cell: getattr(cell, score), default=None)
