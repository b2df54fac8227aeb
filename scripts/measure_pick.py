"""Print the table of docs/choosing.md: raw k-means, the label-free pick and the best cell.

Each file is an .npz that holds X and y. A seeded sample of its rows is swept on the default grid.
"""

import argparse
from pathlib import Path

import numpy as np

import gpubench
from gpubench.analysis.pick import best_by_labels


def measure(path: Path, rows: int, scale: str, seed: int) -> tuple[str, np.ndarray]:
    """Return the pick's name, and the accuracy in percent of raw, the pick and the best cell."""
    data = np.load(path)
    sample = np.random.default_rng(seed).permutation(len(data["y"]))[:rows]
    result = gpubench.sweep(data["X"][sample], data["y"][sample], scale=scale, seed=seed)
    cells = result.raw, result.pick, best_by_labels(result.cells)
    return str(result.pick), 100 * np.array([cell and cell.accuracy for cell in cells], float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--standard", default="", metavar="NAME,NAME", help="sets to standardise")
    parser.add_argument("--rows", type=int, default=2000, help="the most rows kept of a set")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    print("| Set | Raw | Pick | Best | Pick - raw | The pick |\n|---|--:|--:|--:|--:|---|")
    gains = []
    for path in args.files:
        scale = "standard" if path.stem in args.standard.split(",") else "none"
        name, (raw, pick, best) = measure(path, args.rows, scale, args.seed)
        gains.append((pick - raw, best - raw))
        figures = f"{raw:.1f} | {pick:.1f} | {best:.1f} | {pick - raw:+.1f}"
        print(f"| {path.stem} | {figures} | {name} |", flush=True)
    picked, most = np.mean(gains, axis=0)
    share = f" ({picked / most:.0%})" if most else ""
    print(
        f"\nThe pick gains {picked:+.1f} points of the best cell's {most:+.1f}{share}; "
        f"on its worst set, {min(gains)[0]:+.1f}."
    )


if __name__ == "__main__":
    main()
