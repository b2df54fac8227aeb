"""What the terminal, the report and the LaTeX tables all say of a study."""

from collections.abc import Iterator
from typing import Any

from gpubench.analysis.pick import BY_LABELS, BY_PICK
from gpubench.data.phrases import counted, listed
from gpubench.grid.cells import RAW, method_name

WAYS = {
    BY_PICK: "picked without labels",
    BY_LABELS: "chosen by labels on half of the rows and scored on the other half",
}
MISSED = "A method with no result on a set ranks last there, and has no mean accuracy."


def extent(run: dict[str, Any]) -> str:
    return f"{counted(len(run['sets']), 'data set')} and {counted(len(run['seeds']), 'seed')}"


def answer(ranking: dict[str, Any]) -> str:
    """Who leads, and which methods the tests tell from raw k-means."""
    best = ranking["methods"][0]["mean_rank"]
    leaders = [method_name(row["method"]) for row in ranking["methods"] if row["mean_rank"] == best]
    tie = f"Tied for first: {listed(leaders, 20)}."
    sentences = [tie if leaders[1:] else f"{leaders[0]} ranks first.", ranking["sentence"]]
    sides: dict[str, list[str]] = {"Better": [], "Worse": []}
    for pair in ranking["pairs"]:
        if pair["better"] and RAW in (both := {pair["method"], pair["against"]}):
            sides["Worse" if pair["better"] == RAW else "Better"] += map(method_name, both - {RAW})
    sentences += (f"{s} than raw k-means: {listed(m, 20)}." for s, m in sides.items() if m)
    return " ".join(sentences)


def problems(run: dict[str, Any]) -> Iterator[str]:
    for name, reason in run["left_out"].items():
        yield f"{name} is left out. {reason}"
    for one in run["sets"]:
        for method, note in one["missed"].items():
            yield f"On {one['name']}, {method_name(method)} has no result and ranks last ({note})."
        if count := one["failed_cells"]:
            yield f"On {one['name']}, {counted(count, 'setting')} failed; cells.csv says why."
        for score, error in one["score_errors"].items():
            yield f"On {one['name']}, the score {score} failed {error}"
