"""Test the claims of Yeh et al. on labelled data, and write docs/paper-claims.md.

python scripts/paper_claims.py digits other.npz --credit "other.npz=Its makers (2011)"
"""

import argparse
import shlex
import sys
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

import gpubench
from gpubench.analysis.pick import best_by_labels
from gpubench.analysis.splits.choices import BY_LABELS
from gpubench.analysis.splits.halves import Sampling
from gpubench.analysis.splits.run import run_splits
from gpubench.analysis.splits.stability import gains, known_mean, rank_correlation, scores
from gpubench.analysis.sweep import run_sweep
from gpubench.analysis.verdict import HELPS
from gpubench.data.dataset import Dataset
from gpubench.data.load import load
from gpubench.errors import InputError
from gpubench.experiment.local import Executor
from gpubench.experiment.loop import Experiment
from gpubench.experiment.results import SplitsResult, SweepResult
from gpubench.experiment.store import temporary_store
from gpubench.grid.cells import Cell
from gpubench.grid.job import prepare
from gpubench.grid.settings import Settings
from gpubench.grid.typed import whole_numbers
from gpubench.methods import PAPER_METHODS, get_method
from gpubench.report.formats import fixed, percent, points
from gpubench.report.names import cell_name
from gpubench.stages.tuner import tuned_backend

PAGE = Path(__file__).resolve().parents[1] / "docs" / "paper-claims.md"
DIGITS = "digits"
DIGITS_CREDIT = "E. Alpaydin and C. Kaynak, as bundled with scikit-learn"
CORRELATED = 0.5
VIEW_NEIGHBORS = 10

INTRODUCTION = """\
# The paper's claims

Yeh, Lee, Wu, Wu and Chang, *Manifold Learning, a Promised Land or Work in Progress?*, ran k-means
after Isomap, LLE and kernel PCA on 1,897 images with 144 features and 14 classes, against 87.36%
accuracy on the raw data. **The paper's own data is not available**, so this page cannot confirm or
refute its figures. It asks whether each claim holds on other data.

The paper gives few thresholds, so the criteria are ours. A gain is in points of accuracy over raw
k-means. A sweep's verdict leaves luck out ([choosing.md](choosing.md)); a best cell includes it.
[splits.md](splits.md) defines good settings, overlap and unseen rows. Section 2.3's identities
between the three methods hold for any data, and `tests/methods/test_identities.py` checks them.
"""


@dataclass(frozen=True)
class Evidence:
    """All that is measured on one data set."""

    dataset: Dataset
    sweep: SweepResult
    noisy: SweepResult
    splits: SplitsResult

    def best(self, *methods: str) -> Cell:
        cell = best_by_labels(c for c in self.sweep.cells if c.method in (methods or PAPER_METHODS))
        if cell is None:
            raise InputError(f"No {methods[0]} cell of {self.dataset.source} could be scored.")
        return cell

    def gain(self, cell: Cell) -> float:
        return float(gains([self.sweep.raw, cell], "accuracy")[0])

    def likeness(self, method: str, pair: str) -> dict[str, Any]:
        return next(one[pair] for one in self.splits.run["likeness"] if one["method"] == method)


class Finding(NamedTuple):
    held: bool | None  # None where the data cannot tell
    figures: str


class Claim(NamedTuple):
    title: str
    section: str
    criterion: str
    judge: Callable[[Evidence], Finding]


def measure(dataset: Dataset, settings: Settings, backend: str) -> Evidence:
    if len(dataset.class_names) < 2:
        raise InputError(f"{dataset.source} needs labels of two classes or more; give --labels.")
    executor, job = Executor(tuned_backend(backend)), prepare(dataset, settings)
    X = job.dataset.X
    noise = np.random.default_rng(settings.seed).standard_normal(X.shape) * X.std(axis=0)
    noisy = prepare(replace(job.dataset, X=X + noise), replace(settings, scale="none"))
    with temporary_store() as store, temporary_store() as other:
        sweeps = [
            run_sweep(Experiment([one], executor, kept), None)
            for one, kept in ((job, store), (noisy, other))
        ]
        # The store has the full data's cells already.
        halves = Experiment(Sampling().jobs(job, executor.backend), executor, store)
        found = Evidence(job.dataset, sweeps[0], sweeps[1], run_splits(halves, Sampling(), None))
    for cells in found.sweep.cells, found.noisy.cells, *found.splits.halves:
        if failed := next((cell for cell in cells if cell.status == "failed"), None):
            raise RuntimeError(f"On {dataset.source}, {failed} failed: {failed.note}")
    return found


def each_method_can_gain(found: Evidence) -> Finding:
    gained = {get_method(m).title: found.gain(found.best(m)) for m in PAPER_METHODS}
    figures = ", ".join(f"{title} {points(gain)}" for title, gain in gained.items())
    return Finding(min(gained.values()) > 0, figures)


