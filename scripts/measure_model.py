"""Print the table of docs/model.md: the pick's accuracy on the swept half, and on the other half.

Each file is an .npz that holds X and y. Accuracy matches clusters to classes in the best way for
the rows that it scores. The strict figure keeps the swept half's matching for the other half.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import gpubench


def measure(path: Path, method: str | None, rows: int, scale: str) -> tuple[str, np.ndarray]:
    """Return the pick's name, and its accuracy in percent: swept, held out, and strictly so."""
    data = np.load(path)
    X, y = data["X"], np.unique(data["y"], return_inverse=True)[1]
    halves = np.array_split(np.random.default_rng(0).permutation(len(y))[:rows], 2)
    count = int(y.max()) + 1
    model = gpubench.sweep(X[halves[0]], method=method, clusters=count, scale=scale).model()
    swept, held_out = tables = np.zeros((2, count, count))
    for table, half in zip(tables, halves, strict=True):
        np.add.at(table, (model.predict(X[half]), y[half]), 100 / len(half))
    pairs = (swept, swept), (held_out, held_out), (held_out, swept)
    figures = [table[linear_sum_assignment(by, maximize=True)].sum() for table, by in pairs]
    return str(model.pick_), np.array(figures)


def line(name: str, figures: np.ndarray, pick: str = "") -> str:
    return " | ".join(["", name, *(f"{one:.1f}" for one in figures), pick, ""]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--method", help="as for sweep")
    parser.add_argument("--standard", default="", metavar="NAME,NAME", help="sets to standardise")
    parser.add_argument("--rows", type=int, default=2000, help="the most rows kept of a set")
    args = parser.parse_args()

    print("| Set | Swept half | Held-out half | Strictly | The pick |\n|---|--:|--:|--:|---|")
    every = []
    for path in args.files:
        scale = "standard" if path.stem in args.standard.split(",") else "none"
        pick, figures = measure(path, args.method, args.rows, scale)
        every.append(figures)
        print(line(path.stem, figures, pick), flush=True)
    print(line("Mean", np.mean(every, axis=0)))


if __name__ == "__main__":
    main()
