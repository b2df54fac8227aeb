"""Compiling before the clock starts, by running the same plan on a little data."""

import copy
import time
from dataclasses import replace

import numpy as np

from gpubench.backends.base import Backend
from gpubench.data.dataset import from_arrays
from gpubench.grid.plan import RAW, Plan
from gpubench.grid.runner import Runner

_ROWS = 112  # just enough for Lanczos


def warm_up(backend: Backend, plan: Plan, n: int) -> float:
    """Load or compile what a sweep of n rows will run, and return the seconds that took."""
    start = time.perf_counter()
    backend.compile()
    stand_in = copy.copy(backend)  # it shares the compiled kernels
    if n > backend.dense_eigen_limit:
        stand_in.dense_eigen_limit = 0
    # Two far groups make the graph fall apart, so the joining code runs too.
    groups = np.arange(_ROWS) % 2
    X = np.random.default_rng(0).standard_normal((_ROWS, 3)) + 50 * groups[:, None]
    settings = replace(plan.settings, n_init=1, landmarks=plan.settings.landmarks and _ROWS)
    small = Plan(settings, plan.k and (6,), plan.gamma and (0.1,), (2,), 2)
    with backend.in_use():
        runner = Runner(stand_in, from_arrays(X, groups), small)
        for method in (*plan.settings.methods, RAW):
            runner.run(small.fits(method))
    return time.perf_counter() - start
