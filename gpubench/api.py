"""The sweep, from Python."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpubench.data.dataset import from_arrays
from gpubench.grid.cluster import ClusterJob
from gpubench.grid.folder import claim_folder
from gpubench.grid.job import Job, prepare
from gpubench.grid.results import SweepResult
from gpubench.grid.settings import Settings
from gpubench.report.pages import reporting
from gpubench.stages.tuner import tuned_backend


def sweep(
    X: Any,
    y: Any = None,
    *,
    method: str | Iterable[str] | None = None,
    k: int | Iterable[int] | None = None,
    gamma: float | Iterable[float] | None = None,
    d: int | Iterable[int] | None = None,
    clusters: int | None = None,
    scale: str | None = None,
    kernel: str = "rbf",
    backend: str = "auto",
    dtype: Any = "float32",
    geodesics: str = "auto",
    landmarks: int | None = None,
    n_init: int = 10,
    seed: int = 0,
    quality: str = "finalists",
    out: str | Path | None = None,
    fresh: bool = False,
    client: Any = None,
) -> SweepResult:
    """Time and score every (method, k or gamma, d) cell, beside k-means on the raw data.

    Parameters
    ----------
    X : array of shape (n, p)
        NumPy, pandas, SciPy sparse or CuPy.
    y : array of shape (n,), optional
        Classes, as numbers or text. They score the cells and never affect the pick.
    out : path, optional
        Also save the results there as the command does, carrying on from an unfinished run.
    client : distributed.Client, optional
        Spread the grid over this Dask cluster. `backend` is then each worker's.

    The other keywords are the options of `gpubench sweep`, with the same defaults.

    Raises
    ------
    InputError
        A ValueError that names the bad value and the remedy. A cell that fails raises nothing:
        its `status` and `note` say why.
    """
    settings = Settings.from_options(
        method=method,
        k=k,
        gamma=gamma,
        d=d,
        clusters=clusters,
        scale=scale,
        kernel=kernel,
        dtype=dtype,
        geodesics=geodesics,
        landmarks=landmarks,
        n_init=n_init,
        seed=seed,
        quality=quality,
    )
    dataset = from_arrays(X, y)
    for note in dataset.notes:  # a DataFrame's text or label column was left out, say
        warnings.warn(note, stacklevel=2)
    if client is None:
        job = Job(*prepare(dataset, settings), tuned_backend(backend))
    else:
        job = ClusterJob(*prepare(dataset, settings), client, backend)
    if out is None:
        return job.run()
    with claim_folder(Path(out), job.identity(), fresh) as folder, reporting(folder):
        return job.run(folder)
