"""A whole sweep as a scikit-learn user would write it, with the library's default solvers.

`loop` and `careful` take a data set that is already rescaled and its plan, and return every cell.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn import cluster, decomposition, manifold, metrics

from gpubench.data.dataset import Dataset
from gpubench.grid.plan import RAW, Fit, Plan
from gpubench.grid.settings import Settings

_PATH_METHODS = {"floyd-warshall": "FW", "dijkstra": "D"}


class BaselineCell(NamedTuple):
    fit: Fit
    d: int | None
    clusters: np.ndarray | None  # None if scikit-learn refused the fit, and `note` says why
    accuracy: float | None = None
    nmi: float | None = None
    ari: float | None = None
    note: str = ""


def loop(
    dataset: Dataset, plan: Plan, on_cell: Callable[[], None] = lambda: None
) -> list[BaselineCell]:
    """One fit a cell."""
    return _sweep(dataset, plan, [(d,) for d in plan.d], on_cell)


def careful(
    dataset: Dataset, plan: Plan, on_cell: Callable[[], None] = lambda: None
) -> list[BaselineCell]:
    """One fit for each k or gamma at the largest d, sliced for the others."""
    return _sweep(dataset, plan, [plan.d], on_cell)


def estimator(fit: Fit, d: int, settings: Settings) -> Any:
    """Return the scikit-learn estimator that computes what our method does, or None."""
    seeded = {"n_components": d, "random_state": settings.seed % 2**32}
    match fit.method:
        case "isomap":
            paths = _PATH_METHODS.get(settings.geodesics, "auto")
            return manifold.Isomap(n_neighbors=fit.k, n_components=d, path_method=paths)
        case "lle":
            return manifold.LocallyLinearEmbedding(n_neighbors=fit.k, **seeded)
        case "kpca":
            return decomposition.KernelPCA(kernel=settings.kernel, gamma=fit.gamma, **seeded)
        case "pca":
            return decomposition.PCA(**seeded)
        case "spectral":  # it counts a point among its own neighbours
            return manifold.SpectralEmbedding(n_neighbors=(fit.k or 0) + 1, **seeded)
    return None


def kmeans(plan: Plan) -> cluster.KMeans:
    settings = plan.settings
    return cluster.KMeans(plan.clusters, n_init=settings.n_init, random_state=settings.seed % 2**32)


def _sweep(
    dataset: Dataset, plan: Plan, groups: list[tuple[int, ...]], on_cell: Callable[[], None]
) -> list[BaselineCell]:
    """The dimensions in each of `groups` share one fit."""
    X, cells = dataset.X.astype(plan.settings.dtype), []

    def add(fit: Fit, d: int | None, embedding: np.ndarray) -> None:
        clusters = kmeans(plan).fit_predict(embedding.astype(X.dtype, copy=False))
        cells.append(BaselineCell(fit, d, clusters, **_scores(dataset.labels, clusters)))
        on_cell()

    with warnings.catch_warnings(action="ignore"):
        add(Fit(RAW), None, X)
        for fit in (fit for method in plan.settings.methods for fit in plan.fits(method)):
            for group in groups:
                model = estimator(fit, group[-1], plan.settings)
                try:
                    if model is None:
                        raise ValueError(f"scikit-learn has no {fit.method}")
                    embedding = model.fit_transform(X)
                except ValueError as refusal:  # as of Isomap's negative eigenvalues
                    cells += [BaselineCell(fit, d, None, note=str(refusal)) for d in group]
                    continue
                for d in group:
                    add(fit, d, embedding[:, :d])
    return cells


def _scores(labels: np.ndarray | None, clusters: np.ndarray) -> dict[str, Any]:
    if labels is None or labels.max() < 0:
        return {}
    classes, clusters = labels[labels >= 0], clusters[labels >= 0]
    table = metrics.cluster.contingency_matrix(classes, clusters)
    return {
        "accuracy": float(table[linear_sum_assignment(table, maximize=True)].sum() / table.sum()),
        "nmi": float(metrics.normalized_mutual_info_score(classes, clusters)),
        "ari": float(metrics.adjusted_rand_score(classes, clusters)),
    }
