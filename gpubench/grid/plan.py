"""Settings and data -> the fits and cells to compute."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from gpubench.data.dataset import Dataset
from gpubench.errors import InputError
from gpubench.grid.cells import RAW, Cell, is_free_column
from gpubench.grid.settings import Settings, several
from gpubench.methods.base import Method, Parameters
from gpubench.methods.choice import choose_methods
from gpubench.methods.outside import Fingerprint
from gpubench.scores.extra import Score, choose_scores

PAPER_D = (2, 3, 4, 5, 10, 20, 40, 60, 80, 100)
MOST_FITS = 20_000  # of one method


@dataclass(frozen=True)
class Fit:
    """A method with a value for each of its parameters."""

    method: str
    key: str = RAW  # a digest of the method's name and code, and of the values
    changed: dict[str, Any] = field(default_factory=dict, compare=False)  # from their defaults
    labels: dict[str, Any] = field(default_factory=dict, compare=False)  # all, as tables show them
    keywords: dict[str, Any] = field(default_factory=dict, compare=False)  # of a sweep of it alone

    @classmethod
    def of(cls, method: Method, values: Mapping[str, Any]) -> "Fit":
        declared, labels = method.parameters, {name: label(value) for name, value in values.items()}
        changed = {
            name: value
            for name, value in values.items()
            if value is not declared[name].default
            and Fingerprint(value).text != Fingerprint(declared[name].default).text
        }
        keywords = {
            option: labels[name]
            for name in values
            if (option := declared[name].option) and (name in changed or option == "k")
        }
        if others := {name: labels[name] for name in changed if not declared[name].option}:
            keywords["params"] = {method.name: others}
        key = Fingerprint([method.name, method.version, changed]).text
        return cls(method.name, key, changed, labels, keywords)

    @property
    def k(self) -> int | None:
        return self.keywords.get("k")

    @property
    def landmarks(self) -> int:
        return self.keywords.get("landmarks") or 0

    def cell(self, d: int | None, **columns: Any) -> Cell:
        return Cell(self.method, self.k, self.keywords.get("gamma"), d, **columns)

    def __str__(self) -> str:
        return str(self.cell(None))


def label(value: Any) -> Any:
    """Return a parameter's value as a table can hold it: a plain value, or else short text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool | int | str | None) or (
        isinstance(value, float) and math.isfinite(value)
    ):
        return value
    text = " ".join(getattr(value, "__name__", repr(value)).split())
    vague = len(text) > 60 or "<" in text or "..." in text
    return f"{type(value).__name__} {Fingerprint(value).text[:6]}" if vague else text


@dataclass(frozen=True)
class Plan:
    """Settings with every default filled in from the data."""

    settings: Settings
    methods: dict[str, Method]
    fits: tuple[Fit, ...]  # raw k-means is first
    d: tuple[int, ...]
    clusters: int
    swept: dict[str, dict[str, list[Any]]]  # by method, the parameters that the user named
    scores: dict[str, Score]
    notes: tuple[str, ...] = ()

    @property
    def largest_k(self) -> int:
        return max(fit.k or 0 for fit in self.fits)

    def fits_of(self, method: str) -> list[Fit]:
        return [fit for fit in self.fits if fit.method == method]

    def dimensions(self, fit: Fit) -> tuple[int | None, ...]:
        return self.d if fit.method != RAW and self.methods[fit.method].takes_d else (None,)

    def cell_count(self) -> int:
        """The cells of the grid, raw k-means apart."""
        return sum(len(self.dimensions(fit)) for fit in self.fits[1:])

    def parameters(self, fit: Fit, d: int | None) -> Parameters:
        return Parameters(d, self.settings.seed, **fit.changed)

    def options(self, cells: list[Cell] | None = None) -> dict[str, Any]:
        """The keywords of `gpubench.sweep`. A folder's `cells` may span more than this plan."""
        cells = cells or [fit.cell(d) for fit in self.fits for d in self.dimensions(fit)]
        axes = {
            name: sorted({getattr(cell, name) for cell in cells} - {None}) or None
            for name in ("k", "gamma", "d")
        }
        params = {
            method: {name: list(map(label, values)) for name, values in own.items()}
            for method, own in self.swept.items()
        }
        return (
            asdict(replace(self.settings, method=None, params=None, score=None))
            | axes
            | {
                "method": list(dict.fromkeys(cell.method for cell in cells[1:])),
                "params": params or None,
                "score": list({**cells[0].scores, **self.scores}) or None,
                "clusters": self.clusters,
                "scale": self.settings.scale or "none",
            }
        )

    def for_rows(self, n: int, rows: str = "{:,} rows") -> "Plan":
        """Leave out the default values that n rows are too few for, and refuse the user's own."""

        def fits(name: str, value: Any, most: int, given: Any) -> bool:
            if value is not None and value > most and given:
                raise InputError(
                    f"{name} = {value:,} is too large for {rows.format(n)}; the most is {most:,}."
                )
            return value is None or value <= most

        def within(fit: Fit) -> bool:
            declared, named = self.methods[fit.method].parameters, self.swept.get(fit.method, {})
            return all(
                fits(
                    one.option or name,
                    fit.labels.get(name),
                    one.most(n),
                    name in named or not one.grid or getattr(self.settings, one.option or "", None),
                )
                for name, one in declared.items()
                if one.most
            )

        d = tuple(value for value in reversed(self.d) if fits("d", value, n - 1, self.settings.d))
        kept = [fit for fit in reversed(self.fits[1:]) if within(fit)]
        smaller = replace(self, d=d[::-1], fits=(self.fits[0], *reversed(kept)))
        for name, first in (
            ("k", min((fit.k for fit in self.fits if fit.k), default=0)),
            ("d", self.d[0]),
        ):
            if not d if name == "d" else not all(map(smaller.fits_of, self.methods)):
                raise InputError(
                    f"The default grid starts at {name} = {first}, which is too large for "
                    f"{rows.format(n)}. Give a {name} of at most {n - 1}."
                )
        return smaller


