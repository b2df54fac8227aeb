"""What a method is given, and what it returns."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from gpubench.backends.base import Array, Backend
from gpubench.stages.together import Steps
from gpubench.stages.workspace import Workspace


@dataclass(frozen=True)
class Parameters:
    """One fit's settings. A method reads the ones that apply to it."""

    d: int
    k: int = 0
    gamma: float = 0.0
    kernel: str = "rbf"
    degree: float = 3
    coef0: float = 1.0
    reg: float = 1e-3
    landmarks: int = 0  # 0 for the exact method
    seed: int = 0  # chooses the landmarks


class Extension(Protocol):
    """Embeds unseen rows. A dataclass whose arrays are on the device, so that it can be moved."""

    def __call__(self, backend: Backend, X: np.ndarray) -> Array:
        """(m, p) rows in the user's units -> (m, d) in the units of the coordinates."""


@dataclass(frozen=True)
class Embedding:
    """The first d rows of `coordinates` are the embedding in d dimensions, for every d."""

    coordinates: Array  # (d, n); fewer rows than asked if too few eigenvalues are positive
    eigenvalues: np.ndarray
    exponent: int = 0  # the coordinates times 2^exponent are in the user's units
    details: dict[str, Any] = field(default_factory=dict)  # columns of cells.csv
    extension: Callable[[], Extension] | None = None  # built on demand: a sweep rarely needs it

    def in_user_units(self, backend: Backend) -> np.ndarray:
        """Return the embedding on the host, (n, d)."""
        return in_user_units(backend.to_host(self.coordinates), self.exponent)


def in_user_units(coordinates: np.ndarray, exponent: int) -> np.ndarray:
    return np.ldexp(coordinates.T, exponent, order="C")


@dataclass(frozen=True)
class Method:
    title: str
    # A fit that yields requests shares those stages with the other fits of its batch.
    fit: Callable[[Workspace, Parameters], Embedding | Steps[Embedding]]
    varies: Literal["k", "gamma"] | None  # the grid's other axis, beside d
    # The bytes that a fit holds for each pair of rows, given the back end and the working itemsize.
    pair_bytes: Callable[[Backend, int], int] = lambda backend, itemsize: 0
    fit_landmarks: Callable[[Workspace, Parameters], Embedding] | None = None
    all_landmark_eigenpairs: bool = False  # whether that takes the dense solver, whatever d is

    def embed(self, work: Workspace, given: Parameters) -> Embedding:
        return work.finish(self.steps(work, given))

    def steps(self, work: Workspace, given: Parameters) -> Steps[Embedding]:
        """Fit through landmarks if they are asked for and the method has that form."""
        if given.landmarks and self.fit_landmarks:
            embedding = self.fit_landmarks(work, given)
            embedding.details["landmarks"] = given.landmarks
            return embedding
        fitted = self.fit(work, given)
        return (yield from fitted) if isinstance(fitted, Generator) else fitted
