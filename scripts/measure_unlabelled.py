"""Print the figures of docs/unlabelled.md: the chosen count, the structure test and their cost.

Each file is an .npz that holds X and y. With no file, noise is tested for structure instead.
"""

import argparse
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import gpubench

NOISE = {
    "white": lambda random, n, p: random.standard_normal((n, p)),
    "correlated": lambda random, n, p: (
        random.standard_normal((n, p)) / np.arange(1, p + 1) @ random.standard_normal((p, p))
    ),
    "heavy-tailed": lambda random, n, p: random.standard_t(3, (n, p)),
    "uniform": lambda random, n, p: random.random((n, p)),
}
SHAPES = list(product((100, 300, 800, 2000), (2, 5, 20, 60, 200)))


def structure(X: np.ndarray, **options: Any) -> str:
    """The test does not depend on the grid, so the smallest one serves."""
    return gpubench.sweep(X, method="pca", d=1, clusters=2, **options).run["structure"]


def try_noise(seed: int) -> None:
    random = np.random.default_rng(seed)
    for name, draw in NOISE.items():
        alarms = [at for at in SHAPES if structure(draw(random, *at), scale="none") == "clear"]
        passed = f"none found in {len(SHAPES) - len(alarms)} of {len(SHAPES)}"
        print(f"{name}: {passed}{f'; clear at {alarms}' * bool(alarms)}", flush=True)


def compare_counts(sets: dict[str, Any], options: dict[str, Any]) -> None:
    print("| Set | Classes | Chosen | ARI, given | ARI, chosen | Structure |")
    print("|---|--:|--:|--:|--:|---|")
    scores = []
    for name, (X, y) in sets.items():
        with tempfile.TemporaryDirectory() as out:  # so that both sweeps share the embeddings
            given, chosen = (
                gpubench.sweep(X, y, method="all", clusters=clusters, out=out, **options).pick
                for clusters in (None, "auto")
            )
        assert given
        assert chosen
        scores.append(100 * np.array([given.ari, chosen.ari], float))
        figures = (
            f"{given.clusters} | {chosen.clusters} | {scores[-1][0]:.1f} | {scores[-1][1]:.1f}"
        )
        print(f"| {name} | {figures} | {structure(X, **options)} |", flush=True)
    for part, rows in ("odd sets", scores[::2]), ("even sets", scores[1::2]), ("all", scores):
        if rows:
            told, found = np.mean(rows, axis=0)
            print(f"Mean ARI, {part}: {found:.1f} against {told:.1f} ({found / told:.0%}).")


def compare_times(sets: dict[str, Any], options: dict[str, Any]) -> None:
    """The default grid: with no labels and no count, against one with the labels."""
    X, y = next(iter(sets.values()))
    gpubench.sweep(X[:600], k=10, d=2, **options)  # which loads the kernels
    for name, (X, y) in sets.items():
        seconds = []
        for labels in y, None:
            start = time.perf_counter(), time.process_time()
            gpubench.sweep(X, labels, **options)
            seconds.append(np.subtract((time.perf_counter(), time.process_time()), start))
        wall, cpu = seconds[1] / seconds[0]
        print(f"{name}: {wall:.2f} times as long, and {cpu:.2f} times the CPU time", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="scaled already, as they should be")
    parser.add_argument("--time", action="store_true", help="measure the cost instead")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sets = {path.stem: [np.load(path)[name] for name in "Xy"] for path in sorted(args.files)}
    if not sets:
        try_noise(args.seed)
    else:
        (compare_times if args.time else compare_counts)(sets, {"scale": "none", "seed": args.seed})


if __name__ == "__main__":
    main()
