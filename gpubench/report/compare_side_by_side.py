"""Several comparisons on one page, as from different machines."""

from collections.abc import Sequence
from pathlib import Path

from gpubench.report import side_by_side
from gpubench.report.document import Page
from gpubench.report.names import engine_name
from gpubench.report.palette import Key, category
from gpubench.report.timing_charts import in_order, is_whole, time_lines
from gpubench.timing.results import TOTAL, Timing, load


def page(folders: Sequence[Path]) -> Page:
    results = [load(folder) for folder in folders]
    shared = side_by_side.context(folders, [result.run for result in results])
    columns: dict[str, list[Timing]] = {}
    for letter, result in zip(shared["letters"], results, strict=True):
        for row in result.timings:
            if row.status == "ok":
                columns.setdefault(f"{letter}: {engine_name(row.engine)}", []).append(row)
    keys: dict[Key, Sequence[Timing]] = {
        category(name, index): rows for index, (name, rows) in enumerate(columns.items())
    }
    table: dict[tuple[str, str, int], dict[str, Timing]] = {}
    jobs = in_order(row for rows in columns.values() for row in rows)
    for name, rows in columns.items():
        for row in filter(is_whole, rows):
            table.setdefault((row.method, row.stage, row.n), {})[name] = row
    places = sorted(table, key=lambda at: (jobs.index(at[0]), at[1] != TOTAL, at[1], -at[2]))
    common = (at for at in places if {name[0] for name in table[at]} == set(shared["letters"]))
    first = next(common, None)
    context = shared | {
        "results": results,
        "columns": list(columns),
        "table": {place: table[place] for place in places},
        "first": first,
        "fastest": first and _fastest(table[first]),
    }
    title = f"{len(results)} comparisons side by side"
    return Page("compare_side_by_side.html", title, [time_lines(keys)], context)


def _fastest(rows: dict[str, Timing]) -> dict[str, Timing]:
    """Each run's quickest engine, of those whose output is not known to be wrong."""
    slowest_first = sorted(rows.items(), key=lambda item: -(item[1].median_seconds or 0))
    return {name[0]: row for name, row in slowest_first if row.agrees is not False}
