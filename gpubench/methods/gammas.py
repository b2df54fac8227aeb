"""Kernel PCA's default gammas, which follow the data's scale."""

import numpy as np

from gpubench.errors import InputError

PAPER_GAMMA_FACTORS = (0.25, 1, 2, 4)
_SAMPLE, _BLOCK = 2000, 128  # rows


def default_gammas(X: np.ndarray, kernel: str) -> tuple[float, ...]:
    """Multiples of one over the typical value that gamma multiplies in the kernel."""
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:_SAMPLE])
    exponent = int(np.frexp(np.abs(X[rows]).max())[1])
    sample = np.ldexp(X[rows], -exponent)
    if kernel == "rbf":
        sample -= np.median(sample, axis=0)
    lengths = np.einsum("ij,ij->i", sample, sample)
    typical = _squared_distances(sample, lengths) if kernel == "rbf" else lengths[lengths > 0]
    if typical.size:
        with np.errstate(over="ignore"):
            gammas = np.ldexp(np.divide(PAPER_GAMMA_FACTORS, np.median(typical)), -2 * exponent)
        if gammas[0] > 0 and gammas[-1] < np.inf:
            return tuple(gammas.tolist())
    raise InputError("No default gamma suits the size of these values; give gamma, or rescale.")


def _squared_distances(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Of each pair once, in any order. Equal rows say nothing about scale, and are left out."""
    parts = []

    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        sums = lengths[block, None] + lengths[start:]
        squared = sums - 2 * (rows[block] @ rows[start:].T)
        squared[:, :_BLOCK] = np.triu(squared[:, :_BLOCK], 1)
        parts.append(squared[squared > 1e-12 * sums])
    return np.concatenate(parts)
