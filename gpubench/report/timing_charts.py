"""A comparison's times and speed-ups."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from statistics import multimode

from matplotlib.axes import Axes

from gpubench.report.axes import log_axis, series
from gpubench.report.figures import Chart, Plot
from gpubench.report.formats import duration, ratio
from gpubench.report.names import (
    engine_key,
    engine_name,
    job_name,
    spelled_out,
    stage_name,
    work_name,
)
from gpubench.report.palette import INK, MUTED, WARM, Key
from gpubench.report.tables import Bar, Bars, Interval, Intervals
from gpubench.timing.results import (
    GEODESICS,
    GPU_ENGINES,
    KMEANS,
    KNN,
    LOOP,
    SWEEP,
    TOTAL,
    Crossover,
    Speedup,
    Timing,
)

_DISAGREES = Key("the output does not agree", WARM, "ring")
_LINES = {LOOP: "dashed", "floyd-warshall": "dashed", "dijkstra": "dotted"}


def is_whole(row: Timing | Speedup | Crossover) -> bool:
    """Whether the row is a job from start to end, and not a stage within one."""
    return row.stage in (TOTAL, LOOP) or row.method == GEODESICS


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
    plots = []
    for job in in_order(row for _, row in timed):
        lines: dict[tuple[Key, str], list[Timing]] = {}
        for key, row in timed:
            if row.method == job:
                lines.setdefault((key, row.stage), []).append(row)
        stages = dict.fromkeys(stage for _, stage in lines)
        keys = [
            Key("shared work" if s == TOTAL else stage_name(s), INK, "", _LINES.get(s, "solid"))
            for s in stages
        ]
        named = job == GEODESICS or LOOP in stages
        plots.append(Plot(job_name(job), partial(_draw_lines, lines=lines), keys * named))
    engines = list(dict.fromkeys(key for key, _ in timed))
    disagreeing = any(row.agrees is False for _, row in timed)
    return Chart("time-against-n", plots, engines + [_DISAGREES] * disagreeing)


def _draw_lines(axes: Axes, lines: dict[tuple[Key, str], list[Timing]]) -> None:
    seconds = []
    for (key, stage), rows in lines.items():
        line = key._replace(line=_LINES.get(stage, "solid"))
        series(axes, [row.n for row in rows], [row.median_seconds for row in rows], line)
        for row in rows:
            seconds += [t for t in (row.q1_seconds, row.median_seconds, row.q3_seconds) if t]
            if row.q1_seconds:
                quartiles = [row.q1_seconds, row.q3_seconds]
                series(axes, [row.n] * 2, quartiles, key, marker="", linestyle="solid")
            if row.agrees is False:
                series(axes, [row.n], [row.median_seconds], _DISAGREES)
    sizes = [row.n for rows in lines.values() for row in rows]
    log_axis(axes.xaxis, sizes, "{:,}".format, at_values=True)
    log_axis(axes.yaxis, seconds, _round_time)
    axes.set_xlabel("rows n")


def _round_time(seconds: float) -> str:
    return f"{seconds:,g} s" if seconds >= 1 else f"{1000 * seconds:g} ms"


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
        shown = {at[1]: bars for at, bars in stages.items() if (at[0], at[2]) == (job, n)}
        most = max(bar.value for bars in shown.values() for bar in bars)
        panels += [
            Bars(f"{job_name(job)}, {engine_name(engine)}, n = {n:,}", "seconds", bars, most)
            for engine, bars in shown.items()
        ]
    return Chart("stage-times", panels)


def at_largest_n(speedups: Iterable[Speedup]) -> list[Speedup]:
    rising = sorted(speedups, key=lambda row: row.n)
    return list({(r.method, r.stage, r.engine, r.baseline): r for r in rising}.values())


def speedup_intervals(speedups: Sequence[Speedup]) -> Chart:
    """A panel for each pair of engines, all on one scale."""
    jobs = in_order(speedups)
    shown = sorted(at_largest_n(speedups), key=lambda s: (jobs.index(s.method), s.stage != TOTAL))
    reach = [value for row in shown for value in (row.low, row.ratio, row.high) if value]
    pairs: dict[tuple[str, str], list[Speedup]] = {}
    for row in shown:
        pairs.setdefault((row.engine, row.baseline), []).append(row)
    panels = []
    for (engine, baseline), rows in sorted(pairs.items(), key=lambda p: p[0][0] != GPU_ENGINES[0]):
        n = max(multimode(row.n for row in rows))
        title = f"{engine_name(engine)} over {engine_name(baseline)}, n = {n:,}"
        job_n = {row.method: row.n for row in rows if row.stage == TOTAL}
        intervals = [_interval(r, n if is_whole(r) else job_n.get(r.method, n)) for r in rows]
        panels.append(Intervals(title, "speed-up", intervals, True, reach))
    return Chart("speed-ups", panels)


def _interval(row: Speedup, usual_n: int) -> Interval:
    label = work_name(row.method, row.stage) if is_whole(row) else stage_name(row.stage)
    label = f"{job_name(SWEEP)}, over one fit a cell" if row.stage == LOOP else label
    label += "" if row.n == usual_n else f" ({spelled_out({'n': row.n})})"
    text = ratio(row.ratio, row.low, row.high)
    drawn = Interval(label, row.ratio, row.low or row.ratio, row.high or row.ratio, text)
    drawn = drawn._replace(minor=not is_whole(row))
    if row.low and row.low > 1:
        return drawn
    return drawn._replace(colour=WARM if row.high and row.high < 1 else MUTED)
