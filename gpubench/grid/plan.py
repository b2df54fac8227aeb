"""Settings and data -> the cells to compute."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.grid.gammas import default_gammas
from gpubench.grid.settings import Settings
from gpubench.methods import get_method
from gpubench.methods.base import Parameters
from gpubench.methods.capacity import Demand
from gpubench.stages.kernel_matrix import KERNELS_WITH_GAMMA

RAW = "raw"
PAPER_K = (5, 10, 20, 30, 40, 60, 80, 100)
PAPER_D = (2, 3, 4, 5, 10, 20, 40, 60, 80, 100)


class Fit(NamedTuple):
    """One embedding, whose leading coordinates serve the cell of every d."""

    method: str
    k: int | None = None
    gamma: float | None = None

    def __str__(self) -> str:
        k = f" k={self.k}" if self.k else ""
        return self.method + k + (f" gamma={self.gamma:.3g}" if self.gamma else "")


@dataclass(frozen=True)
class Plan:
    """Settings with every default filled in from the data; an axis that nothing varies is empty."""

    settings: Settings
    k: tuple[int, ...]
    gamma: tuple[float, ...]
    d: tuple[int, ...]
    clusters: int
    notes: tuple[str, ...] = ()

    def fits(self, method: str) -> list[Fit]:
        varies = None if method == RAW else get_method(method).varies
        if varies == "k":
            return [Fit(method, k=k) for k in self.k]
        if varies == "gamma" and self.gamma:
            return [Fit(method, gamma=gamma) for gamma in self.gamma]
        return [Fit(method)]

    def dimensions(self, fit: Fit) -> tuple[int | None, ...]:
        return (None,) if fit.method == RAW else self.d

    def cell_count(self) -> int:
        """The cells of the grid, the raw yardstick apart."""
        return len(self.d) * sum(len(self.fits(method)) for method in self.settings.methods)

    def parameters(self, fit: Fit) -> Parameters:
        settings = self.settings
        return Parameters(
            self.d[-1],
            fit.k or 0,
            fit.gamma or 0.0,
            settings.kernel,
            landmarks=settings.landmarks or 0,
            seed=settings.seed,
        )

    def demand(self, n: int, p: int) -> Demand:
        """What the largest fit asks of memory."""
        settings, largest_k = self.settings, max(self.k, default=0)
        return Demand(n, p, largest_k, self.d[-1], settings.dtype, settings.landmarks or 0)

    def options(self) -> dict[str, object]:
        """The keywords of `gpubench.sweep` that give this very grid."""
        settings = replace(self.settings, k=self.k or None, gamma=self.gamma or None, d=self.d)
        resolved = {"clusters": self.clusters, "scale": settings.scale or "none"}
        return {
            "method" if key == "methods" else key: value for key, value in vars(settings).items()
        } | resolved


def make_plan(settings: Settings, dataset: Dataset) -> Plan:
    """`dataset` is already rescaled. The user's values are kept or refused, never changed."""
    n, p = dataset.X.shape
    axes = {get_method(method).varies for method in settings.methods}
    if settings.kernel not in KERNELS_WITH_GAMMA:
        axes.discard("gamma")
    for name, given in ("k", settings.k), ("gamma", settings.gamma):
        if given and name not in axes:
            kernel = f" with the {settings.kernel} kernel" if "kpca" in settings.methods else ""
            raise InputError(
                f"{name} does not apply to {', '.join(settings.methods)}{kernel}; leave it out."
            )

    notes = [_about_landmarks(settings, n)] if settings.landmarks else []
    k = _axis("k", settings.k, PAPER_K, n - 1, dataset, notes) if "k" in axes else ()
    d = _axis("d", settings.d, PAPER_D, min(p, n - 1), dataset, notes)
    gamma = settings.gamma or (
        default_gammas(dataset.X, settings.kernel) if "gamma" in axes else ()
    )
    return Plan(settings, k, gamma, d, _clusters(settings, dataset), tuple(notes))


def _about_landmarks(settings: Settings, n: int) -> str:
    """Check the landmarks, and say which methods they make approximate."""
    count, methods = settings.landmarks or 0, settings.methods
    using = [name for name in methods if get_method(name).fit_landmarks]
    if not using:
        raise InputError(f"landmarks do not apply to {', '.join(methods)}; leave them out.")
    if count > n:
        raise InputError(f"{count:,} landmarks is more than the {n:,} rows; ask for fewer.")
    if settings.geodesics == "floyd-warshall":
        raise InputError(
            "floyd-warshall holds all n x n paths, which landmarks are there to avoid; "
            "choose other geodesics."
        )
    exact = [name for name in methods if name not in using]
    rest = f"; exact: {', '.join(exact)}" if exact else ""
    return f"Approximated from {count:,} landmarks: {', '.join(using)}{rest}."


def _axis(
    name: str,
    given: tuple[int, ...] | None,
    defaults: tuple[int, ...],
    largest_default: int,
    dataset: Dataset,
    notes: list[str],
) -> tuple[int, ...]:
    n, p = dataset.X.shape
    if given:
        if given[-1] >= n:
            raise InputError(
                f"{name} = {given[-1]} is too large for {n:,} rows; the most is {n - 1}."
            )
        return given
    kept = tuple(value for value in defaults if value <= largest_default)
    if not kept:
        raise InputError(
            f"The default grid starts at {name} = {defaults[0]}, which is too large for data of "
            f"{n:,} x {p:,}. Give a {name} of at most {largest_default}."
        )
    if kept != defaults:
        notes.append(f"The default {name} stops at {kept[-1]}, since the data is {n:,} x {p:,}.")
    return kept


def _clusters(settings: Settings, dataset: Dataset) -> int:
    clusters, n = settings.clusters or len(dataset.class_names), len(dataset.X)
    if clusters < 2:
        found = "no labels" if dataset.labels is None else "a single class"
        raise InputError(f"The data has {found}, so give the number of clusters (--clusters).")
    if clusters > n:
        raise InputError(f"{clusters:,} clusters is more than the {n:,} rows; ask for fewer.")
    return clusters
