"""The line of Python that computes a sweep's saved clusters and embedding again."""

from inspect import signature

from gpubench.grid.cells import Cell
from gpubench.grid.plan import Plan
from gpubench.grid.settings import Settings


def rebuild_line(plan: Plan, shown: Cell) -> str:
    """Return a sweep of just the fit behind `shown`, the cell whose embedding is saved.

    A cell's graph score does not depend on the grid, so the pick (raw or not) wins there too. The
    grid's largest d stays: the solver's rounding depends on it, and k-means can magnify that.
    """
    d = shown.d if shown.d == plan.d[-1] else [shown.d, plan.d[-1]]
    options = plan.options() | shown.identity() | {"d": d}
    del options["quality"]
    options["landmarks"] = shown.landmarks
    defaults = signature(Settings.from_options).parameters
    changed = {name: value for name, value in options.items() if value != defaults[name].default}
    changed["backend"] = shown.backend or "auto"
    keywords = (f"{name}={value!r}" for name, value in changed.items())
    return f"result = gpubench.sweep(X, {', '.join(keywords)})"
