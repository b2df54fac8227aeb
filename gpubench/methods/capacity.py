"""Whether a method fits in memory, worked out before anything large is allocated."""

from typing import NamedTuple

import numpy as np

from gpubench.backends.base import Backend
from gpubench.memory import format_bytes
from gpubench.methods import get_method
from gpubench.stages import lanczos
from gpubench.stages.eigen import DENSE_COPIES


class Demand(NamedTuple):
    n: int
    p: int
    largest_k: int
    largest_d: int
    dtype: str
    landmarks: int = 0


class Capacity(NamedTuple):
    needed: int  # bytes, for one fit at a time
    batch: int  # how many fits to compute together; 0 if not even one fits
    refusal: str


def capacity(backend: Backend, method: str, demand: Demand, free: int | None = None) -> Capacity:
    """`free` is the bytes to plan within; by default, all that the back end has free."""
    n, p, k, d, dtype, landmarks = demand
    recipe = get_method(method)
    pair_bytes = recipe.pair_bytes(backend, np.dtype(dtype).itemsize)
    if landmarks and recipe.fit_landmarks:
        each_fit, solver = 24 * n * d, (2 * n * pair_bytes + 8 * 8 * landmarks) * landmarks
    elif n <= backend.dense_eigen_limit or not lanczos.has_room(n, d, lanczos.BLOCK):
        each_fit, solver = (
            n * n * pair_bytes + 24 * n * d,
            DENSE_COPIES * n * n * max(pair_bytes, 8),
        )
    else:
        each_fit, solver = (
            n * n * pair_bytes + 24 * n * d,
            12 * n * lanczos.basis_size(d, lanczos.BLOCK),
        )
    blocks = 4 * min(backend.block_bytes, 8 * n * max(n, p))
    needed = each_fit + solver + blocks + 24 * n * p + 64 * n * k

    free = backend.free_bytes() if free is None else free
    # A batch may take only half of what is left, which leaves room for a safer solver.
    batch = 0 if needed > free else min(1 + (free - needed) // (2 * each_fit), backend.batch_limit)
    rows = int(0.9 * n * (free / needed) ** (0.5 if 2 * each_fit > needed else 1))
    remedies = [f"a sample of about {rows:,} rows"]
    if recipe.fit_landmarks:
        remedies.insert(0, "fewer landmarks" if landmarks else "landmarks (--landmarks 1000)")
    if pair_bytes > recipe.pair_bytes(backend, 4):
        remedies.append("float32")
    refusal = (
        f"{method} on {n:,} rows needs {format_bytes(needed)} and {format_bytes(free)} is free on "
        f"the {backend.name} back end. Use {', '.join(remedies)} or a machine with more memory."
    )
    return Capacity(needed, batch, refusal)
