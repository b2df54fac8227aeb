"""Small pictures for the tests."""

from pathlib import Path

import numpy as np
from PIL import Image

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def flat(colour: tuple[int, ...], rows: int = 16, columns: int = 16) -> np.ndarray:
    return np.full((rows, columns, len(colour)), colour, dtype=np.uint8)


def save(path: Path, colour: tuple[int, ...] = RED) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(flat(colour, rows=2)).save(path)
    return path


def assert_close(actual, expected, tolerance: float = 1e-12) -> None:
    actual = np.asarray(actual, dtype=float)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)
