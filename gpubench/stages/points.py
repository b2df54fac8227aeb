"""The data on the device, in units where nothing overflows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.stages.metrics import prepared_rows


@dataclass(frozen=True)
class Points:
    """Rows divided by 2^exponent, which is exact and brings the widest column's range near 1."""

    values: Array  # (n, p) float64, not centred: subtracting would break exact ties
    median: Array  # (p,) of the values; unlike the mean, a few far rows do not move it
    exponent: int
    metric: str = "euclidean"  # for which the rows were prepared

    @classmethod
    def upload(cls, backend: Backend, X: np.ndarray, metric: str = "euclidean") -> "Points":
        X = np.asarray(prepared_rows(X, metric), np.float64)
        exponent = int(np.frexp((X.max(axis=0) / 2 - X.min(axis=0) / 2).max())[1])
        values = in_units(X, exponent)
        median = backend.to_device(central_row(values))
        return cls(backend.to_device(values), median, exponent, metric)

    @cached_property
    def derived(self) -> dict[str, Array]:
        """Arrays that later searches use again. Being no field, they are not moved with it."""
        return {}

    def like(self, backend: Backend, X: np.ndarray) -> Array:
        """Return other rows, prepared alike and in the same units, on the device."""
        return backend.to_device(in_units(prepared_rows(X, self.metric), self.exponent))


def central_row(values: Array, xp: Any = np) -> Array:
    """Any central value serves, and the median of a few hundred rows is far quicker to find."""
    sample = xp.sort(values[:: max(1, len(values) // 250)], axis=0)
    return sample[len(sample) // 2].copy()


def in_units(X: np.ndarray, exponent: int) -> np.ndarray:
    # A product is much quicker than ldexp, where the factor itself is a number.
    X = np.asarray(X, np.float64)
    return X * 2.0**-exponent if abs(exponent) < 1000 else np.ldexp(X, -exponent)


def unit_frame(rows: np.ndarray) -> tuple[np.ndarray, int]:
    """Return an origin and a power of two, in which float32 keeps what varies among the rows.

    The origin is 0 unless a column's offset dwarfs its range, so most rows change only exactly.
    """
    low, high = rows.min(axis=0) / 2, rows.max(axis=0) / 2
    origin = np.where(np.abs(low + high) / 8 > high - low, low + high, 0)
    return origin, int(np.frexp(np.abs([2 * low - origin, 2 * high - origin]).max())[1])


def in_unit_frame(rows: np.ndarray) -> np.ndarray:
    origin, exponent = unit_frame(rows)
    return np.ldexp(rows - origin, -exponent)


def row_blocks(backend: Backend, rows: int, bytes_per_row: int, fewest: int = 1) -> Iterator[slice]:
    most = max(fewest, backend.block_bytes // bytes_per_row)
    count = -(-rows // most)
    step = -(-rows // count) if count else 1  # even blocks, so that threads finish together
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
