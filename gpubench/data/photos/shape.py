"""Where in the frame a colour or a texture lies."""

import numpy as np

# The variances of x and y, summed, for mass that fills the unit square evenly.
_EVEN_VARIANCE = 1 / 6


def elongation_and_spread(maps: np.ndarray) -> np.ndarray:
    """Describe non-negative (count, rows, columns) maps by their moments on the unit square.

    Returns (count, 2). Elongation runs from 0 (round) to 1 (a line). Spread runs from -1 (a point)
    through 0 (the whole frame, evenly) to 0.73 (the corners). A map with no mass gives (0, 0).
    """
    by_row, by_column = maps.sum(axis=2), maps.sum(axis=1)
    total = by_row.sum(axis=1, keepdims=True)
    divisor = np.where(total > 0, total, 1)
    y, variance_y = _centred_positions(by_row / divisor)
    x, variance_x = _centred_positions(by_column / divisor)
    # Unlike `@`, einsum starts no BLAS threads inside ours.
    covariance = np.sum(np.einsum("kij,kj->ki", maps, x) * y / divisor, axis=1)
    variance = variance_x + variance_y
    elongation = np.hypot(variance_x - variance_y, 2 * covariance) / variance
    spread = np.sqrt(variance / _EVEN_VARIANCE) - 1
    return np.where(total > 0, np.column_stack([elongation, spread]), 0)


def _centred_positions(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step = 1 / shares.shape[1]
    positions = np.arange(shares.shape[1]) * step
    centred = positions - np.sum(shares * positions, axis=1, keepdims=True)
    # A pixel is a small rectangle, not a point, so even a single one has a variance.
    return centred, np.sum(shares * centred**2, axis=1) + step**2 / 12
