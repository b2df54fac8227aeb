"""The grid options that `sweep`, `compare` and `splits` share."""

import argparse
from typing import TYPE_CHECKING

from gpubench.methods import METHOD_NAMES, PAPER_METHODS

if TYPE_CHECKING:
    from gpubench.grid.settings import Settings

MAX_VALUES = 1000


def add_grid_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("grid").add_argument
    add(
        "--method",
        metavar="NAMES",
        help=f"any of {','.join(METHOD_NAMES)}, or all (default: {','.join(PAPER_METHODS)})",
    )
    add("--k", type=whole_numbers, help="neighbours, such as 5,10,20:100:20 (default: 5 to 100)")
    add("--gamma", type=numbers, help="kernel PCA's gamma (default: four that suit the data)")
    add("--d", type=whole_numbers, help="dimensions, such as 2:5,10 (default: 2 to 100)")
    add("--clusters", type=int, metavar="C", help="for k-means (default: the number of classes)")
    add(
        "--scale",
        choices=("none", "standard", "unit"),
        help="standard: each column to variance 1; unit: each row to length 1 (default: none)",
    )
    add(
        "--kernel",
        choices=("rbf", "poly", "cosine", "linear"),
        default="rbf",
        help="for kernel PCA (default: rbf)",
    )

    add = parser.add_argument_group("computation").add_argument
    add("--dtype", choices=("float32", "float64"), default="float32", help="(default: float32)")
    add(
        "--geodesics",
        choices=("auto", "floyd-warshall", "dijkstra", "bellman-ford"),
        default="auto",
        help="Isomap's shortest paths (default: auto, the fastest for the graph and the back end)",
    )
    add(
        "--landmarks",
        type=int,
        metavar="M",
        help="approximate Isomap and kernel PCA from M random rows, with no n x n matrix",
    )
    add("--n-init", type=int, default=10, metavar="N", help="k-means restarts (default: 10)")
    add("--seed", type=int, default=0, help="(default: 0)")
    if parser.prog.endswith("sweep"):  # no other command measures quality
        add(
            "--quality",
            choices=("finalists", "all"),
            default="finalists",
            help="the cells that get trustworthiness, continuity and residual variance "
            "(default: finalists)",
        )


def add_backend_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="auto (default) takes a GPU that passes the kernel check, or else the CPU",
    )


def read_settings(args: argparse.Namespace) -> "Settings":
    from inspect import signature

    from gpubench.grid.settings import Settings

    names = signature(Settings.from_options).parameters
    return Settings.from_options(**{name: getattr(args, name) for name in names if name in args})


def whole_numbers(text: str) -> list[int]:
    """Read `2,5,10:50:10`. A range includes its end, and its step defaults to 1."""
    values: list[int] = []
    for part in text.split(","):
        try:
            bounds = [int(bound) for bound in part.split(":")]
            first, last, step = (
                bounds * 2 + [1] if len(bounds) == 1 else [*bounds, 1][: max(3, len(bounds))]
            )
        except ValueError:
            raise argparse.ArgumentTypeError(
                f"{part!r} is not a whole number or a range FIRST:LAST[:STEP]"
            ) from None
        if step < 1 or last < first:
            raise argparse.ArgumentTypeError(f"the range {part!r} must go upwards")
        if len(values) + (last - first) // step >= MAX_VALUES:
            raise argparse.ArgumentTypeError(f"{text!r} has more than {MAX_VALUES:,} values")
        values += range(first, last + 1, step)
    return values


def numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0.01,0.1") from None
