"""`gpubench features`: a folder of photographs to an `.npz` that `sweep` reads."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from gpubench.cli.dataset import photo_progress
from gpubench.cli.text import plain
from gpubench.data.phrases import counted

# NumPy, Pillow and rich are imported where they are used, to keep `--help` fast.
if TYPE_CHECKING:
    from rich.console import Console

    from gpubench.data.photos import PhotoFeatures


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "photo_folder",
        metavar="PHOTO_FOLDER",
        type=Path,
        help="pictures in one sub-folder for each class, or all in one folder if unlabelled",
    )
    parser.add_argument(
        "--out",
        metavar="FILE.npz",
        type=Path,
        required=True,
        help="where to save X, y, class_names and file_names",
    )


def run(args: argparse.Namespace, console: Console) -> int:
    from gpubench.data.photos import describe_folder
    from gpubench.data.photos.archive import check_destination, save_features

    check_destination(args.out)
    with photo_progress(console) as on_progress:
        features = describe_folder(args.photo_folder, on_progress)
    save_features(features, args.out)
    for line in (*features.notes, *_summary(features, args.out)):
        console.print(plain(line), markup=False, emoji=False, highlight=False, soft_wrap=True)
    return 0


def _summary(features: PhotoFeatures, out: Path) -> tuple[str, str]:
    rows, columns = features.X.shape
    classes = len(features.class_names)
    labels = counted(classes, "class", "classes") if classes else "no labels"
    clusters = " --clusters auto" if classes == 1 else ""
    return (
        f"Saved {counted(rows, 'picture')} x {columns} features, {labels}, to {out}",
        f"Next: gpubench sweep {shlex.quote(str(out))}{clusters}",
    )
