"""What a report calls methods, cells, stages, engines and scores."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gpubench.grid.cells import Cell
from gpubench.grid.plan import RAW
from gpubench.methods import METHOD_NAMES, get_method
from gpubench.report.palette import Key, category

GAMMA = "\N{GREEK SMALL LETTER GAMMA}"
_STAGES = {
    "neighbors": "neighbours",
    "eigen": "eigenvectors",
    "kmeans": "k-means",
    "score": "scores",
    "loop": "one fit a cell",
    "floyd-warshall": "Floyd-Warshall",
    "dijkstra": "Dijkstra",
    "bellman-ford": "Bellman-Ford",
}
_ENGINES = {
    "cpu": "gpubench CPU",
    "sklearn": "scikit-learn",
    "cuda": "gpubench GPU",
    "cuml": "cuML",
}
_JOBS = {"sweep": "The sweep", "knn": "Neighbours", "kmeans": "k-means", "geodesics": "Geodesics"}


class Score(NamedTuple):
    """The score that a sweep's charts show."""

    column: str
    name: str
    axis: str

    def of(self, cell: Cell | None) -> float | None:
        """In points, from 0 to 100."""
        value = getattr(cell, self.column) if cell and cell.status == "ok" else None
        return None if value is None else 100 * value


ACCURACY = Score("accuracy", "accuracy", "accuracy, %")
GRAPH_SCORE = Score("graph_score", "graph score", "graph score \N{MULTIPLICATION SIGN} 100")


def method_name(method: str) -> str:
    if method in METHOD_NAMES:
        return get_method(method).title
    return {RAW: "Raw k-means"}.get(method, method)


def method_key(method: str) -> Key:
    """A method looks the same in every report."""
    return category(method_name(method), (*METHOD_NAMES, method).index(method))


def stage_name(stage: str) -> str:
    return _STAGES.get(stage, stage.replace("_", " "))


def setting(name: str, value: float) -> str:
    text = f"{GAMMA} = {value:.3g}" if name == "gamma" else f"{name} = {value:,}"
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def settings(fields: Mapping[str, Any]) -> str:
    return ", ".join(
        setting(name, fields[name]) for name in ("k", "gamma", "d") if fields.get(name)
    )


def cell_name(cell: Cell | Mapping[str, Any]) -> str:
    """`cell` may be an entry of run.json that names one."""
    fields = cell.identity() if isinstance(cell, Cell) else cell
    return ", ".join(filter(None, (method_name(fields["method"]), settings(fields))))


def engine_name(engine: str) -> str:
    return _ENGINES.get(engine, engine)


def engine_key(engine: str) -> Key:
    return category(engine_name(engine), (*_ENGINES, engine).index(engine))


def job_name(job: str) -> str:
    """`job` is a value of the column `method` of timings.csv."""
    return _JOBS.get(job) or method_name(job)


def work_name(job: str, stage: str) -> str:
    return job_name(job) if stage == "total" else f"{job_name(job)}: {stage_name(stage)}"


FILTERS: dict[str, Callable[..., str]] = {
    "cell": cell_name,
    "engine": engine_name,
    "job": job_name,
    "method": method_name,
    "settings": settings,
    "stage": stage_name,
    "work": work_name,
}
