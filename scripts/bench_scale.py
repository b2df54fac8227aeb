"""The figures of docs/scale.md, each a ratio or a reading from one run.

python -m scripts.bench_scale faiss              (pip install faiss-cpu)
python -m scripts.bench_scale million
python -m scripts.bench_scale conclusion
python -m scripts.bench_scale copies
python -m scripts.bench_scale accuracy DATA...
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.datasets import load_digits

import gpubench
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.data.load import load
from gpubench.experiment.provenance import machine, versions
from gpubench.stages import inverted_file
from gpubench.timing.sampling import Policy, measure
from scripts.benchmark import Usage, add_command, print_heading, print_row, run, sweep_command

K = 15
GRIDS: dict[str, list[object]] = {
    "isomap": ["--d", "10,20", "--landmarks", 500],
    "spectral": ["--d", "10,20"],
    "umap": ["--d", "10"],
}


def sheets(n: int, features: int = 50, classes: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """Each class is a noisy, curved sheet of eight dimensions. Their graph is in many parts."""
    random = np.random.default_rng(0)
    y, X = random.integers(classes, size=n), np.empty((n, features), np.float32)
    for label in range(classes):
        rows = np.flatnonzero(y == label)
        flat = random.normal(size=(len(rows), 8))
        bends, phases = random.normal(0, 0.5, (8, 32)), random.normal(size=32)
        axes, centre = random.normal(0, 0.25, (32, features)), random.normal(0, 0.3, features)
        X[rows] = np.tanh(flat @ bends + phases) @ axes + centre
    return X + random.normal(0, 0.15, X.shape).astype(np.float32), y


def large_sweep(scratch: Path, n: int, method: str) -> tuple[Usage, Any]:
    X, y = sheets(n)
    np.savez(scratch / "data.npz", X=X, y=y)
    del X, y  # a child's peak memory starts from its parent's
    options = ["--method", method, "--k", K, *GRIDS[method], "--neighbors", "approximate"]
    usage = run(sweep_command(scratch, scratch / "data.npz", *options))
    result = gpubench.load(scratch / "run")
    if result.run["conclusion_errors"] or any(cell.status != "ok" for cell in result.cells):
        raise SystemExit(f"A part of the sweep of {n:,} rows by {method} did not finish.")
    return usage, result


def concluding(result: Any) -> float:
    """The seconds of the verdict and the quality measures, over those of the grid."""
    steps = result.run["conclusion_seconds"]
    return (steps["verdict"] + steps["quality"]) / result.run["seconds"]


def print_sweeps(scratch: Path, cases: Sequence[tuple[int, str]]) -> list[float]:
    for method in {method for _, method in cases}:
        large_sweep(scratch, 6000, method)  # compiles, if nothing has yet
    print_heading(
        "Rows",
        "Method",
        "Seconds",
        "Neighbours s",
        "Peak GB",
        "Recall",
        "Concluding / grid",
        "Accuracy",
    )
    times = []
    for n, method in cases:
        (seconds, peak), result = large_sweep(scratch, n, method)
        recall, accuracy = result.run["neighbors"]["recall"], result.pick.accuracy
        searching = result.stage_seconds()["neighbors"]
        figures = f"{seconds:.1f}", f"{searching:.1f}", f"{peak / 1e9:.2f}", f"{recall:.3f}"
        print_row(f"{n:,}", method, *figures, f"{concluding(result):.2f}", f"{accuracy:.1%}")
        times.append(seconds)
    return times


def against_faiss(args: argparse.Namespace, scratch: Path) -> None:
    """The whole command for landmark Isomap at two sizes, against faiss's neighbours alone."""
    small, large = print_sweeps(scratch, [(args.n // 4, "isomap"), (args.n, "isomap")])
    import faiss

    X, start = sheets(args.n)[0], time.perf_counter()
    index = faiss.index_factory(X.shape[1], "IVF1024,Flat")
    index.train(X)
    index.add(X)
    faiss.extract_index_ivf(index).nprobe = 12
    built = time.perf_counter()
    index.search(X, K + 1)  # a row finds itself too
    whole, searching = (time.perf_counter() - since for since in (start, built))
    print(f"\nfaiss took {whole:.1f} s, of which {searching:.1f} s was after building its index.")
    print(
        f"The command took {large / whole:.1f} times the first, {large / searching:.1f} the second."
    )
    print(f"Four times the rows took {large / small:.1f} times as long.")


def million(args: argparse.Namespace, scratch: Path) -> None:
    """The whole command for each method by itself."""
    print_sweeps(scratch, [(args.n, method) for method in args.method.split(",")])


def conclusion(args: argparse.Namespace, scratch: Path) -> None:
    """The verdict and the quality measures, against one method's default grid."""
    cases = {
        "digits": load_digits(return_X_y=True),
        "1,000 classes": sheets(3000, 20, 1000),
        "20,000 features": sheets(1000, 20_000, 10),
    }
    print_heading("Data", "Shape", "Grid s", "Verdict s", "Quality s", "Concluding / grid")
    for name, (X, y) in cases.items():
        gpubench.sweep(X[:200], y[:200] % 5, method=args.method, d=2, backend="cpu")
        result = gpubench.sweep(X, y, method=args.method, backend="cpu")
        steps = result.run["conclusion_seconds"]
        figures = result.run["seconds"], steps["verdict"], steps["quality"], concluding(result)
        print_row(name, "{:,} x {:,}".format(*X.shape), *(f"{one:.2f}" for one in figures))


def copies(args: argparse.Namespace, scratch: Path) -> None:
    """One LLE fit at k = 5, on 500 specimens measured eight times and on 4,000 specimens."""
    lle = gpubench.LocallyLinearEmbedding(n_neighbors=5, n_components=10, backend="cpu")
    print_heading("Seed", "Near-copies s", "No copies s", "Ratio")
    for seed in range(args.seeds):
        random = np.random.default_rng(seed)
        distinct = 2.2 * np.eye(10)[np.arange(4000) % 3] + random.normal(size=(4000, 10))
        repeated = distinct[:500].repeat(8, axis=0) + random.normal(0, 0.02, (4000, 10))
        ours, plain = (
            measure(partial(lle.fit, X), policy=Policy(budget=3, most=5)).median
            for X in (repeated, distinct)
        )
        print_row(seed, f"{ours:.2f}", f"{plain:.2f}", f"{ours / plain:.2f}")


def accuracy(args: argparse.Namespace, scratch: Path) -> None:
    """Both searches on labelled files, with the limits that keep small data exact taken away."""
    print_heading("Data", "Rows searched", "Recall", "Mean cell", "Exact", "Pick", "Exact")
    grid: Any = {
        "method": "isomap,spectral,umap",
        "k": K,
        "d": 10,
        "scale": "none",
        "backend": "cpu",
    }
    table = []
    for path in args.data:
        data = load(path)
        with patch.multiple(inverted_file, EXACT_UP_TO=0, _LEAST_REACH=0):
            both = [
                gpubench.sweep(data.X, data.labels, neighbors=search, **grid)
                for search in ("approximate", "exact")
            ]
        search = both[0].run["neighbors"]
        figures = [search["candidates"] / len(data.X), search["recall"]]
        figures += [np.mean(result.to_frame().accuracy[1:]) for result in both]
        table.append(figures + [result.pick and result.pick.accuracy for result in both])
        print_row(path.stem, *(f"{one:.1%}" for one in table[-1]))
    print_row("Mean", *(f"{one:.1%}" for one in np.mean(table, axis=0)))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    command = partial(add_command, parser.add_subparsers(required=True))

    command("faiss", against_faiss)("--n", type=int, default=200_000)
    add = command("million", million)
    add("--n", type=int, default=1_000_000)
    add("--method", default=",".join(GRIDS))
    command("conclusion", conclusion)("--method", default="isomap")
    command("copies", copies)("--seeds", type=int, default=4)
    command("accuracy", accuracy)("data", nargs="+", type=Path)

    args = parser.parse_args(argv)
    print(machine(CpuBackend()), versions(), "", sep="\n")
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        args.action(args, Path(scratch))


if __name__ == "__main__":
    main()
