"""Print the tables of docs/paper-claims.md from the folder of a study.

python scripts/paper_claims.py results
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gpubench.analysis.study.significance import wilcoxon
from gpubench.experiment.results import read_run
from gpubench.grid.cells import RAW, method_name
from gpubench.methods import PAPER_METHODS
from gpubench.report.formats import percent, points

SWEEP = ["dataset", "seed"]
MANY_FEATURES = 500


def ranking_rows(run: dict[str, Any]) -> Iterator[list[str]]:
    yield ["Method", "Rank, no labels", "Gain", "Rank, tuned", "Gain"]
    for leader in run["rankings"]["pick"]["methods"]:
        method, row = leader["method"], [method_name(leader["method"])]
        for ranking in run["rankings"].values():
            (own,) = (one for one in ranking["methods"] if one["method"] == method)
            differs = any(
                pair["better"] and {pair["method"], pair["against"]} == {method, RAW}
                for pair in ranking["pairs"]
            )
            gain = (
                f"{percent(own['mean_accuracy'])}%" if method == RAW else points(own["mean_gain"])
            )
            row += [f"{own['mean_rank']:.1f}", f"**{gain}**" if differs else gain]
        yield row


def claim_rows(run: dict[str, Any], cells: pd.DataFrame) -> Iterator[list[str]]:
    """Each claim is judged on each sweep, which is one set with one seed."""
    cells = cells[cells.status == "ok"].set_index(SWEEP)
    raw = cells[cells.method == RAW].accuracy.reindex(cells.index)
    cells = cells.assign(gain=cells.accuracy - raw)
    three, with_raw = (cells[cells.method.isin([*PAPER_METHODS, *more])] for more in ([], [RAW]))
    isomap, lle, kpca = (highest(cells[cells.method == m], "accuracy") for m in PAPER_METHODS)
    best, pick = highest(three, "accuracy"), highest(with_raw, "graph_score")
    wide = [one["name"] for one in run["sets"] if one["p"] > MANY_FEATURES]
    by_sweep = three.groupby(SWEEP)[["accuracy", "graph_score"]]
    correlation = by_sweep.corr("spearman").xs("accuracy", level=-1).graph_score

    def gains(chosen: pd.DataFrame) -> str:
        return f"mean gain {points(chosen.gain.mean())}" if len(chosen) else ""

    def tested(chosen: pd.DataFrame) -> str:
        by_set = chosen.gain.groupby("dataset").mean().to_numpy()
        return f"{gains(chosen)}, p = {wilcoxon(by_set):.1g}"

    def usual(chosen: pd.DataFrame, *axes: str) -> str:
        return "median " + ", ".join(f"{axis} = {chosen[axis].median():g}" for axis in axes)

    of_wide = pick[pick.index.get_level_values("dataset").isin(wide)]
    of_all = highest(cells, "graph_score")
    claims = {
        "With an oracle for k and d, each of the three methods improves accuracy": (
            (isomap.gain > 0) & (lle.gain > 0) & (kpca.gain > 0),
            "mean gains " + ", ".join(points(one.gain.mean()) for one in (isomap, lle, kpca)),
        ),
        "Even the best setting gains under 1 point": (best.gain < 0.01, gains(best)),
        "Isomap does best with k from 20 to 40 and d of 20 or more": (
            isomap.k.between(20, 40) & (isomap.d >= 20),
            usual(isomap, "k", "d"),
        ),
        "LLE does best with k from 40 to 80 and d up to 5": (
            lle.k.between(40, 80) & (lle.d <= 5),
            usual(lle, "k", "d"),
        ),
        "Kernel PCA does best with d up to 5": (kpca.d <= 5, usual(kpca, "d")),
        "Without labels, nothing tells good settings from bad: the graph score's rank correlation "
        "with accuracy is under 0.5": (correlation < 0.5, f"median {correlation.median():.2f}"),
        "Without labels, no setting that helps is found: the pick gains nothing": (
            pick.gain <= 0,
            tested(pick),
        ),
        "The same, with the pick among all methods": (of_all.gain <= 0, tested(of_all)),
        f"It is ineffective in many dimensions: with over {MANY_FEATURES} features, the pick "
        "gains nothing": (of_wide.gain <= 0, gains(of_wide)),
    }
    yield ["Claim", "Held in", "Measured"]
    for claim, (held, figures) in claims.items():
        yield [claim, f"{held.sum()} of {len(held)}", figures]


def highest(cells: pd.DataFrame, score: str) -> pd.DataFrame:
    """One cell of each sweep. A tie goes to the earlier cell, as it does in a sweep."""
    return (
        cells.sort_values(score, ascending=False, kind="stable").groupby(SWEEP).head(1).sort_index()
    )


def markdown(rows: Iterator[list[str]]) -> str:
    head, *body = rows
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *body))


def main(argv: Sequence[str]) -> None:
    if len(argv) != 1:
        sys.exit(__doc__)
    run = read_run(folder := Path(argv[0]))
    if run["command"] != "study" or not set(PAPER_METHODS) <= set(run["methods"]):
        sys.exit(f"{folder} must hold a study with {', '.join(PAPER_METHODS)} among its methods.")
    cells = pd.read_csv(folder / "cells.csv", converters={"dataset": str}, low_memory=False)
    print(markdown(ranking_rows(run)), markdown(claim_rows(run, cells)), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
