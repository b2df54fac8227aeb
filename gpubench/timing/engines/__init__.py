"""The engines by name: what each can time, and how it is opened."""

import time
from collections.abc import Callable
from typing import NamedTuple

from gpubench.backends import GEODESIC_ALGORITHMS
from gpubench.backends.choice import NoGpuError
from gpubench.grid.plan import Plan
from gpubench.stages.tuner import tuned_backend
from gpubench.timing.engines import rapids, scikit, umap_learn
from gpubench.timing.engines.base import Engine, Line, Now, SkipError
from gpubench.timing.engines.own import OwnEngine
from gpubench.timing.results import GEODESICS, KMEANS, KNN, LOOP, SWEEP


class Absent(NamedTuple):
    reason: str


def open_engine(
    name: str, on_check: Callable[[], None] = lambda: None, now: Now = time.perf_counter
) -> Engine | Absent:
    """`on_check` is called before a card's first check, which takes some seconds."""
    try:
        if name == "sklearn":
            return scikit.ScikitEngine(now)
        if name == "umap-learn":
            return umap_learn.UmapLearnEngine()
        if name == "cuml":
            return rapids.CumlEngine(now)
        return OwnEngine(tuned_backend(name, on_check).backend)
    except NoGpuError as error:
        return Absent(f"no usable GPU: {error.cause}")
    except SkipError as error:
        return Absent(str(error))


def lines_of(name: str, plan: Plan) -> list[Line]:
    """Return what an engine times, present or not. scikit-learn's sweep includes the user's own."""
    if name == "umap-learn":
        return [Line("umap")] if "umap" in plan.methods else []
    peers = {"sklearn": scikit.METHODS, "cuml": rapids.METHODS}
    methods = [one for one in plan.methods if one in peers.get(name, plan.methods)]
    lines = [Line(method) for method in (KNN, *methods, KMEANS)]
    if name not in peers and "isomap" in methods:
        lines += [Line(GEODESICS, algorithm) for algorithm in GEODESIC_ALGORITHMS]
    if name != "cuml":
        lines += [Line(SWEEP), Line(SWEEP, LOOP)] if name == "sklearn" else [Line(SWEEP)]
    return lines
