"""Score the photograph features beside two simple baselines, on a folder of class sub-folders."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from gpubench.data.photos import describe_folder
from gpubench.data.photos.decode import read_picture
from gpubench.errors import InputError

SEEDS = range(10)
FOLDS = 5
COLOUR_COLUMNS = 108


def thumbnail(picture: Image.Image) -> np.ndarray:
    return np.asarray(picture.resize((8, 6), Image.Resampling.BOX)).ravel() / 255


def hsv_histogram(picture: Image.Image) -> np.ndarray:
    pixels = np.asarray(picture.convert("HSV")).reshape(-1, 3)
    counts, _ = np.histogramdd(pixels, bins=(16, 3, 3), range=[(0, 256)] * 3)
    return counts.ravel() / len(pixels)


def kmeans_accuracy(X: np.ndarray, y: np.ndarray, seed: int) -> float:
    clusters = KMeans(len(set(y)), n_init=10, random_state=seed).fit_predict(X)
    table = contingency_matrix(y, clusters)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(y)


def neighbour_accuracy(X: np.ndarray, y: np.ndarray, seed: int) -> float:
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    return cross_val_score(KNeighborsClassifier(5), X, y, cv=folds).mean()


def candidates(folder: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return each kind of features for the labelled pictures, and the labels."""
    features = describe_folder(folder)
    if features.y is None or len(features.class_names) < 2:
        raise InputError(f"{folder} needs a sub-folder for each of two or more classes.")
    labelled = features.y >= 0
    X, y = features.X[labelled], features.y[labelled]
    if np.bincount(y).min() < FOLDS:
        raise InputError(f"Each class in {folder} needs at least {FOLDS} pictures.")
    names = np.array(features.file_names)[labelled]
    pictures = (Image.fromarray(read_picture(folder / name)) for name in names)
    baselines = np.array([(thumbnail(picture), hsv_histogram(picture)) for picture in pictures])
    return {
        "**gpubench**": X,
        "its colour part": X[:, :COLOUR_COLUMNS],
        "its texture part": X[:, COLOUR_COLUMNS:],
        "8 x 6 RGB thumbnail": baselines[:, 0],
        "16 x 3 x 3 HSV histogram": baselines[:, 1],
        "the histogram's square root": np.sqrt(baselines[:, 1]),
    }, y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    try:
        kinds, y = candidates(parser.parse_args().folder)
    except InputError as error:
        parser.error(str(error))
    print(f"{len(y)} pictures, {len(set(y))} classes; mean ± s.d. over {len(SEEDS)} seeds\n")
    print("| Features | Columns | k-means (%) | 5-NN, 5-fold (%) |\n|---|--:|--:|--:|")
    for name, X in kinds.items():
        cells = [name, str(X.shape[1])]
        for score in (kmeans_accuracy, neighbour_accuracy):
            percents = [100 * score(X, y, seed) for seed in SEEDS]
            cells.append(f"{np.mean(percents):.1f} ± {np.std(percents, ddof=1):.1f}")
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
