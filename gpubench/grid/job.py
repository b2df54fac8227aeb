"""A plan and the data that it is for."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.data.scaling import refuse_dominant_column, rescale
from gpubench.errors import InputError
from gpubench.grid.fits import Fit
from gpubench.grid.plan import Plan, make_plan
from gpubench.grid.settings import Settings
from gpubench.methods.capacity import Demand


@dataclass(frozen=True, eq=False)
class Job:
    dataset: Dataset  # already rescaled
    plan: Plan
    rows: np.ndarray | None = None  # a sample of it, which is copied only when its turn comes
    name: str = ""  # among a command's several jobs

    def data(self) -> Dataset:
        """A sample with under two classes counts as unlabelled: accuracy means nothing there."""
        if self.rows is None:
            return self.dataset
        part = self.dataset.sample(self.rows)
        if part.labels is not None and len(np.unique(part.labels[part.labels >= 0])) < 2:
            return replace(part, labels=None)
        return part

    @property
    def size(self) -> int:
        return len(self.dataset.X if self.rows is None else self.rows)

    @cached_property
    def fingerprint(self) -> str:
        return self.dataset.fingerprint()

    def identity(self) -> dict[str, Any]:
        """What every cell depends on, whatever its method."""
        data, settings = self.dataset, self.plan.settings
        names = json.dumps([self.fingerprint, data.class_names, data.ids]).encode()
        return {
            "data": hashlib.sha256(names + data.rows.tobytes()).hexdigest(),
            "scale": settings.scale or "none",
            "clusters": self.plan.clusters,
            **{name: getattr(settings, name) for name in ("dtype", "n_init", "seed")},
        }

    def demand(self, fit: Fit) -> Demand:
        """What the largest fit of its kind asks of memory."""
        p, plan = self.dataset.X.shape[1], self.plan
        d = plan.dimensions(fit)[-1] or plan.d[-1]
        return Demand(self.size, p, plan.largest_k, d, plan.settings.dtype, fit.landmarks)


def prepare(dataset: Dataset, settings: Settings) -> Job:
    """Rescale as asked, and resolve the grid."""
    if settings.scale is None:
        refuse_dominant_column(dataset)
    scaled = replace(dataset, X=rescale(dataset.X, settings.scale or "none"))
    if (scaled.X[0] == scaled.X).all():
        raise InputError(
            f"All rows are equal after --scale {settings.scale}; choose another scale."
        )
    return Job(scaled, make_plan(settings, scaled))
