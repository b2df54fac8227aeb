"""What a half chooses, and what that scores on its own rows, on all rows and on unseen ones."""

from collections.abc import Callable, Sequence
from typing import Any

from gpubench.analysis.pick import BY_LABELS, BY_PICK, best_by_labels, pick_without_labels
from gpubench.analysis.splits.stability import scores
from gpubench.errors import DeviceError, describe_error
from gpubench.grid.cells import Cell

PLACES = ("half", "full", "unseen")
_CHOOSERS = {BY_LABELS: best_by_labels, BY_PICK: pick_without_labels}

Scores = dict[str, float]


def choices(
    half: Sequence[Cell],
    full: Sequence[Cell],
    on_unseen: Callable[[Cell], Scores] | None,
    score: str,
) -> list[dict[str, Any]]:
    """Return an entry of run.json for each way of choosing. Both sweeps list the same grid."""
    if not any(cell.status == "ok" for cell in half[1:]):
        return []  # raw k-means would be chosen for want of a rival
    carried: dict[int, Scores] = {}

    def unseen(place: int) -> Scores:
        if on_unseen and place not in carried and half[place].status == "ok":
            carried[place] = on_unseen(half[place])
        return carried.get(place, {})

    entries, ranked = [], scores(full, score)
    for chooser, choose in _CHOOSERS.items():
        if not (cell := choose(half)):
            continue
        place = half.index(cell)
        entry: dict[str, Any] = {"by": chooser, **cell.identity(), "error": None}
        entry["half"] = _beside_raw(_scores(cell), _scores(half[0]), score)
        entry["full"] = _beside_raw(_scores(full[place]), _scores(full[0]), score)
        entry["rank"] = entry["full"] and 1 + int((ranked > ranked[place]).sum())
        try:
            entry["unseen"] = _beside_raw(unseen(place), unseen(0), score)
        except DeviceError:
            raise
        except Exception as error:
            entry |= {"unseen": None, "error": describe_error(error)}
        entries.append(entry)
    return entries


def _scores(cell: Cell) -> Scores:
    found = {name: getattr(cell, name) for name in ("graph_score", "accuracy", "ari")}
    return {name: value for name, value in found.items() if value is not None}


def _beside_raw(chosen: Scores, raw: Scores, score: str) -> dict[str, Any] | None:
    if score not in chosen or score not in raw:
        return None
    # As in a sweep's verdict, ARI must agree: accuracy alone can reward one giant cluster.
    deciding = ("accuracy", "ari") if score == "accuracy" else (score,)
    return {
        "chosen": chosen,
        "raw": raw,
        "gain": chosen[score] - raw[score],
        "wins": all(chosen[name] > raw[name] for name in deciding),
    }
