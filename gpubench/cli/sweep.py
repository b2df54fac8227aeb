"""`gpubench sweep`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from gpubench.cli.dataset import add_data_arguments, read_dataset
from gpubench.cli.options import add_backend_argument, add_grid_arguments, read_settings
from gpubench.cli.text import plain

if TYPE_CHECKING:
    from rich.console import Console

    from gpubench.grid.job import Job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    add_grid_arguments(parser)
    add_backend_argument(parser)
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="spread the grid over a Dask cluster, such as tcp://10.0.0.1:8786",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="results folder (default: one in gpubench-results/)"
    )
    parser.add_argument(
        "--fresh",
        action="store_true",
        help="replace the folder's results and time everything again",
    )


def run(args: argparse.Namespace, console: "Console") -> int:
    from gpubench.cli.progress import announce_backend
    from gpubench.grid.cluster import ClusterJob, connected
    from gpubench.grid.job import Job, prepare

    settings = read_settings(args)
    dataset, plan = prepare(read_dataset(args, console), settings)
    if args.scheduler is None:
        return _sweep(Job(dataset, plan, announce_backend(args.backend, console)), args, console)
    with connected(args.scheduler) as client:
        job = ClusterJob(dataset, plan, client, args.backend)
        console.print(plain(f"Back end: dask; {job.place()['backend_reason']}."))
        return _sweep(job, args, console)


def _sweep(job: "Job", args: argparse.Namespace, console: "Console") -> int:
    from gpubench.cli.progress import showing_progress
    from gpubench.cli.summary import print_summary
    from gpubench.data.phrases import counted
    from gpubench.grid.folder import claim_folder
    from gpubench.memory import format_bytes
    from gpubench.report.pages import REPORT, reporting

    plan, out = job.plan, args.out or job.default_folder()
    with claim_folder(out, job.identity(), args.fresh) as folder:
        needed = max(one.needed for one in job.capacities.values() if one.batch)
        console.print(
            f"Grid: {counted(plan.cell_count(), 'cell')} of {', '.join(plan.settings.methods)}; "
            f"{plan.clusters} clusters; about {format_bytes(needed)} of memory.",
            *plan.notes,
        )
        with reporting(folder), showing_progress(console) as listener:
            result = job.run(folder, listener, args.argv)
    print_summary(result, console)
    console.print(plain(f"Saved in {out}; open {REPORT} there for the figures."))
    return int(any(cell.status == "failed" for cell in result.cells))
