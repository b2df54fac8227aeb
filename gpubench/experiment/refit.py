"""Fitting a stored cell again."""

import ast
from dataclasses import replace
from typing import Any

import numpy as np

from gpubench.backends.base import Backend
from gpubench.data.dataset import from_arrays
from gpubench.errors import InputError
from gpubench.grid import order
from gpubench.grid.cells import RAW, Cell
from gpubench.grid.job import fit_scaling
from gpubench.methods import METHOD_NAMES, get_method
from gpubench.methods.base import Embedding, Method, Parameters
from gpubench.methods.choice import choose_methods
from gpubench.stages.tuner import tuned_backend
from gpubench.stages.workspace import Workspace


def embed_alone(
    backend: Backend,
    X: np.ndarray,
    dtype: str,
    method: Method,
    given: Parameters,
    metric: str = "euclidean",
    search: str = "exact",
) -> Embedding:
    return method.embed(Workspace(backend, X.copy(), dtype, metric=metric, search=search), given)


def raw_embedding(work: Workspace) -> np.ndarray:
    """What raw k-means clusters, in the user's units: under the Euclidean metric, the data."""
    if work.metric == "euclidean":
        return work.X
    return np.ldexp(work.backend.to_host(work.flat.values), work.flat.exponent)


def stored_fit(
    name: str, method: Method | None, origin: dict[str, Any], seed: int
) -> tuple[Method, Parameters]:
    """From an entry of `fits` in run.json. A method of ours needs only its name."""
    method = get_method(name) if name in METHOD_NAMES else method
    if method is None:
        raise InputError(f"{name} must be fitted again, so give it as a method too.")
    if method.version != origin["version"]:
        raise InputError(f"This is not the {name} that was swept, or it has been edited since.")
    try:
        return method, Parameters(origin["d"], seed, **ast.literal_eval(origin["values"]))
    except (ValueError, SyntaxError):
        raise InputError(f"{name} had a value that cannot be stored; sweep it again.") from None


def embed_again(
    run: dict[str, Any], labels: np.ndarray | None, cell: Cell, X: Any, method: Any
) -> np.ndarray:
    settings, metric = run["settings"], run["settings"].get("metric", "euclidean")
    data = from_arrays(X, None, precomputed=metric == "precomputed")
    data = replace(data, X=fit_scaling(data.X, settings["scale"])(data.X), labels=labels)
    if data.fingerprint() != run["data"]["fingerprint"]:
        raise InputError("X is not the data that was swept: their fingerprints differ.")
    rows = order.standard_order(order.row_ranks(data.X, metric))
    X, dtype = order.sample(data, rows, metric).X, settings["dtype"]
    backend = tuned_backend("auto" if cell.backend == "cuda" else "cpu").backend
    with backend.in_use():
        if cell.method == RAW:
            embedding = raw_embedding(Workspace(backend, X, dtype, metric=metric))
        else:
            chosen = None if method is None else choose_methods({cell.method: method})[cell.method]
            fit = stored_fit(cell.method, chosen, run["fits"][cell.fit_id], settings["seed"])
            search = settings.get("neighbors", "exact")
            embedding = embed_alone(backend, X, dtype, *fit, metric, search).in_user_units(backend)
    return embedding[np.argsort(rows), : cell.d]
