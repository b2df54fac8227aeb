"""The stopwatch that every stage is timed by."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from gpubench.backends.base import Backend

STAGES = (
    "transfer",
    "neighbors",
    "graph",
    "geodesics",
    "weights",
    "matrix",
    "eigen",
    "kmeans",
    "score",
)


@dataclass
class Span:
    """One timed piece of work. Everything that depends on it holds a span with the same key."""

    stage: str
    seconds: float = 0.0
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def divided(self, weights: Sequence[float]) -> list["Span"]:
        """Split a batch's time among its independent parts."""
        total = sum(weights)
        return [Span(self.stage, self.seconds * weight / total) for weight in weights]


def squeeze(spans: Sequence[Span], elapsed: float) -> None:
    """Shrink spans that ran side by side, in proportion, to the time that passed."""
    overlap = max(1.0, sum(span.seconds for span in spans) / elapsed)
    for span in spans:
        span.seconds /= overlap


@dataclass
class Clock:
    backend: Backend
    now: Callable[[], float] = time.perf_counter

    @contextmanager
    def span(self, stage: str) -> Iterator[Span]:
        """Time a block from an idle device to an idle device."""
        if stage not in STAGES:
            raise ValueError(f"{stage!r} is not one of the stages {STAGES}")
        span = Span(stage)
        self.backend.synchronize()
        start = self.now()
        try:
            yield span
            self.backend.synchronize()
        finally:
            span.seconds = self.now() - start
