"""The stages of a scikit-learn fit, timed inside the real estimator.

Nothing is re-enacted. The clock is read as the fit enters or leaves functions that it calls anyway,
so the stages add up to the fit. If a release renames one, the fit has a total and no stages.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from sklearn.neighbors import NearestNeighbors

from gpubench.timing.engines.base import Now


class _Boundary(NamedTuple):
    owner: str
    function: str
    entering: str | None  # the stage that starts with the call
    leaving: str | None = None  # and the one that starts when it returns


_ISOMAP, _LLE = "sklearn.manifold._isomap", "sklearn.manifold._locally_linear"
_SPECTRAL = "sklearn.manifold._spectral_embedding"
_FIRST_STAGES = {"kpca": "matrix"}  # the others start with their neighbours
# Centring counts under eigen, as ours does.
_BOUNDARIES = {
    "isomap": (
        _Boundary(_ISOMAP, "kneighbors_graph", None, "graph"),
        _Boundary(_ISOMAP, "shortest_path", "geodesics", "matrix"),
        _Boundary("sklearn.decomposition:KernelPCA", "fit", "eigen"),
    ),
    "lle": (
        _Boundary(_LLE, "barycenter_weights", "weights", "matrix"),
        _Boundary(_LLE, "null_space", "eigen"),
    ),
    "kpca": (_Boundary("sklearn.preprocessing:KernelCenterer", "fit", "eigen"),),
    "spectral": (
        _Boundary(_SPECTRAL, "kneighbors_graph", None, "graph"),
        _Boundary(_SPECTRAL, "_spectral_embedding", "eigen"),
    ),
}


class Observer:
    """Follows one fit at a time."""

    def __init__(self, method: str, now: Now) -> None:
        self._now = now
        self._first = _FIRST_STAGES.get(method, "neighbors")
        self._boundaries = _BOUNDARIES.get(method, ())
        self.start()

    def start(self) -> None:
        self.neighbors: np.ndarray | None = None  # as the fit's search returned them
        self._seconds: dict[str, float] = defaultdict(float)
        self._crossed: set[_Boundary] = set()
        self._stage, self._since = self._first, self._now()

    def stop(self) -> dict[str, float]:
        self._switch(self._stage)
        whole = self._boundaries and self._crossed == set(self._boundaries)
        return dict(self._seconds) if whole else {}

    @contextmanager
    def attached(self) -> Iterator[None]:
        with ExitStack() as stack:
            search = self._keeping(NearestNeighbors.kneighbors)
            stack.enter_context(mock.patch.object(NearestNeighbors, "kneighbors", search))
            for boundary in self._boundaries:
                try:
                    owner = resolve_name(boundary.owner)
                    timed = self._timed(getattr(owner, boundary.function), boundary)
                except (ImportError, AttributeError):
                    continue
                stack.enter_context(mock.patch.object(owner, boundary.function, timed))
            yield

    def _switch(self, stage: str | None) -> None:
        if stage:
            moment = self._now()
            self._seconds[self._stage] += moment - self._since
            self._stage, self._since = stage, moment

    def _timed(self, function: Callable[..., Any], boundary: _Boundary) -> Callable[..., Any]:
        @wraps(function)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            self._crossed.add(boundary)
            self._switch(boundary.entering)
            returned = function(*arguments, **keywords)
            self._switch(boundary.leaving)
            return returned

        return timed

    def _keeping(self, search: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(search)
        def keeping(*arguments: Any, **keywords: Any) -> Any:
            found = search(*arguments, **keywords)
            self.neighbors = found[1] if isinstance(found, tuple) else found
            return found

        return keeping
