"""The tables that end `splits`."""

from typing import Any

from rich.console import Console
from rich.table import Table

from gpubench.analysis.splits.answer import CHOOSER_NAMES, NO, YES, sentence
from gpubench.analysis.splits.choices import PLACES
from gpubench.analysis.splits.notes import about_cells
from gpubench.analysis.splits.results import SplitsResult
from gpubench.cli.answer import print_groups, say
from gpubench.cli.text import plain
from gpubench.grid.cells import Cell

_MOST_HALVES, _MOST_SKIPS = 8, 3


def print_summary(result: SplitsResult, console: Console) -> None:
    run = result.run
    _print_stability(run, console)
    if run["outcomes"]:
        _print_choices(run, console)
    failures, skips = about_cells(result)
    if failures or skips or run["notes"]:
        console.print()
    for line in (*run["notes"], *skips[:_MOST_SKIPS]):
        say(console, plain(line))
    if skips[_MOST_SKIPS:]:
        say(console, "cells.csv and halves.csv give the reasons for other skipped settings.")
    for line in failures:
        say(console, plain(line), "red")
    print_groups(run, console)
    console.print()
    answered = [outcome for outcome in run["outcomes"] if outcome["carries_over"]]
    for outcome in answered:
        style = {YES: "bold green", NO: "bold red"}.get(outcome["carries_over"], "bold")
        say(console, sentence([outcome], run["score"]), style)
    if not answered:
        say(console, run["answer"], "bold")


def _print_stability(run: dict[str, Any], console: Console) -> None:
    headings = ["good on\nfull data", "good on\nthe halves", "overlap with\nfull data"]
    table = _table([""], [*headings, "overlap of\ntwo halves", "rank correlation\nwith full data"])
    for entry in run["likeness"]:
        fewest, most = (pick(half["good"] for half in entry["halves"]) for pick in (min, max))
        correlation = entry["with_full"]["correlation"]
        table.add_row(
            plain(entry["method"]),
            f"{entry['good']} of {entry['scored']}",
            f"{fewest} to {most}" if fewest < most else str(most),
            *(_overlap(entry[pair]) for pair in ("with_full", "between_halves")),
            "-" if correlation is None else f"{correlation:z.2f}",
        )
    console.print()
    say(
        console,
        f"A setting is good if its {run['score'].replace('_', ' ')} is above raw k-means on the "
        "same rows. Means over the halves, with the overlap by chance in brackets:",
    )
    console.print(table)


def _overlap(pair: dict[str, float | None]) -> str:
    return "-" if pair["overlap"] is None else f"{pair['overlap']:.2f} ({pair['chance']:.2f})"


def _print_choices(run: dict[str, Any], console: Console) -> None:
    table = _table(["chosen", "half", "setting"], ["own half", "full data", "unseen"])
    for outcome in run["outcomes"]:
        chosen = [choice for choice in run["choices"] if choice["by"] == outcome["by"]]
        name = CHOOSER_NAMES[outcome["by"]]
        for choice in chosen[:_MOST_HALVES]:
            cell = Cell.named(choice)
            gains = (choice[place] and choice[place]["gain"] for place in PLACES)
            table.add_row(name, str(choice["split"]), plain(str(cell)), *map(_points, gains))
            name = ""
        if len(chosen) > 1:
            means = (_points(outcome[place]["gain"]) for place in PLACES)
            table.add_row("", "", f"mean of {len(chosen)}", *means, style="bold")
    console.print()
    say(console, "What each half chooses, and the points it gains over raw k-means:")
    console.print(table)


def _points(gain: float | None) -> str:
    return "-" if gain is None else f"{100 * gain:+z.1f}"


def _table(names: list[str], figures: list[str]) -> Table:
    table = Table(*names, box=None, pad_edge=False)
    for heading in figures:
        table.add_column(heading, justify="right")
    return table
