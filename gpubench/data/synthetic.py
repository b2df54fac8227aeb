"""Seeded data of the paper's shape, at any n."""

from dataclasses import replace

import numpy as np

from gpubench.data.dataset import Dataset, from_arrays
from gpubench.errors import InputError

FEATURES, CLASSES = 144, 14
_INTRINSIC = 8
_CLASS_DISTANCE = 1.2  # the deviation of the class centres, where a class's own is about 1
_BEND = 0.35  # radians for each unit along the manifold
_NOISE = 0.1


def paper_shaped(n: int, seed: int = 0) -> Dataset:
    """Return 14 overlapping classes on a curved 8-dimensional sheet among 144 noisy features.

    A smaller n gives the first rows of a larger one. The values are exact in float32, so engines
    of either precision see the same data.
    """
    if n < 2:
        raise InputError(f"n is {n}; at least 2 rows are needed.")
    shape, places, noise = np.random.default_rng(seed).spawn(3)
    centres = shape.normal(0, _CLASS_DISTANCE, (CLASSES, _INTRINSIC))
    widths = shape.uniform(0.5, 1.3, (CLASSES, _INTRINSIC))
    waves = shape.normal(0, _BEND, (_INTRINSIC, FEATURES))
    phases = shape.uniform(0, 2 * np.pi, FEATURES)

    labels = np.arange(n) % CLASSES
    latent = centres[labels] + widths[labels] * places.standard_normal((n, _INTRINSIC))
    X = np.cos(latent @ waves + phases).astype(np.float32)
    X += _NOISE * noise.standard_normal((n, FEATURES), np.float32)
    return replace(from_arrays(X, labels), source="synthetic")