def gain_is_small(found: Evidence) -> Finding:
    best = found.best()
    return Finding(found.gain(best) < 0.01, f"{cell_name(best)}: {points(found.gain(best))}")


def does_not_help(result: SweepResult, role: str) -> Finding:
    entry = next((entry for entry in result.run["gains"] if entry["role"] == role), None)
    if entry is None:
        return Finding(None, "too few labelled rows for a verdict")
    accuracy, ari = (
        "{} ({} to {})".format(*(points(entry[score][part]) for part in ("gain", "low", "high")))
        for score in ("accuracy", "ari")
    )
    figures = f"`{entry['verdict']}`; {cell_name(entry)}: {accuracy}, ARI {ari}"
    return Finding(entry["verdict"] != HELPS, figures)


def best_lies_within(method: str, found: Evidence, **ranges: tuple[int, int]) -> Finding:
    best = found.best(method)
    inside = all(low <= getattr(best, name) <= high for name, (low, high) in ranges.items())
    return Finding(inside, f"{cell_name(best)}: {points(found.gain(best))}")


def view_shows_trouble_spots(found: Evidence) -> Finding:
    X, labels = found.dataset.X, found.dataset.labels
    assert labels is not None
    best = best_by_labels(c for c in found.sweep.cells if (c.method, c.d) == ("lle", 3))
    known = labels >= 0
    if not (best and best.k) or known.sum() <= VIEW_NEIGHBORS:
        return Finding(None, "no LLE cell at d = 3, or too few labelled rows")
    lle = gpubench.LocallyLinearEmbedding(n_neighbors=best.k, n_components=3, backend=best.backend)
    classes = labels[known]

    def mixing(rows: np.ndarray) -> np.ndarray:
        near = NearestNeighbors(n_neighbors=VIEW_NEIGHBORS).fit(rows[known]).kneighbors()[1]
        return np.bincount(classes, (classes[near] != classes[:, None]).mean(axis=1))

    sizes = np.bincount(classes)
    in_view, in_data = mixing(lle.fit_transform(X)), mixing(X)
    correlation = rank_correlation(in_view / sizes, in_data / sizes)
    shares = [percent(mixed.sum() / sizes.sum()) for mixed in (in_view, in_data)]
    return Finding(
        None if correlation is None else correlation >= CORRELATED,
        f"correlation {_figure(correlation)} at k = {best.k}; {shares[0]}% of all neighbours are "
        f"of another class in the view, and {shares[1]}% in the data",
    )


def accuracy_is_unpredictable(found: Evidence) -> Finding:
    cells = found.sweep.cells[1:]
    correlation = rank_correlation(scores(cells, "graph_score"), scores(cells, "accuracy"))
    held = None if correlation is None else correlation < CORRELATED
    return Finding(held, f"correlation {_figure(correlation)}")


def halves_disagree(method: str, found: Evidence) -> Finding:
    pair = found.likeness(method, "between_halves")
    if pair["overlap"] is None:
        return Finding(None, "no half has a good setting")
    # Where chance alone gives full overlap, agreement shows nothing.
    held = None if pair["chance"] > 0.999 else pair["overlap"] < (1 + pair["chance"]) / 2
    return Finding(held, f"overlap {_figure(pair['overlap'])}, by chance {_figure(pair['chance'])}")


def halves_do_not_correlate(found: Evidence) -> Finding:
    values = {m: found.likeness(m, "with_full")["correlation"] for m in ("isomap", "lle")}
    held = None if None in values.values() else max(values.values()) < CORRELATED
    figures = (f"{get_method(method).title} {_figure(value)}" for method, value in values.items())
    return Finding(held, ", ".join(figures))


def choice_fails(place: str, found: Evidence) -> Finding:
    outcome = next((o for o in found.splits.run["outcomes"] if o["by"] == BY_LABELS), None)
    if not (outcome and outcome[place]["tested"]):
        return Finding(None, "no choice could be scored there")
    there = outcome[place]
    return Finding(
        there["wins"] < there["tested"],
        f"wins in {there['wins']} of {there['tested']}; mean gain {points(there['gain'])}, against "
        f"{points(outcome['half']['gain'])} on its own half",
    )


def sparser_data_gains_less(found: Evidence) -> Finding:
    whole = gains(found.splits.full, "accuracy")
    parts = [gains(half, "accuracy") for half in found.splits.halves]
    on_halves = known_mean(np.nanmax(part) for part in parts if np.isfinite(part).any())
    if on_halves is None:
        return Finding(None, "no half has an accuracy")
    on_full = np.nanmax(whole)
    figures = f"{points(on_halves)} on halves, {points(on_full)} on the full data"
    return Finding(bool(on_halves < on_full), figures)


