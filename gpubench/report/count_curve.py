"""How well each number of clusters suits the data."""

from typing import Any

from gpubench.report.charts import Chart
from gpubench.report.palette import MUTED, category
from gpubench.report.plots import Point, axis, log_axis, plot, rings


def count_curve(run: dict[str, Any]) -> Chart:
    if not (count := run.get("count")) or len(count["curve"]) < 2:
        return Chart("cluster-count", [])
    scores = {one["clusters"]: 100 * one["score"] for one in count["curve"]}
    points = {n: Point(n, score, f"{n} clusters: {score:.1f}") for n, score in scores.items()}
    panel = plot(
        "The score of each number of clusters",
        log_axis("clusters", scores),
        axis("score, higher is better"),
        {category("", 0, ""): list(points.values())},
        rings([points[count["chosen"]]], "chosen"),
        rings([points[one["clusters"]] for one in count["runners_up"]], "runner-up", MUTED),
        width=460,
        height=170,
    )
    table = [["clusters", *map(str, scores)], ["score", *(f"{s:.1f}" for s in scores.values())]]
    return Chart("cluster-count", [panel._replace(table=table)])
