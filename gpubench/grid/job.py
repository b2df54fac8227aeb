"""A plan and the data that it is for."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpubench.backends.base import Backend
from gpubench.data.dataset import Dataset
from gpubench.data.dominance import refuse_dominant_column
from gpubench.data.matrix import for_sweep
from gpubench.data.reduction import Reduction
from gpubench.data.scaling import Scaling, refuse_equal_rows
from gpubench.data.sparse import Rows, smaller_form
from gpubench.errors import InputError
from gpubench.grid import order
from gpubench.grid.fits import Fit
from gpubench.grid.plan import Plan, make_plan
from gpubench.grid.settings import Settings
from gpubench.methods.capacity import Demand
from gpubench.stages import metrics
from gpubench.stages.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Job:
    dataset: Dataset  # already rescaled, and in the user's order
    plan: Plan
    rows: np.ndarray | None = None  # a sample of it, which is copied only when its turn comes
    name: str = ""  # among a command's several jobs
    ranks: np.ndarray | None = None  # from `row_ranks`; with none, the rows are swept as they stand
    unscaled: Dataset | None = None  # the data as it was read
    pca: dict[str, Any] | None = None  # what --pca did, for run.json

    @property
    def as_read(self) -> Dataset:
        return self.unscaled or self.dataset

    def given(self) -> Dataset:
        """A sample with under two classes counts as unlabelled: accuracy means nothing there."""
        if self.rows is None:
            return self.dataset
        part = order.sample(self.dataset, self.rows, self.plan.settings.metric)
        if part.labels is not None and len(np.unique(part.labels[part.labels >= 0])) < 2:
            return replace(part, labels=None)
        return part

    def data(self) -> Dataset:
        """The rows in standard order, in which everything is computed. Ranked rows are copied."""
        if self.ranks is None:
            return self.given()
        return order.in_standard_order(self.given(), self._ranks, self.plan.settings.metric)

    @cached_property
    def order(self) -> np.ndarray:
        """Where each row of `data()` stands in `given()`."""
        return np.arange(self.size) if self.ranks is None else order.standard_order(self._ranks)

    @cached_property
    def places(self) -> np.ndarray:
        """Where each row of `given()` stands in `data()`."""
        return np.argsort(self.order)

    @property
    def positions(self) -> np.ndarray:
        """Where each row of `data()` stands in the whole data set."""
        return self.order if self.rows is None else self.rows[self.order]

    @property
    def dealt(self) -> np.ndarray:
        """The same as `order`, but among equal rows it is the one whose label `data()` shows."""
        return order.dealt_order(self.given(), self._ranks)

    @cached_property
    def _ranks(self) -> np.ndarray:
        """A sample's are its own, so that it scores as it would in a sweep by itself."""
        if self.rows is None and self.ranks is not None:
            return self.ranks
        return order.row_ranks(self.given().X, self.plan.settings.metric)

    def workspace(self, backend: Backend) -> Workspace:
        return self.plan.workspace(backend, self.data().X)

    @property
    def size(self) -> int:
        return len(self.dataset.X if self.rows is None else self.rows)

    @cached_property
    def fingerprint(self) -> str:
        """Principal components have other last bits on another machine, so they are not hashed."""
        return (self.as_read if self.pca else self.dataset).fingerprint()

    def identity(self) -> dict[str, Any]:
        """What every cell depends on, whatever its method."""
        data, settings = self.dataset, self.plan.settings
        names = json.dumps([self.fingerprint, data.class_names, data.ids]).encode()
        groups = b"" if data.groups is None else data.groups.tobytes()
        return {
            "data": hashlib.sha256(names + data.rows.tobytes()).hexdigest(),
            "groups": hashlib.sha256(groups).hexdigest() if groups else None,
            "scale": settings.scale or "none",
            "neighbors": settings.neighbors,
            "pca": settings.pca,
            **{name: getattr(settings, name) for name in ("metric", "dtype", "n_init", "seed")},
        }

    def demand(self, fit: Fit) -> Demand:
        """What the largest fit of its kind asks of memory."""
        p, plan = self.dataset.X.shape[1], self.plan
        d = plan.dimensions(fit)[-1] or plan.d[-1]
        return Demand(self.size, p, plan.largest_k, d, plan.settings.dtype, fit.landmarks)


def prepare(dataset: Dataset, settings: Settings) -> Job:
    """Rescale and reduce as asked, and resolve the grid."""
    metric = settings.metric
    if settings.scale is None:
        refuse_dominant_column(dataset)
    elif settings.scale != "none" and metric == "precomputed":
        raise InputError("--scale does not apply to a matrix of distances; leave it out.")
    dataset = in_working_form(dataset, settings.pca)
    scaling = fit_scaling(dataset.X, settings.scale or "none", settings.pca, dataset.rows)
    scaled = replace(dataset, X=scaling(dataset.X, dataset.rows))
    refuse_equal_rows(scaled.X, settings.scale)
    metrics.check(scaled.X, metric)
    ranks = order.row_ranks(scaled.X, metric)
    plan = make_plan(settings, order.in_standard_order(scaled, ranks, metric))
    if not isinstance(scaling, Reduction):
        return Job(scaled, plan, ranks=ranks, unscaled=dataset)
    scaled = replace(scaled, feature_names=tuple(f"PC{at + 1}" for at in range(scaled.X.shape[1])))
    plan = replace(plan, notes=(scaling.note(), *plan.notes))
    return Job(scaled, plan, ranks=ranks, unscaled=dataset, pca=scaling.entry())


def in_working_form(dataset: Dataset, pca: int | None) -> Dataset:
    """Dense, or for --pca whichever is smaller. The form that it came in leaves no trace."""
    X = smaller_form(dataset.X) if pca else for_sweep(dataset.X, dataset.source, for_pca=False)
    return replace(dataset, X=X)


def fit_scaling(
    X: Rows, scale: str, pca: int | None = None, places: np.ndarray | None = None
) -> Scaling | Reduction:
    """A column's mean rounds by the order of the rows, and the last bit can break a tie."""
    if pca:
        return Reduction.fit(X, scale, pca, places)
    return Scaling.fit(X[np.argsort(order.value_ranks(X))] if scale == "standard" else X, scale)
