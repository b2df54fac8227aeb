"""Kernel matrices, up to what centring removes.

Adding f(x) + f(y) to a kernel leaves its centred matrix as it is. Each kernel here uses that to
shed its large constant part in float64, so that the cast to float32 keeps what varies.
"""

from dataclasses import dataclass

import numpy as np

from gpubench.backends.base import Array, Backend, Operator
from gpubench.errors import SolverError
from gpubench.stages.points import Points, row_blocks

KERNELS = ("rbf", "poly", "cosine", "linear")
KERNELS_WITH_GAMMA = ("rbf", "poly")


@dataclass(frozen=True)
class Kernel:
    """scikit-learn's kernel of this name, against fixed points. Gamma is in the user's units."""

    points: Points
    name: str
    gamma: float
    degree: float
    coef0: float

    def matrix(self, backend: Backend, dtype: np.dtype) -> tuple[Array, int]:
        """Return the (n, n) matrix divided by 4^exponent, and that exponent."""
        xp, values = backend.xp, self.points.values
        n, entries = len(values), self._entries(backend)
        # The row farthest from the middle holds entries as large as any, or nearly.
        farthest = int(xp.abs(values - self.points.median).max(axis=1).argmax())
        with np.errstate(over="ignore", invalid="ignore"):
            largest = float(xp.abs(entries(values[farthest : farthest + 1])).max())
            exponent = int(np.frexp(largest)[1]) // 2
            matrix = xp.empty((n, n), dtype)
            for rows in row_blocks(backend, n, 8 * n):
                matrix[rows] = entries(values[rows]) * 4.0**-exponent
            mean = float(matrix.mean(axis=1, dtype="float64").mean())
        if not np.isfinite(mean):
            raise SolverError(f"the {self.name} kernel is not finite at gamma = {self.gamma:g}")
        matrix -= mean  # products with the matrix then cancel less
        return matrix, exponent + self._unit_exponent()

    def rows(self, backend: Backend, queries: Array, exponent: int) -> Array:
        """Return the (m, n) entries of other rows, in the units of `matrix`."""
        with np.errstate(over="ignore"):
            entries = self._entries(backend)(queries)
        return entries * 4.0 ** (self._unit_exponent() - exponent)

    def _unit_exponent(self) -> int:
        return self.points.exponent if self.name == "linear" else 0

    def _entries(self, backend: Backend) -> Operator:
        xp, values = backend.xp, self.points.values
        with np.errstate(over="ignore"):
            gamma = float(min(np.ldexp(self.gamma, 2 * self.points.exponent), 1e300))

        if self.name == "rbf":

            def rbf(rows: Array) -> Array:
                exponents = backend.squared_distances(rows, values)
                exponents *= -gamma
                return xp.expm1(exponents, out=exponents)

            return rbf

        if self.name == "poly":

            def power(left: Array, right: Array) -> Array:
                return (gamma * (left @ right.T) + self.coef0) ** self.degree

            middle = self.points.median[None]
            with np.errstate(over="ignore", invalid="ignore"):
                from_middle = power(middle, values) - power(middle, middle)
            return lambda rows: power(rows, values) - power(rows, middle) - from_middle

        def features(rows: Array) -> Array:
            if self.name == "linear":
                return rows
            lengths = xp.linalg.norm(rows, axis=1, keepdims=True)
            return rows / xp.where(lengths > 0, lengths, 1.0)

        mean = features(values).mean(axis=0)
        centred = features(values) - mean
        return lambda rows: (features(rows) - mean) @ centred.T
