"""What a user asks of a sweep, checked without looking at the data."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from gpubench.backends.base import GEODESIC_ALGORITHMS
from gpubench.errors import InputError
from gpubench.methods import METHOD_NAMES, PAPER_METHODS
from gpubench.stages.kernel_matrix import KERNELS


@dataclass(frozen=True)
class Settings:
    """None leaves a value to be derived from the data. Build it with `from_options`."""

    methods: tuple[str, ...]
    k: tuple[int, ...] | None
    gamma: tuple[float, ...] | None
    d: tuple[int, ...] | None
    clusters: int | None
    scale: str | None
    kernel: str
    dtype: str
    geodesics: str
    landmarks: int | None
    n_init: int
    seed: int
    quality: str = "finalists"

    @classmethod
    def from_options(
        cls,
        *,
        method: str | Iterable[str] | None = None,
        k: int | Iterable[int] | None = None,
        gamma: float | Iterable[float] | None = None,
        d: int | Iterable[int] | None = None,
        clusters: int | None = None,
        scale: str | None = None,
        kernel: str = "rbf",
        dtype: Any = "float32",
        geodesics: str = "auto",
        landmarks: int | None = None,
        n_init: int = 10,
        seed: int = 0,
        quality: str = "finalists",
    ) -> "Settings":
        return cls(
            methods=_methods(method),
            k=_axis("k", k, _whole),
            gamma=_axis("gamma", gamma, _positive),
            d=_axis("d", d, _whole),
            clusters=None if clusters is None else _whole("clusters", clusters, 2),
            scale=None if scale is None else _one_of("scale", scale, ("none", "standard", "unit")),
            kernel=_one_of("kernel", kernel, KERNELS),
            dtype=_one_of("dtype", getattr(dtype, "__name__", str(dtype)), ("float32", "float64")),
            geodesics=_one_of("geodesics", geodesics, ("auto", *GEODESIC_ALGORITHMS)),
            landmarks=None if landmarks is None else _whole("landmarks", landmarks, 2),
            n_init=_whole("n_init", n_init, 1),
            seed=_whole("seed", seed, 0),
            quality=_one_of("quality", quality, ("finalists", "all")),
        )


def _methods(given: str | Iterable[str] | None) -> tuple[str, ...]:
    if given is None:
        return PAPER_METHODS
    typed = given.split(",") if isinstance(given, str) else list(given) or [""]
    names = {_one_of("method", str(name).strip().lower(), (*METHOD_NAMES, "all")) for name in typed}
    return tuple(name for name in METHOD_NAMES if name in names or "all" in names)


def _axis(name: str, given: Any, checked: Callable[[str, Any], Any]) -> tuple[Any, ...] | None:
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = {checked(name, value) for value in (given if several else [given])}
    if not values:
        raise InputError(f"{name} is empty; give at least one value, or leave it out.")
    return tuple(sorted(values))


def _whole(name: str, value: Any, lowest: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < lowest:
        raise InputError(f"{name} is {value!r}; it must be a whole number from {lowest} up.")
    return int(value)


def _positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} is {value!r}; it must be a finite number above 0.")
    return float(value)


def _one_of(name: str, value: str, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")
    return value
