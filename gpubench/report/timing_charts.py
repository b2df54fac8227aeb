"""A comparison's times and speed-ups."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import multimode

from gpubench.report.charts import Chart, Panel
from gpubench.report.formats import duration, ratio
from gpubench.report.names import (
    engine_key,
    engine_name,
    job_name,
    spelled_out,
    stage_name,
    work_name,
)
from gpubench.report.palette import WARM, Key
from gpubench.report.plots import Point, log_axis, plot, rings
from gpubench.report.tables import Bar, Interval, bars, intervals
from gpubench.timing.results import (
    GEODESICS,
    GPU_ENGINES,
    KMEANS,
    KNN,
    LOOP,
    SWEEP,
    TOTAL,
    Speedup,
    Timing,
    is_whole,
)


def in_order(rows: Iterable[Timing | Speedup]) -> list[str]:
    """The sweep, which is the job that users wait for, then single fits, then their parts."""
    jobs = dict.fromkeys(row.method for row in rows)
    return sorted(jobs, key=lambda job: (job != SWEEP, job in (KNN, KMEANS, GEODESICS)))


def time_lines(timings: Mapping[Key, Sequence[Timing]]) -> Chart:
    """Time against n, a panel a job. Each key is an engine, of this run or of one of several."""
    timed = [
        (key, row)
        for key, rows in timings.items()
        for row in sorted(rows, key=lambda row: row.n)
        if row.status == "ok" and row.median_seconds and is_whole(row)
    ]
    jobs = in_order(row for _, row in timed)
    panels = [_lines(job, [entry for entry in timed if entry[1].method == job]) for job in jobs]
    return Chart("time-against-n", panels)


def _lines(job: str, timed: Sequence[tuple[Key, Timing]]) -> Panel:
    named = job == GEODESICS or any(row.stage == LOOP for _, row in timed)
    lines: dict[Key, list[Point]] = {}
    wrong = []
    for key, row in sorted(timed, key=lambda entry: entry[1].stage != TOTAL):
        line = ("shared work" if row.stage == TOTAL else stage_name(row.stage)) * named
        hint = f"{key.label}, n = {row.n:,}: {duration(row.median_seconds)}"
        point = Point(row.n, row.median_seconds, hint, row.q1_seconds, row.q3_seconds)
        lines.setdefault(key._replace(line=line), []).append(point)
        wrong += [point] * (row.agrees is False)
    x, y = log_axis("rows n", (row.n for _, row in timed)), log_axis("seconds")
    return plot(job_name(job), x, y, lines, rings(wrong, "disagrees", WARM))


def stage_bars(timings: Sequence[Timing]) -> Chart:
    """Where the time goes, for each engine that tells its stages apart."""
    stages: dict[tuple[str, str, int], list[Bar]] = {}
    for row in timings:
        if not is_whole(row) and row.method not in (KNN, KMEANS) and row.median_seconds:
            seconds, colour = row.median_seconds, engine_key(row.engine).colour
            bar = Bar(stage_name(row.stage), seconds, duration(seconds), colour)
            stages.setdefault((row.method, row.engine, row.n), []).append(bar)
    panels = []
    for job in dict.fromkeys(job for job, _, _ in stages):
        engines_at = Counter(n for other, _, n in stages if other == job)
        n = max(engines_at, key=lambda n: (engines_at[n], n))
        shown = {
            f"{job_name(job)}, {engine_name(at[1])}, n = {n:,}": own
            for at, own in stages.items()
            if (at[0], at[2]) == (job, n)
        }
        panels += bars(shown, "time")
    return Chart("stage-times", panels)


def at_largest_n(speedups: Iterable[Speedup]) -> list[Speedup]:
    rising = sorted(speedups, key=lambda row: row.n)
    return list({(r.method, r.stage, r.engine, r.baseline): r for r in rising}.values())


def speedup_intervals(speedups: Sequence[Speedup]) -> Chart:
    """A panel for each pair of engines, all on one scale."""
    jobs = in_order(speedups)
    shown = sorted(at_largest_n(speedups), key=lambda s: (jobs.index(s.method), s.stage != TOTAL))
    pairs: dict[tuple[str, str], list[Speedup]] = {}
    for row in shown:
        pairs.setdefault((row.engine, row.baseline), []).append(row)
    groups = {}
    for (engine, baseline), rows in sorted(pairs.items(), key=lambda p: p[0][0] != GPU_ENGINES[0]):
        n = max(multimode(row.n for row in rows))
        title = f"{engine_name(engine)} over {engine_name(baseline)}, n = {n:,}"
        job_n = {row.method: row.n for row in rows if row.stage == TOTAL}
        groups[title] = [_interval(r, n if is_whole(r) else job_n.get(r.method, n)) for r in rows]
    return Chart("speed-ups", intervals(groups, "speed-up", ratios=True))


def _interval(row: Speedup, usual_n: int) -> Interval:
    label = work_name(row.method, row.stage) if is_whole(row) else stage_name(row.stage)
    label = f"{job_name(SWEEP)}, over one fit a setting" if row.stage == LOOP else label
    label += "" if row.n == usual_n else f" ({spelled_out({'n': row.n})})"
    text = ratio(row.ratio, row.low, row.high)
    low, high = row.low or row.ratio, row.high or row.ratio
    return Interval(label, row.ratio, low, high, text, minor=not is_whole(row), sure=bool(row.low))