_OVERLAP = "The mean overlap of two halves' good {} settings is nearer to chance than to 1."
_FAILS = (
    "On some split, the half's most accurate cell does not beat raw k-means in both accuracy and "
    "ARI {}."
)
CLAIMS = (
    Claim(
        "With an oracle for k and d, each method can improve accuracy",
        "3.1",
        "The best cell of each of the three methods is above raw k-means.",
        each_method_can_gain,
    ),
    Claim(
        "The best gain is under 1%",
        "3.1",
        "The best cell of the grid gains under 1 point.",
        gain_is_small,
    ),
    Claim(
        "The gain is insignificant",
        "3.1",
        "The sweep's verdict is not `helps`. Brackets give 95% intervals.",
        lambda found: does_not_help(found.sweep, "verdict"),
    ),
    Claim(
        "Isomap does best at a large d, with k from 20 to 40",
        "3.1",
        "Its best cell has such a k, and a d from 20 to 100 (the paper gives both 20 to 40 and 60 "
        "to 100).",
        partial(best_lies_within, "isomap", k=(20, 40), d=(20, 100)),
    ),
    Claim(
        "LLE does best at a small d, with k from 40 to 80",
        "3.1",
        "Its best cell has such a k, and a d from 2 to 5.",
        partial(best_lies_within, "lle", k=(40, 80), d=(2, 5)),
    ),
    Claim(
        "Kernel PCA does best at a small d",
        "3.1",
        "Its best cell has a d from 2 to 5.",
        partial(best_lies_within, "kpca", d=(2, 5)),
    ),
    Claim(
        "A 3-D view by LLE shows the trouble-spot classes",
        "3.2",
        f"Rank the classes by the share of their rows' {VIEW_NEIGHBORS} nearest neighbours that "
        "are of another class. The order in LLE's best view at d = 3 and the order in the data "
        f"have a rank correlation of {CORRELATED} or more.",
        view_shows_trouble_spots,
    ),
    Claim(
        "Without labels, nothing tells a good setting from a bad one",
        "3.3",
        "Over the cells, the rank correlation of the label-free graph score with accuracy is "
        f"under {CORRELATED}. This asks for the broad order, not for the very best cell.",
        accuracy_is_unpredictable,
    ),
    Claim(
        "Without labels, a setting that helps cannot be found",
        "3.3",
        "The verdict on the label-free pick is not `helps`. Where the gain is insignificant, there "
        "may be no such setting to find.",
        lambda found: does_not_help(found.sweep, "pick"),
    ),
    Claim(
        "Isomap's good settings differ from one half to another",
        "3.3, figure 5",
        _OVERLAP.format("Isomap"),
        partial(halves_disagree, "isomap"),
    ),
    Claim(
        "LLE's good settings differ from one half to another",
        "3.3, figure 6",
        _OVERLAP.format("LLE"),
        partial(halves_disagree, "lle"),
    ),
    Claim(
        "What a half learns does not correlate with the full data",
        "3.3",
        "For both Isomap and LLE, the mean rank correlation of a half's accuracies with the full "
        f"data's is under {CORRELATED}.",
        halves_do_not_correlate,
    ),
    Claim(
        "The setting that a half's labels choose fails on the full data",
        "3.3",
        _FAILS.format("when fitted afresh on the full data"),
        partial(choice_fails, "full"),
    ),
    Claim(
        "What is learned on a half does not generalise to unseen rows",
        "3.3",
        _FAILS.format("on the unseen rows, which take the half's own cluster centres"),
        partial(choice_fails, "unseen"),
    ),
    Claim(
        "Manifold learning needs densely sampled data",
        "1",
        "The best cell gains less on a half, on average, than on the full data. This is a mild "
        "test: the density is only halved, and a best cell is luckier on fewer rows.",
        sparser_data_gains_less,
    ),
    Claim(
        "On noisy data of many dimensions it is ineffective",
        "4",
        "With normal noise of each feature's own variance added, the verdict is not `helps`.",
        lambda found: does_not_help(found.noisy, "verdict"),
    ),
)
_WORDS = {True: "held", False: "did not hold", None: "cannot tell"}


