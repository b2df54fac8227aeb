"""Fitting a stored cell again, from the keywords that name its fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpubench.backends.base import Backend
from gpubench.data.dataset import Dataset, from_arrays
from gpubench.data.scaling import rescale
from gpubench.errors import InputError
from gpubench.experiment.runner import embed_alone
from gpubench.grid.cells import RAW, Cell
from gpubench.grid.plan import make_plan
from gpubench.grid.settings import Settings
from gpubench.methods import METHOD_NAMES
from gpubench.methods.base import Embedding
from gpubench.stages.tuner import tuned_backend


def refit(
    backend: Backend, data: Dataset, name: str, method: Any, keywords: dict[str, Any]
) -> Embedding:
    """`keywords` are those of a sweep of this fit alone. A method of ours needs only its name."""
    if method is None and name not in METHOD_NAMES:
        raise InputError(f"{name} must be fitted again; give it as the method too.")
    plan = make_plan(
        Settings(method={name: name if method is None else method}, clusters=2, **keywords), data
    )
    return embed_alone(backend, data.X, plan, plan.fits[1], plan.dimensions(plan.fits[1])[-1])


def embed_again(
    run: dict[str, Any], labels: np.ndarray | None, cell: Cell, X: Any, method: Any
) -> np.ndarray:
    settings, data = run["settings"], from_arrays(X, None)
    data = replace(data, X=rescale(data.X, settings["scale"]), labels=labels)
    if data.fingerprint() != run["data"]["fingerprint"]:
        raise InputError("X is not the data that was swept: their fingerprints differ.")
    if cell.method == RAW:
        return data.X
    backend = tuned_backend("auto" if cell.backend == "cuda" else "cpu").backend
    keywords = run["fits"][cell.fit_id] | {name: settings[name] for name in ("dtype", "seed")}
    with backend.in_use():
        return refit(backend, data, cell.method, method, keywords).in_user_units(backend)[
            :, : cell.d
        ]
