"""Print the table of docs/model.md: the pick's accuracy on the swept half, and on the other half.

Each file is an .npz that holds X and y. One matching of clusters to classes, made on the swept
half, scores both.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import gpubench


def measure(path: Path, method: str | None, rows: int, scale: str) -> tuple[str, float, float]:
    """Return the pick's name, and its accuracy in percent on each half."""
    data = np.load(path)
    X, y = data["X"], np.unique(data["y"], return_inverse=True)[1]
    swept, held_out = np.array_split(np.random.default_rng(0).permutation(len(y))[:rows], 2)
    count = int(y.max()) + 1
    result = gpubench.sweep(X[swept], method=method, clusters=count, scale=scale)
    model, table = result.model(), np.zeros((count, count))
    np.add.at(table, (model.labels_, y[swept]), 1)
    classes = linear_sum_assignment(table, maximize=True)[1]
    own, other = (np.mean(classes[model.predict(X[half])] == y[half]) for half in (swept, held_out))
    return str(result.pick), 100 * own, 100 * other


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--method", help="as for sweep")
    parser.add_argument("--standard", default="", metavar="NAME,NAME", help="sets to standardise")
    parser.add_argument("--rows", type=int, default=2000, help="the most rows kept of a set")
    args = parser.parse_args()

    print("| Set | Swept half | Held-out half | Change | The pick |\n|---|--:|--:|--:|---|")
    figures = []
    for path in args.files:
        scale = "standard" if path.stem in args.standard.split(",") else "none"
        name, own, other = measure(path, args.method, args.rows, scale)
        figures.append((own, other))
        print(
            f"| {path.stem} | {own:.1f} | {other:.1f} | {other - own:+.1f} | {name} |", flush=True
        )
    own, other = np.mean(figures, axis=0)
    print(f"| Mean | {own:.1f} | {other:.1f} | {other - own:+.1f} | |")


if __name__ == "__main__":
    main()
