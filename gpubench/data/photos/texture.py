"""36 texture features: four for each of nine Haar wavelet bands."""

from collections.abc import Iterator

import numpy as np

from gpubench.data.photos.shape import elongation_and_spread

SCALES = 3

_LUMA_PER_THOUSAND = (299, 587, 114)
# Contrast below about one grey level is rounding and sensor noise.
_NOISE = 1.0
_CONTRAST_WEIGHT = 0.25
_SHAPE_WEIGHT = 0.5


def texture_features(rgb: np.ndarray) -> np.ndarray:
    """Return the (9, 4) texture features of a uint8 picture whose sides are multiples of 8."""
    # Whole numbers keep the transform exact, so a flat band is exactly zero.
    luma = np.einsum("ijc,c->ij", rgb, np.array(_LUMA_PER_THOUSAND, dtype=float))
    return np.vstack([_describe(np.abs(bands) / 1000) for bands in _haar_details(luma)])


def _haar_details(luma: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a stack of horizontal, vertical and diagonal edges for each scale, finest first."""
    for _ in range(SCALES):
        a, b, c, d = luma[::2, ::2], luma[::2, 1::2], luma[1::2, ::2], luma[1::2, 1::2]
        yield np.stack([a + b - c - d, a - b + c - d, a - b - c + d]) / 4
        luma = (a + b + c + d) / 4


def _describe(energies: np.ndarray) -> np.ndarray:
    means = energies.mean(axis=(1, 2))[:, None]
    # Contrast varies by factors between pictures, so it is compared by its logarithm.
    contrasts = np.log1p(np.column_stack([means, energies.std(axis=(1, 2))]) / _NOISE)
    # A nearly flat band has no shape worth the name.
    shapes = elongation_and_spread(energies) * means / (means + _NOISE)
    return np.hstack([_CONTRAST_WEIGHT * contrasts, _SHAPE_WEIGHT * shapes])
