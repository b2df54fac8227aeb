"""`gpubench splits`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gpubench.cli.dataset import add_data_arguments, read_dataset
from gpubench.cli.options import add_backend_argument, add_grid_arguments, read_settings
from gpubench.cli.text import plain

if TYPE_CHECKING:
    from rich.console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    add_grid_arguments(parser)
    add = parser.add_argument_group("splits").add_argument
    add("--repeats", type=int, default=4, metavar="N", help="random halves to sweep (default: 4)")
    add(
        "--fraction",
        type=float,
        default=0.5,
        metavar="F",
        help="the share of the rows in a half; the rest are unseen (default: 0.5)",
    )
    add_backend_argument(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="results folder (default: in gpubench-results/)")
    add("--fresh", action="store_true", help="replace the folder's results")


def run(args: argparse.Namespace, console: "Console") -> int:
    from gpubench.cli.answer import say
    from gpubench.cli.progress import announce_backend, showing_progress
    from gpubench.cli.splits_summary import print_summary
    from gpubench.data.phrases import counted
    from gpubench.grid.folder import claim_folder
    from gpubench.grid.job import Job, prepare
    from gpubench.grid.splits.halves import Sampling
    from gpubench.grid.splits.study import Study
    from gpubench.report.pages import REPORT, reporting

    settings, sampling = read_settings(args), Sampling(args.repeats, args.fraction)
    dataset, plan = prepare(read_dataset(args, console), settings)
    study = Study(Job(dataset, plan, announce_backend(args.backend, console)), sampling)
    out = args.out or study.default_folder()
    with claim_folder(out, study.identity(), args.fresh) as folder:
        grid = (
            f"Grid: {counted(plan.cell_count(), 'cell')} of {', '.join(settings.methods)}; "
            f"{plan.clusters} clusters; on the full data and on "
            f"{counted(sampling.repeats, 'half', 'halves')} of {study.halves.shape[1]:,} rows."
        )
        say(console, " ".join([grid, *plan.notes]))
        with reporting(folder), showing_progress(console) as listener:
            result = study.run(folder, listener, args.argv)
    print_summary(result, console)
    console.print(plain(f"Saved in {out}; open {REPORT} there for the figures."))
    return int(result.failed)
