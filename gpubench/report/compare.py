"""The report of a comparison of engines."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gpubench.report import facts
from gpubench.report.document import Page
from gpubench.report.formats import duration
from gpubench.report.names import engine_key, engine_name, work_name
from gpubench.report.palette import category
from gpubench.report.timing_charts import (
    at_largest_n,
    in_order,
    speedup_intervals,
    stage_bars,
    time_lines,
)
from gpubench.timing.results import (
    CPU_ENGINES,
    GPU_ENGINES,
    LOOP,
    SWEEP,
    TOTAL,
    Comparison,
    Speedup,
    Timing,
    is_whole,
    load,
)


def page(folder: Path) -> Page:
    result = load(folder)
    run, timings, speedups = result.run, result.timings, result.speedups
    engines = dict.fromkeys(row.engine for row in timings)
    timed = [row for row in timings if row.status == "ok"]
    largest = _at_largest_n(timed)
    charts = [
        time_lines({engine_key(e): [row for row in timings if row.engine == e] for e in engines}),
        speedup_intervals(speedups),
        stage_bars(timed),
    ]
    headline = _headline(speedups)
    first = headline or min(timed, key=lambda row: (row.method != SWEEP, -row.n), default=None)
    context = {
        "result": result,
        "run": run,
        "timings": timings,
        "speedups": speedups,
        "crossovers": sorted(result.crossovers, key=lambda row: row.method != SWEEP),
        "is_whole": is_whole,
        "headline": headline,
        "others": [
            row
            for row in at_largest_n(speedups)
            if headline and (row.engine, row.baseline) == (headline.engine, headline.baseline)
            if is_whole(row) and row.stage != LOOP
        ],
        "skipped": sum(
            row.status == "skipped" and run["engines"][row.engine]["available"] for row in timings
        ),
        "cards": [row for row in timed if first and _same_job(row, first)],
        "wholes": [row for row in largest if is_whole(row)],
        "stages": [row for row in largest if not is_whole(row)],
        "gpu_ran": any(row.engine in GPU_ENGINES for row in timed),
        "faults": [
            r for r in timings if r.status == "failed" or (r.agrees is False and is_whole(r))
        ],
    }
    return Page("compare.html", f"Timings on {facts.data_name(run)}", charts, context)


def across(runs: Mapping[str, Comparison]) -> Page:
    """Several comparisons, matched at each n."""
    columns: dict[tuple[str, str], list[Timing]] = {}
    places: dict[tuple[str, str, int], dict[tuple[str, str], Timing]] = {}
    for name, result in runs.items():
        for row in result.timings:
            if row.status == "ok" and is_whole(row):
                columns.setdefault(column := (name, engine_name(row.engine)), []).append(row)
                places.setdefault((row.method, row.stage, row.n), {})[column] = row
    jobs = in_order(row for rows in columns.values() for row in rows)
    ordered = sorted(places, key=lambda at: (jobs.index(at[0]), at[1] != TOTAL, at[1], -at[2]))

    lead = "No job was timed at the same n in every run."
    for job, stage, n in reversed(ordered):
        by_time = sorted(places[job, stage, n].items(), key=lambda one: one[1].median_seconds or 0)
        fastest = {name: row for (name, _), row in reversed(by_time) if row.agrees is not False}
        if len(fastest) == len(runs):
            times = "; ".join(f"{name} took {_time(fastest[name])}" for name in runs)
            lead = f"{work_name(job, stage)}, at n = {n:,}, on each run's fastest engine: {times}."

    table = [["Work", "n", *map(": ".join, columns)]] + [
        [work_name(*at[:2]), f"{at[2]:,}", *(_time(places[at].get(one)) for one in columns)]
        for at in ordered
    ]
    lines = {category(": ".join(one), index): columns[one] for index, one in enumerate(columns)}
    note = "Medians, on log axes; an upright stroke spans the quartiles."
    context = {
        "lead": lead,
        "table": table,
        "headings": {"time-against-n": ("Time against n", note)},
    }
    title = f"{len(runs)} comparisons side by side"
    return Page("side_by_side.html", title, [time_lines(lines)], context)


def _time(row: Timing | None) -> str:
    return duration(row.median_seconds) + ", disagrees" * (row.agrees is False) if row else ""


def _headline(speedups: Sequence[Speedup]) -> Speedup | None:
    """Our engine, on the first job at its largest n, against the fastest CPU baseline there."""
    jobs = in_order(speedups)
    ours = (*GPU_ENGINES, *CPU_ENGINES)
    totals = [row for row in at_largest_n(speedups) if row.stage == TOTAL]
    return min(
        (row for row in totals if row.baseline in CPU_ENGINES and row.engine in ours),
        key=lambda row: (ours.index(row.engine), jobs.index(row.method), -row.n, row.ratio),
        default=None,
    )


def _same_job(row: Timing, other: Timing | Speedup) -> bool:
    return (row.method, row.n) == (other.method, other.n) and row.stage in (TOTAL, LOOP)


def _at_largest_n(timed: Sequence[Timing]) -> list[Timing]:
    """Each engine's last row for each piece of work."""
    last = {(r.method, r.stage, r.engine): r for r in sorted(timed, key=lambda row: row.n)}
    jobs, works = in_order(timed), [place[:2] for place in last]
    return sorted(
        last.values(), key=lambda r: (jobs.index(r.method), works.index((r.method, r.stage)))
    )
