"""Whether each engine's output is right, against our CPU code in float64. Nothing here is timed."""

from collections import defaultdict
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from gpubench.backends.base import Backend
from gpubench.backends.choice import host_backend
from gpubench.experiment.runner import raw_coordinates
from gpubench.methods import get_method
from gpubench.methods.capacity import Demand, capacity
from gpubench.stages.kmeans import Problem, cluster
from gpubench.stages.neighbors import Neighbors
from gpubench.stages.workspace import Workspace
from gpubench.timing import agreement
from gpubench.timing.cases import Case
from gpubench.timing.engines.base import Answer, SkipError
from gpubench.timing.results import GEODESICS, KMEANS, KNN, SWEEP

LIMITS = {KNN: 1e-4, GEODESICS: 1e-4, KMEANS: 0.05, SWEEP: 0.05}
EMBEDDING_LIMIT = 0.01
_CELL_LUCK = 0.25  # how far one cell's cohesion may move with k-means' starts
_MISPLACED = 0.01
_SPARE_AXES = 10
_SOURCES = 64  # rows of the geodesics that are checked
_FLOAT32_RESOLUTION = 1e-4  # of the largest eigenvalue: rounding over the limit, with a margin
_LLE_RESOLUTION = 1e-12  # the same in float64, for a matrix of norm near 1


class Agreement(NamedTuple):
    agrees: bool | None
    error: float | None = None
    note: str = ""


class _GivenNeighbors(Workspace):
    given: Neighbors

    def neighbors(self, k: int) -> Neighbors:
        return self.given


