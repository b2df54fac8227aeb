"""What a sweep prints first: the clusters, how far to trust them, and the verdict."""

import textwrap
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Table

from gpubench.analysis.answer import Answer, Cluster
from gpubench.cli.text import plain
from gpubench.data.phrases import counted
from gpubench.experiment.results import SweepResult

_VERDICT_STYLES = {"helps": "bold green", "hurts": "bold red"}
_CLUSTERS_SHOWN, _FEATURES_SHOWN = 20, 3
_CURVE_COLUMN = 4


def print_answer(result: SweepResult, console: Console) -> None:
    run, answer = result.run, Answer(result)
    _paragraph(console, answer.headline, "bold")
    for caution in answer.cautions:
        _paragraph(console, caution, "yellow")
    if result.pick:
        _print_clusters(answer, console)
    for finding in answer.findings:
        _paragraph(console, finding)
    if run.get("count"):
        _print_curve(run["count"]["curve"], console)
    _paragraph(console, run["verdict_sentence"], _VERDICT_STYLES.get(run["verdict"], "bold"))
    _paragraph(console, answer.roles)
    print_groups(run, console)
    for failure in answer.failures:
        _paragraph(console, failure, "red")


def print_groups(run: dict[str, Any], console: Console) -> None:
    for entry in filter(None, (run.get("neighbors"), run["groups"])):
        console.print()
        say(console, entry["sentence"])


def say(console: Console, prose: str, style: str | None = None) -> None:
    """Print prose, broken between words at the terminal's width."""
    console.print(textwrap.fill(prose, console.width, break_on_hyphens=False), style=style)


def figure_table(names: Sequence[str], figures: Sequence[str]) -> Table:
    table = Table(box=None, padding=(0, 1), collapse_padding=True, pad_edge=False)
    for heading in names:
        table.add_column(heading)
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _paragraph(console: Console, prose: str | None, style: str | None = None) -> None:
    if prose:
        console.print()
        say(console, plain(prose), style)


def _print_clusters(answer: Answer, console: Console) -> None:
    console.print()
    for one in (clusters := answer.clusters)[:_CLUSTERS_SHOWN]:
        facts = [f"Cluster {one.number}: {counted(one.size, 'row')} ({one.share})"]
        facts += [f"stability {one.stability}"] if one.stability else []
        facts += [f"main class {one.main_class}"] if one.main_class else []
        typical = f". Typical: {', '.join(one.typical)}" if one.typical else ""
        for indent, line in ("", f"{', '.join(facts)}{typical}."), ("  ", _features(one)):
            for part in textwrap.wrap(
                plain(line),
                console.width,
                initial_indent=indent,
                subsequent_indent="  ",
                break_on_hyphens=False,
            ):
                console.print(part)
    rest = len(clusters[_CLUSTERS_SHOWN:])
    more = f"The report also has the {counted(rest, 'smaller cluster')}. " if rest else ""
    say(console, more + answer.legend, "dim")


def _features(cluster: Cluster) -> str:
    sides: dict[str, list[str]] = {}
    for one in cluster.features[:_FEATURES_SHOWN]:
        sides.setdefault("High" if one["difference"] > 0 else "Low", []).append(one["name"])
    return " ".join(f"{side} in {', '.join(names)}." for side, names in sides.items())


def _print_curve(curve: list[dict[str, Any]], console: Console) -> None:
    step = max(1, (console.width - len("clusters")) // _CURVE_COLUMN)
    for start in range(0, len(curve), step):
        points = curve[start : start + step]
        table = figure_table(["clusters"], [str(point["clusters"]) for point in points])
        table.add_row("score", *(f"{100 * point['score']:z.0f}" for point in points))
        console.print(table)
