"""Coordinates for a metric that has none: classical scaling (Gower, 1966) of landmark rows.

Every row is then placed by its distances to the landmarks (Gower, 1968).
"""

from dataclasses import dataclass

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.errors import InputError
from gpubench.stages.eigen import Symmetric, check_residuals, resolution, with_standard_signs
from gpubench.stages.points import Points, central_row, row_blocks
from gpubench.stages.space import Space

LANDMARKS = 1000
_NEGLIGIBLE = 1e-3  # of the largest eigenvalue


@dataclass(frozen=True)
class Placement:
    landmarks: Array  # (m,) row numbers
    mean_squares: Array  # (m,) of each landmark's distances to the landmarks
    axes: Array  # (m, width)
    straight: int  # how many axes stand out from those that curvature alone would give

    def __call__(self, distances: Array) -> Array:
        entries = distances * distances - self.mean_squares
        return (entries - entries.mean(axis=1, keepdims=True)) @ self.axes


@dataclass(frozen=True, kw_only=True)
class PrincipalCoordinates(Points):
    space: Space
    place: Placement

    @classmethod
    def of(cls, backend: Backend, space: Space) -> "PrincipalCoordinates":
        n = len(space.rows.values)
        place = _placement(backend, space, np.linspace(0, n - 1, min(n, LANDMARKS)).round())
        blocks = (
            np.arange(rows.start, rows.stop) for rows in row_blocks(backend, n, 8 * LANDMARKS)
        )
        parts = [place(space.distances_from(backend, rows, place.landmarks)) for rows in blocks]
        values = backend.to_device(backend.xp.concatenate(parts))
        return cls(
            values, central_row(values, backend.xp), space.exponent, space=space, place=place
        )

    def like(self, backend: Backend, X: np.ndarray) -> Array:
        return backend.to_device(self.place(self.space.distances(backend, X, self.place.landmarks)))


def _placement(backend: Backend, space: Space, rows: np.ndarray) -> Placement:
    landmarks, count = backend.to_device(rows, "int64"), len(rows)
    squared = space.distances_from(backend, landmarks, landmarks) ** 2
    centred = Symmetric.centred(backend, squared, -0.5)
    values, vectors = backend.partial_eigh(backend.to_device(centred.dense()), 0, count)
    values = backend.to_host(values)[::-1]
    if not values[0] > 0:
        raise InputError(
            f"The {count:,} rows that were sampled are all at distance 0 from each other. "
            "Drop the repeated rows."
        )
    # Rounding in a Euclidean matrix gives false eigenvalues of both signs and of like size. Far
    # larger negative ones mean that it is not Euclidean, and then only negligible axes are dropped.
    noise = min(4 * abs(values[-1]), _NEGLIGIBLE * values[0])
    straight = int((values > -1.5 * values[-1]).sum())
    values = values[values > max(noise, resolution(count, "float64") * values[0])]
    vectors = with_standard_signs(backend, vectors[::-1][: len(values)])
    check_residuals(backend, centred.apply(vectors), values, vectors, 1e-9 * values[0])
    axes = vectors.T * backend.to_device(-0.5 / np.sqrt(values))
    return Placement(landmarks, squared.mean(axis=0), axes, max(straight, 2))
