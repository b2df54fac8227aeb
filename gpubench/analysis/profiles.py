"""What the pick's clusters are: their sizes, their most typical rows, and what sets each apart."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gpubench.data.dataset import Dataset
from gpubench.data.scaling import Scaling
from gpubench.data.sparse import Rows, as_dense, is_sparse
from gpubench.experiment.loop import Experiment
from gpubench.grid.cells import Cell
from gpubench.stages.points import in_unit_frame

_TYPICAL_ROWS, _FEATURES = 3, 5
_LEAST_DIFFERENCE = 0.2  # in standard deviations; Cohen calls that small


def profiles(experiment: Experiment, pick: Cell) -> list[dict[str, Any]]:
    """Return an entry of run.json for each cluster that has rows."""
    job = experiment.jobs[0]
    data, settings = job.as_read, job.plan.settings
    numbers, clusters = np.unique(experiment.clusters_of(pick)[job.places], return_inverse=True)
    central = most_central(experiment.embedding_of(pick)[job.places], clusters)
    # Columns keep the user's units, but a scaling of the rows changes which of them differ.
    by_row = settings.scale if settings.scale in ("unit", "log") else "none"
    features = (
        [[] for _ in numbers]
        if settings.metric == "precomputed"
        else telling_features(Scaling.fit(data.X, by_row)(data.X), clusters)
    )
    names = _feature_names(data)
    return [
        {
            "cluster": int(number),
            "size": int(np.sum(clusters == at)),
            "typical": [_row(data, row) for row in central[at]],
            "features": [{"name": names[one.pop("feature")], **one} for one in features[at]],
        }
        for at, number in enumerate(numbers)
    ]


def most_central(coordinates: np.ndarray, clusters: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each cluster that are nearest to its mean, the nearest first."""
    points, found = in_unit_frame(coordinates.astype(float, copy=False)), []
    for number in range(clusters.max() + 1):
        rows = np.flatnonzero(clusters == number)
        apart = np.square(points[rows] - points[rows].mean(axis=0)).sum(axis=1)
        found.append(rows[np.argsort(apart, kind="stable")[:_TYPICAL_ROWS]])
    return found


def telling_features(X: Rows, clusters: np.ndarray) -> list[list[dict[str, Any]]]:
    """Rank each cluster's features by how far its mean is from that of the other rows.

    The `difference` is in standard deviations of all rows.
    """
    n, sizes = len(clusters), np.bincount(clusters)[:, None]
    if len(sizes) == 1:
        return [[]]
    # Small values about a row of the data, so that the variance neither cancels nor overflows.
    peaks = as_dense(abs(X).max(axis=0)).ravel()
    units = np.ldexp(1.0, np.clip(np.frexp(peaks)[1], -1000, 1000))
    values, origin = X * (1 / units), np.zeros(len(units))
    if not is_sparse(X):
        values -= (origin := values[0].copy())
    sums = as_dense(csr_array((np.ones(n), (clusters, np.arange(n)))) @ values)
    total = sums.sum(axis=0)
    values *= values
    variances = as_dense(values.sum(axis=0)).ravel() / n - (total / n) ** 2
    inside, outside = sums / sizes, (total - sums) / (n - sizes)
    differences = (inside - outside) / np.sqrt(np.where(variances > 1e-28, variances, np.inf))
    return [
        [
            {
                "feature": int(at),
                "difference": float(row[at]),
                "mean": float((inside[number, at] + origin[at]) * units[at]),
                "other_mean": float((outside[number, at] + origin[at]) * units[at]),
            }
            for at in np.argsort(-np.abs(row), kind="stable")[:_FEATURES]
            if abs(row[at]) >= _LEAST_DIFFERENCE
        ]
        for number, row in enumerate(differences)
    ]


def _row(data: Dataset, row: int) -> dict[str, Any]:
    return {"row": int(data.rows[row])} | ({"id": data.ids[row]} if data.ids else {})


def _feature_names(data: Dataset) -> list[str]:
    assert data.schema
    names = data.schema.columns
    return [(names and names[at]) or f"column {at + 1}" for at in data.schema.features]
