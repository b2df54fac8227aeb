"""What `compare` prints: its plan, its progress, and its tables."""

from collections import defaultdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gpubench.cli.text import plain
from gpubench.timing.job import CompareJob
from gpubench.timing.results import (
    GEODESICS,
    TOTAL,
    Comparison,
    Crossover,
    Speedup,
    Timing,
    is_whole,
)

_LEGEND = (
    "Times are medians; ± is half the gap between the quartiles, and ~ marks fewer than 5 runs. "
    "A speed-up has its 95% interval, and is given only where both outputs agree."
)


def print_plan(job: CompareJob, console: Console) -> None:
    for name in job.engines:
        facts = job.describe(name)
        if facts["available"]:
            counts = ", ".join(f"{kind} {count}" for kind, count in facts["threads"].items())
            threads = f"; threads: {counts}" if counts else ""
            console.print(plain(f"Engine {name} {facts['version']}: {facts['device']}{threads}"))
        else:
            console.print(plain(f"Engine {name} is left out: {facts['reason']}"))
    case, data = job.largest, job.cases.dataset
    gamma = f", gamma={case.gamma:.3g}" if case.gamma else ""
    own = "; ".join(str(case.fit(name).cell(fit["d"])) for name, fit in case.own_fits().items())
    sentence = (
        f"Timing {data.source} at n = {', '.join(map(str, job.cases.sizes))} in "
        f"{case.plan.settings.dtype}: single fits at k={case.k}{gamma}, d={case.d}"
        f"{own and f' (but {own})'}, and a sweep of {case.plan.cell_count():,} settings."
    )
    console.print(plain(" ".join([sentence, *job.cases.notes])))


def print_summary(result: Comparison, console: Console) -> None:
    engines = [name for name, facts in result.run["engines"].items() if facts["available"]]
    rows = [row for row in result.timings if row.engine in engines]
    timed = sorted({row.n for row in rows if row.status == "ok"})
    for n in timed:
        # Every stage at every n would bury the answer; timings.csv and the report have them.
        shown = [row for row in rows if row.n == n and (n == timed[-1] or is_whole(row))]
        console.print()
        console.print(_table(shown, engines, result.speedups))
    if timed:
        console.print(f"\n{_LEGEND}")
    _print_notes(rows, console)
    for crossover in result.crossovers:
        if crossover.stage == TOTAL or crossover.method == GEODESICS:
            console.print(_crossover(crossover))


def _title(method: str, stage: str) -> str:
    return method if stage == TOTAL else stage if method == GEODESICS else f"{method} {stage}"


def _table(rows: list[Timing], engines: list[str], speedups: list[Speedup]) -> Table:
    n = rows[0].n
    # Our fastest kind of engine against each of the others, or else the peers.
    subject = next((name for name in ("cuda", "cpu", "cuml") if name in engines), "")
    own = [one for one in speedups if (one.n, one.engine) == (n, subject)]
    gains = {(one.method, one.stage, one.baseline): one for one in own}
    baselines = [name for name in engines if any(key[2] == name for key in gains)]
    lines: dict[tuple[str, str], dict[str, Timing]] = defaultdict(dict)
    for row in rows:
        lines[row.method, row.stage][row.engine] = row

    table = Table(box=None, padding=(0, 1, 0, 0))
    table.add_column(f"n = {n:,}", no_wrap=True)
    for heading in (*engines, *(f"{subject} vs {name}" for name in baselines)):
        table.add_column(heading, justify="right", overflow="fold")
    for (method, stage), by_engine in lines.items():
        whole = is_whole(next(iter(by_engine.values())))
        table.add_row(
            _title(method, stage) if whole else f"  {stage}",
            *(_time(by_engine.get(name)) for name in engines),
            *(_speedup(gains.get((method, stage, name))) for name in baselines),
            style=None if whole else "dim",
        )
    return table


def _time(row: Timing | None) -> Text:
    if row is None:
        return Text()
    if row.median_seconds is None:
        return Text(row.status, "red" if row.status == "failed" else "dim")
    seconds = row.median_seconds
    shown = f"{_figure(seconds)} s" if seconds >= 0.9995 else f"{_figure(1000 * seconds)} ms"
    if row.agrees is False:
        return Text(f"{shown} differs", "red")
    if row.q1_seconds is None or row.q3_seconds is None or not seconds:
        return Text(f"~{shown}")
    return Text(f"{shown} ±{(row.q3_seconds - row.q1_seconds) / 2 / seconds:.0%}")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _speedup(gain: Speedup | Crossover | None) -> str:
    if gain is None:
        return ""
    if gain.low is None or gain.high is None:
        return f"~{_figure(gain.ratio)}x"
    return f"{_figure(gain.ratio)}x ({_figure(gain.low)}-{_figure(gain.high)})"


def _crossover(one: Crossover) -> str:
    if one.wins_from is None:
        outcome = "does not clearly beat the best CPU time"
    else:
        lowest = ", the smallest compared" if one.wins_from == one.smallest_n else ""
        outcome = f"beats the best CPU time from n = {one.wins_from:,}{lowest}"
    at_largest = f"{_speedup(one)} against {one.baseline} at n = {one.largest_n:,}"
    return f"{_title(one.method, one.stage)}: {one.engine} {outcome}; {at_largest}."


def _print_notes(rows: list[Timing], console: Console) -> None:
    """Every fault, and the first reason for each line that was skipped or not checked."""
    lines = [row for row in rows if is_whole(row)]
    lacking = sorted({(row.n, row.note) for row in lines if row.note.startswith("the data has")})
    for n, note in lacking:
        console.print(f"n = {n:,} is skipped: {note}.")
    told = set()
    for row in lines:
        line, faulty = (row.engine, row.method, row.stage), row.status == "failed"
        faulty |= row.agrees is False
        if faulty or not (row.agrees or line in told or (row.n, row.note) in lacking):
            told.add(line)
            status = "" if row.status == "ok" else f" {row.status}"
            what = f"{row.engine} {_title(row.method, row.stage)} at n = {row.n:,}{status}"
            console.print(plain(f"{what}: {row.note}"), style="red" if faulty else None)
    for flag, remedy in ("noisy", "stop other programs"), ("throttled", "let the card cool"):
        if count := sum(flag in row.flags for row in lines):
            console.print(f"{count} of the times are flagged {flag}; {remedy} and compare again.")