def write_page(evidence: Sequence[Evidence], credits: dict[str, str], command: str) -> str:
    names = [found.dataset.source for found in evidence]
    findings = [[claim.judge(found) for found in evidence] for claim in CLAIMS]
    numbered = list(enumerate(zip(CLAIMS, findings, strict=True), 1))
    summary = [
        [number, claim.title, *(_WORDS[one.held] for one in row)]
        for number, (claim, row) in numbered
    ]
    parts = [INTRODUCTION, _table(["", "Claim", *names], summary), "## The data\n"]
    headings = ["Data", "Rows", "Features", "Classes", "Cells", "Raw accuracy, %", "Made by"]
    parts.append(_table(headings, [_data_row(found, credits) for found in evidence]))
    for number, (claim, row) in numbered:
        outcomes = [
            [name, _WORDS[one.held], one.figures] for name, one in zip(names, row, strict=True)
        ]
        parts += [
            f"## {number}. {claim.title}\n",
            f"From section {claim.section}.\n",
            textwrap.fill(f"**Criterion.** {claim.criterion}", 100) + "\n",
            _table(["Data", "Outcome", "Measured"], outcomes),
        ]
    run = evidence[0].sweep.run
    parts += [
        "## Rebuilding this page\n",
        f"    {command}\n",
        "Any labelled files will do; `digits` needs none. Each gets a sweep, a sweep with noise "
        f"added, and {len(evidence[0].splits.halves)} splits. These figures are from gpubench "
        f"{run['versions']['gpubench']} on the {run['backend']} back end "
        f"({run['machine']['device']['device']}), with seed {run['settings']['seed']}. An outcome "
        "near its threshold may change with `--seed`.\n",
    ]
    return "\n".join(parts)


def _data_row(found: Evidence, credits: dict[str, str]) -> list[object]:
    data, sweep = found.dataset, found.sweep
    sizes = (f"{size:,}" for size in (*data.X.shape, len(data.class_names), len(sweep.cells) - 1))
    return [data.source, *sizes, percent(sweep.raw.accuracy), credits.get(data.source, "")]


def _table(headings: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    def line(entries: Sequence[object]) -> str:
        texts = (" ".join(str(entry).split()) for entry in entries)
        return "| " + " | ".join(t.replace("|", r"\|").replace("<", r"\<") for t in texts) + " |\n"

    return "".join(map(line, [headings, ["---"] * len(headings), *rows]))


def _figure(value: float | None) -> str:
    return fixed(value, 2) or "undefined"


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("files", nargs="*", default=[DIGITS], metavar="FILE", help=f"labelled data, or {DIGITS}")
    add("--credit", action="append", default=[], metavar="FILE=MAKERS", help="who made a file")
    add("--labels", metavar="COLUMN|FILE", help="as for sweep, in every file")
    add("--ignore", metavar="COLUMN,COLUMN", help="as for sweep, in every file")
    add("--scale", choices=("none", "standard", "unit"))
    add("--k", type=whole_numbers, help="(default: the paper grid)")
    add("--d", type=whole_numbers, help="(default: the paper grid)")
    add("--seed", type=int)
    add("--backend", choices=("auto", "cpu", "cuda"), default="auto")
    add("--out", type=Path, default=PAGE, metavar="FILE.md", help="(default: the page in docs/)")
    args = parser.parse_args(argv)
    for credit in args.credit:
        if "=" not in credit or Path(credit.split("=")[0]).name not in map(_name, args.files):
            parser.error(f"--credit is {credit!r}; give FILE=MAKERS, for one of the files")
    if not args.out.parent.is_dir():
        parser.error(f"--out is in {args.out.parent}, which is not a folder")
    return args


def _name(file: str) -> str:
    return Path(file).name


def _command(args: argparse.Namespace, credits: dict[str, str]) -> str:
    """The command that gives these figures, with no folder of this machine in it."""
    words = ["python", "scripts/paper_claims.py", *map(_name, args.files)]
    options = vars(args) | {"labels": args.labels and _name(args.labels)}
    for option in ("labels", "ignore", "scale", "k", "d", "seed"):
        if (value := options[option]) is not None:
            listed = value if isinstance(value, list) else [value]
            words += [f"--{option}", ",".join(map(str, listed))]
    for name, makers in credits.items():
        words += ["--credit", f"{name}={makers}"]
    return shlex.join(words)


def _read(file: str, args: argparse.Namespace) -> Dataset:
    if file == DIGITS:
        return load(None)
    return load(Path(file), labels=args.labels, ignore=[args.ignore] if args.ignore else ())


def main(argv: Sequence[str]) -> int:
    args = _parse(argv)
    credits = {_name(file): makers for file, makers in (c.split("=", 1) for c in args.credit)}
    try:
        settings = Settings(k=args.k, d=args.d, scale=args.scale, seed=args.seed or 0)
        evidence = []
        for dataset in [_read(file, args) for file in args.files]:
            print(f"Measuring {dataset.source}", flush=True)
            evidence.append(measure(dataset, settings, args.backend))
        page = write_page(evidence, {DIGITS: DIGITS_CREDIT} | credits, _command(args, credits))
    except InputError as error:
        print(f"paper_claims: {error}", file=sys.stderr)
        return 2
    args.out.write_text(page, "utf-8")
    print(f"Saved {args.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
