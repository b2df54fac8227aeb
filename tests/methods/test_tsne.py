import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE, trustworthiness
from threadpoolctl import threadpool_limits

import gpubench
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.errors import ImpossibleError
from gpubench.methods import get_method
from gpubench.methods.base import Parameters
from gpubench.stages import METRICS
from gpubench.stages.workspace import Workspace
from tests.references import normal, tumours

X = tumours()[:70]


def tsne(rows, metric="euclidean", d=2, **given):
    work, given = Workspace(CpuBackend(), rows, "float32", metric=metric), {"max_iter": 300} | given
    return get_method("tsne").embed(work, Parameters(d, **{"perplexity": 8.0} | given)).original


def test_neither_units_nor_threads_change_a_bit():
    with threadpool_limits(1):
        expected = tsne(X)
    for factor in 1e-200, 0.37, 1e150:
        assert np.array_equal(tsne(factor * X), expected)


@pytest.mark.parametrize("metric", METRICS[1:])
def test_it_keeps_the_neighbours_of_the_sweeps_metric(metric):
    rows = normal(70, 3) * np.exp(normal(70, 1, seed=1))  # lengths hide the angles
    own = cdist(rows, rows, {"manhattan": "cityblock", "precomputed": "cosine"}.get(metric, metric))
    found = tsne(own if metric == "precomputed" else rows, metric, max_iter=500)
    plain = TSNE(perplexity=8, max_iter=500, metric="precomputed", init="random", random_state=0)
    with threadpool_limits(1):
        expected = trustworthiness(own, plain.fit_transform(own), metric="precomputed")
    assert trustworthiness(own, found, metric="precomputed") > expected - 0.03


@pytest.mark.parametrize(
    ("rows", "given", "reason"),
    [
        (X, {"d": 4}, "at most 3 dimensions"),
        (X[:8], {}, "more rows than its perplexity of 8"),
        (X[:, :1], {"init": "pca"}, "at least d"),
    ],
)
def test_what_the_library_cannot_do_is_impossible(rows, given, reason):
    with pytest.raises(ImpossibleError, match=reason):
        tsne(rows, **given)


def test_its_one_default_cell_says_that_it_ran_on_the_host(cuda):
    _, cell = gpubench.sweep(X[:40], method="tsne", clusters=2, n_init=1, backend="cuda").cells
    assert (cell.d, cell.status, cell.backend) == (2, "ok", "cpu")
    assert cell.device == CpuBackend().describe()["device"]


def test_its_library_loads_only_when_it_runs(request):
    code = "import sys, gpubench.methods.tsne; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=request.config.rootpath)
