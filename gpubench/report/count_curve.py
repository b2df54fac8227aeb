"""How well each number of clusters suits the data."""

from gpubench.analysis.pick import pick_without_labels
from gpubench.experiment.results import SweepResult
from gpubench.grid.cells import Cell
from gpubench.report.charts import Chart
from gpubench.report.names import cell_id
from gpubench.report.palette import MUTED, category
from gpubench.report.plots import Point, axis, log_axis, plot, rings


def picks_by_count(result: SweepResult) -> dict[int, Cell]:
    """The cell that would be picked at each number of clusters that the sweep has."""
    counts = sorted({cell.clusters or 0 for cell in result.cells})
    picks = {n: pick_without_labels(c for c in result.cells if c.clusters == n) for n in counts}
    return {n: pick for n, pick in picks.items() if pick}


def count_curve(result: SweepResult) -> Chart:
    if not (count := result.run.get("count")) or len(count["curve"]) < 2:
        return Chart("cluster-count", [])
    scores = {one["clusters"]: 100 * one["score"] for one in count["curve"]}
    cells = {n: cell_id(pick) for n, pick in picks_by_count(result).items()}
    points = {
        n: Point(n, score, f"{n} clusters: {score:.1f}", cell=cells.get(n))
        for n, score in scores.items()
    }
    runners_up = [one["clusters"] for one in count["runners_up"]]
    panel = plot(
        "The score of each number of clusters",
        log_axis("clusters", scores),
        axis("score, higher is better"),
        {category("", 0, ""): list(points.values())},
        rings([points[count["chosen"]]], f"{count['chosen']}, chosen"),
        *(rings([points[n]], str(n), MUTED) for n in runners_up),
        width=460,
        height=170,
    )
    table = [["clusters", *map(str, scores)], ["score", *(f"{s:.1f}" for s in scores.values())]]
    return Chart("cluster-count", [panel._replace(table=table)])
