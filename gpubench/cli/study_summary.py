"""What a study prints when it ends: the two rankings, and all that went wrong."""

from typing import Any

from rich.console import Console

from gpubench.analysis.study.wording import MISSED, WAYS, answer, extent, problems
from gpubench.cli.answer import figure_table, say
from gpubench.cli.text import plain
from gpubench.grid.cells import method_name


def print_summary(run: dict[str, Any], console: Console) -> None:
    spread = ", ± the standard deviation over seeds" if len(run["seeds"]) > 1 else ""
    console.print()
    say(
        console,
        f"Means over {extent(run)}{spread}. Rank 1 is the best. The gain is in points over raw "
        "k-means, and the seconds are for a method's whole grid on one set.",
    )
    for chosen_by, ranking in run["rankings"].items():
        table = figure_table(
            ["method"], ["mean rank", "accuracy, %", "gain", "ARI x 100", "seconds"]
        )
        for row in ranking["methods"]:
            deviation = "" if row["sd_accuracy"] is None else f" ± {100 * row['sd_accuracy']:.1f}"
            table.add_row(
                plain(method_name(row["method"])) + " *" * bool(row["sets_missed"]),
                f"{row['mean_rank']:.2f}",
                _figure(row["mean_accuracy"], 100, ".1f") + deviation,
                _figure(row["mean_gain"], 100, "+.1f"),
                _figure(row["mean_ari"], 100, ".1f"),
                _figure(row["grid_seconds"], 1, ",.2f"),
            )
        console.print()
        say(console, f"With each method's setting {WAYS[chosen_by]}:")
        console.print(table)
        say(console, plain(answer(ranking)), "bold")
    console.print()
    if any(one["missed"] for one in run["sets"]):
        say(console, f"* {MISSED} Its gain is over the other sets.")
    for sentence in problems(run):
        say(console, plain(sentence), "red")


def _figure(value: float | None, scale: int, form: str) -> str:
    return "-" if value is None else format(scale * value, form)
