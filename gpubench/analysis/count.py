"""What run.json says of the number of clusters, and of whether there is any structure."""

from typing import Any

from gpubench.analysis.pick import pick_without_labels
from gpubench.experiment.count import Count
from gpubench.grid.cells import Cell
from gpubench.scores.survey import Survey

CLEAR, NONE_FOUND = "clear", "none found"


def count_entry(count: Count, cells: list[Cell]) -> dict[str, Any]:
    """`cells` are those of every count."""
    curve, chosen = count.curve, count.chosen
    picks = (pick_without_labels(c for c in cells if c.clusters == n) for n in count.runners_up)
    sentence = (
        f"The number of clusters, {chosen}, was chosen without labels. It has the best score "
        f"({100 * curve[chosen]:.1f}) of {len(curve)} numbers from {min(curve)} to {max(curve)}."
        if len(curve) > 1
        else f"The data has too few rows to choose the number of clusters, so it is {chosen}."
    )
    if count.runners_up:
        others = " and ".join(f"{n} ({100 * curve[n]:.1f})" for n in count.runners_up)
        sentence += (
            f" The main alternative{'s are' if len(count.runners_up) > 1 else ' is'} {others}. For "
            f"another number's clusters, add --clusters {count.runners_up[0]}. With the same "
            "folder as --out, that reuses the embeddings."
        )
    if len(curve) > 1 and chosen == max(curve):
        sentence += " A larger number than those tried may be better still."
    return {
        "chosen": chosen,
        "curve": [{"clusters": n, "score": score} for n, score in curve.items()],
        "runners_up": [pick.identity() | {"clusters": pick.clusters} for pick in picks if pick],
        "sentence": sentence,
    }


def structure_entries(survey: Survey) -> dict[str, Any]:
    found = survey.structure()
    figures = (
        f"On {survey.rows:,} rows, clusters separate neighbours with a score of "
        f"{100 * found.score:.0f} in the data and {100 * found.shuffled:.0f} in a shuffled copy; a "
        f"lead of {100 * found.needed:.0f} counts as clear."
    )
    sentence = (
        f"The data has clear structure. {figures}"
        if found.clear
        else "No clear structure was found: k-means divides any data, and these clusters may be "
        f"arbitrary slices of one cloud. {figures}"
    )
    return {
        "structure": CLEAR if found.clear else NONE_FOUND,
        "structure_test": found._asdict() | {"rows": survey.rows, "sentence": sentence},
    }