def make_plan(settings: Settings, dataset: Dataset) -> Plan:
    """`dataset` is already rescaled. The user's values are kept or refused, never changed."""
    (n, p), methods = dataset.X.shape, choose_methods(settings.method)
    swept = _swept(settings.params, methods)
    fits = [Fit(RAW)]
    for name, method in methods.items():
        grid = _grid(method, settings, swept.get(name, {}), dataset.X)
        fits += dict.fromkeys(Fit.of(method, values) for values in grid)
    for option in "k", "gamma", "landmarks":
        if getattr(settings, option) and not any(option in fit.keywords for fit in fits):
            kernel = f" with the {settings.kernel} kernel" if "kpca" in methods else ""
            raise InputError(
                f"{option} does not apply to {', '.join(methods)}{kernel}; leave it out."
            )
    if any(fit.landmarks and "floyd-warshall" in fit.labels.values() for fit in fits):
        raise InputError(
            "floyd-warshall holds all n x n paths, which landmarks are there to avoid; "
            "choose other geodesics."
        )
    scores = choose_scores(settings.score, dataset.labels is not None)
    for name in scores:
        if not is_free_column(name):
            raise InputError(f"A score cannot be called {name!r}; give it another name.")
    if not (d := settings.d or tuple(value for value in PAPER_D if value <= p)):
        raise InputError(
            f"The default grid starts at d = 2, which is too large for data of {n:,} x {p}. "
            f"Give a d of at most {p}."
        )
    whole = Plan(settings, methods, tuple(fits), d, 0, swept, scores)
    plan = whole.for_rows(n)
    notes = [
        f"The default {name} stops at {last}, since the data is {n:,} x {p:,}."
        for name, last, end in (
            ("k", plan.largest_k, whole.largest_k),
            ("d", plan.d[-1], (settings.d or PAPER_D)[-1]),
        )
        if last < end
    ]
    if using := list(dict.fromkeys(fit.method for fit in fits if fit.landmarks)):
        counts = " or ".join(f"{m:,}" for m in sorted({fit.landmarks for fit in fits} - {0}))
        exact = [name for name in methods if name not in using]
        rest = f"; exact: {', '.join(exact)}" if exact else ""
        notes.insert(0, f"Approximated from {counts} landmarks: {', '.join(using)}{rest}.")
    return replace(plan, clusters=_clusters(settings, dataset), notes=tuple(notes))


def _swept(params: Any, methods: dict[str, Method]) -> dict[str, dict[str, list[Any]]]:
    """`params` is a dict by method and name, or the command line's list of such."""
    swept: dict[str, dict[str, list[Any]]] = {}
    entries = params if isinstance(params, list) else [params or {}]
    if not all(
        isinstance(e, Mapping) and all(isinstance(v, Mapping) for v in e.values()) for e in entries
    ):
        raise InputError(f'params is {params!r}; give a dict such as {{"lle": {{"reg": [0.01]}}}}.')
    for typed, named in (item for entry in entries for item in entry.items()):
        known = (str(typed), str(typed).rpartition(":")[2], str(typed).lower())
        if not (method := next((methods[name] for name in known if name in methods), None)):
            raise InputError(
                f"A parameter is given for {typed}, but the methods are {', '.join(methods)}."
            )
        for name, given in named.items():
            if name not in method.parameters:
                valid = ", ".join(method.parameters) or "none"
                raise InputError(
                    f"{method.name} has no parameter {name!r} to sweep; it has {valid}. "
                    "Its dimensions are set by d."
                )
            full, check = f"{method.name}.{name}", method.parameters[name].check
            values = swept.setdefault(method.name, {}).setdefault(name, [])
            values += (check(full, value) for value in several(full, given))
    return swept


def _grid(
    method: Method, settings: Settings, swept: dict[str, list[Any]], X: np.ndarray
) -> list[dict[str, Any]]:
    grid: list[dict[str, Any]] = [{}]
    for name, parameter in method.parameters.items():
        asked = getattr(settings, parameter.option) if parameter.option else None
        given = swept.get(name) or (None if asked is None else several(name, asked))
        if name in swept and not any(map(parameter.applies, grid)):
            raise InputError(f"{method.name}.{name} does not apply with {grid[0]}; leave it out.")
        if len(grid) * len(given or ()) > MOST_FITS:
            raise InputError(
                f"{method.name} would have over {MOST_FITS:,} settings; give fewer values."
            )
        grid = [
            values | more
            for values in grid
            for more in (
                (
                    {name: one}
                    for one in given
                    or (parameter.grid(X, values) if parameter.grid else [parameter.default])
                )
                if parameter.applies(values)
                else [{}]
            )
        ]
    return grid


def _clusters(settings: Settings, dataset: Dataset) -> int:
    clusters, n = settings.clusters or len(dataset.class_names), len(dataset.X)
    if clusters < 2:
        found = "no labels" if dataset.labels is None else "a single class"
        raise InputError(f"The data has {found}, so give the number of clusters (--clusters).")
    if clusters > n:
        raise InputError(f"{clusters:,} clusters is more than the {n:,} rows; ask for fewer.")
    return clusters