class Reference:
    """Computes each reference once, and only when an output needs it."""

    def __init__(self, case: Case) -> None:
        self._case, self._backend = case, host_backend()
        self._spectra: dict[str, agreement.Spectrum] = {}

    @cached_property
    def graph(self) -> csr_array:
        return self._work.graph(self._case.k)

    def check(self, method: str, answer: Answer, backend: Backend) -> Agreement:
        """Check the output of any line but a sweep."""
        value, note = answer.value, ""
        if method == KNN:
            error = self._neighbor_error(value)
        elif method == KMEANS:
            error = agreement.clustering_error(self._X, value, self._clusters)
            if LIMITS[KMEANS] < error < np.inf and self._is_other_optimum(value):
                note = f"not comparable: another local optimum, {error:.0%} off; raise --n-init"
                return Agreement(None, error, note)
        elif method == GEODESICS:
            error = self._geodesic_error(value, backend)
        elif self._case.plan.methods[method].version:
            return Agreement(None, note="not checked: a method of your own has no reference")
        else:
            try:
                error, note = self._embedding_error(method, answer)
            except SkipError as reason:
                return Agreement(None, note=f"not checked: {reason}")
        return _within(error, LIMITS.get(method, EMBEDDING_LIMIT), note)

    def check_sweep(self, cells: dict[Any, np.ndarray], other: dict[Any, np.ndarray]) -> Agreement:
        """k-means differs from cell to cell, so compare each method's typical cell."""
        score = partial(agreement.cohesion, self._neighbors.indices)
        gaps = defaultdict(list)
        for key in cells.keys() & other.keys():
            gaps[key[0]].append(abs(score(cells[key]) - score(other[key])))
        if len(gaps) <= len(self._case.plan.methods):
            return Agreement(None, note="not checked: a method has no cell in both sweeps")
        errors = [np.median(one) - _CELL_LUCK / np.sqrt(len(one)) for one in gaps.values()]
        return _within(float(np.max(errors, initial=0.0)), LIMITS[SWEEP])

    @cached_property
    def _work(self) -> Workspace:
        return Workspace(self._backend, self._case.dataset.X, "float64", self._case.k)

    @property
    def _X(self) -> np.ndarray:
        return self._work.points.values

    @property
    def _neighbors(self) -> Neighbors:
        return self._work.neighbors(self._case.k)

    @cached_property
    def _clusters(self) -> np.ndarray:
        plan, table = self._case.plan, raw_coordinates(self._work)
        problem = Problem(0, len(table), [plan.settings.seed])
        (best,) = cluster(self._backend, [table], [problem], plan.clusters, plan.settings.n_init)
        return best.labels

    def _is_other_optimum(self, clusters: np.ndarray) -> bool:
        as_many = len(np.unique(clusters)) == len(np.unique(self._clusters))
        return as_many and agreement.misplaced_share(self._X, clusters) <= _MISPLACED

    def _neighbor_error(self, listed: np.ndarray) -> float:
        return agreement.neighbor_error(self._X, listed, self._nearest_for(listed))

    def _nearest_for(self, listed: np.ndarray) -> np.ndarray:
        """A method may have a k of its own."""
        ks = {fit.k for fit in self._case.plan.fits}
        return self._work.neighbors(
            listed.shape[-1] if listed.shape[-1] in ks else self._case.k
        ).indices

    def _geodesic_error(self, matrix: Any, backend: Backend) -> float:
        n = self._case.n
        if matrix.shape != (n, n) or not np.isfinite(float(matrix.max())):
            return np.inf
        sources = np.linspace(0, n - 1, min(n, _SOURCES)).astype(np.int64)
        rows = backend.to_host(matrix[backend.to_device(sources)])
        return agreement.geodesic_error(rows, csgraph.dijkstra(self.graph, indices=sources))

    def _embedding_error(self, method: str, answer: Answer) -> tuple[float, str]:
        listed, d = answer.neighbors, self._case.d
        if listed is None or (np.sort(listed) == np.sort(self._nearest_for(listed))).all():
            if method not in self._spectra:
                self._spectra[method] = self._spectrum(method, self._work)
            return agreement.embedding_error(answer.value, d, self._spectra[method]), ""
        # Another choice among ties is another graph and another answer, and no less right.
        if not self._neighbor_error(listed) <= LIMITS[KNN]:
            return np.inf, "its neighbours are not the nearest"
        work = _GivenNeighbors(self._backend, self._case.dataset.X, "float64")
        work.given = Neighbors(listed.astype(np.int32), agreement.listed_lengths(self._X, listed))
        error = agreement.embedding_error(answer.value, d, self._spectrum(method, work))
        return error, "checked on its own choice among tied neighbours"

    def _spectrum(self, method: str, work: Workspace) -> agreement.Spectrum:
        case, n = self._case, self._case.n

        def fitted(d: int) -> Any:
            d = min(d + _SPARE_AXES, n - 1)
            if not capacity(
                self._backend, get_method(method), Demand(n, work.p, case.k, d, "float64")
            ).batch:
                raise SkipError("the float64 reference does not fit in the host's memory")
            return get_method(method).embed(work, case.parameters(method, d))

        found = fitted(case.d)
        null_space = found.details.get("null_space", 0)
        if null_space > len(found.eigenvalues):
            found = fitted(null_space)
        axes, values = found.in_user_units(self._backend), found.eigenvalues
        if not len(values):
            raise SkipError("no eigenvalue is positive")
        if not null_space:
            return agreement.Spectrum(axes, values, _FLOAT32_RESOLUTION * values[0])
        # A peer may mix the constant axis into the rest of a wider null space.
        weight, resolution = (
            (n, _LLE_RESOLUTION)
            if method == "lle"
            else (n * (case.fit(method).k or 1), _FLOAT32_RESOLUTION)
        )
        constant = np.full((n, 1), weight**-0.5)
        return agreement.Spectrum(np.hstack([constant, axes]), np.r_[0, values], resolution, 1)


def _within(error: float, limit: float, note: str = "") -> Agreement:
    if error <= limit:
        return Agreement(True, error, note)
    if not np.isfinite(error):
        return Agreement(False, None, note or "its output is malformed or not finite")
    return Agreement(False, error, f"its output is {error:.2g} off, over the limit of {limit:g}")
