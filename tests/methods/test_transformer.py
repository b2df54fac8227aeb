"""How the sweep's metric reaches a transformer."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from gpubench.backends.cpu.backend import CpuBackend
from gpubench.errors import ImpossibleError
from gpubench.methods.base import Parameters
from gpubench.methods.transformer import transformer_method
from gpubench.stages.workspace import Workspace
from tests.references import assert_close, normal

X = normal(9, 4)


class Distances(BaseEstimator):
    def __init__(self, metric="chebyshev"):
        self.metric = metric

    def fit(self, X, y=None):
        return self

    def fit_transform(self, X, y=None):
        name = self.metric.replace("manhattan", "cityblock")
        return X if name == "precomputed" else cdist(X, X, name)


def fitted(template, metric, rows=X, **given):
    work = Workspace(CpuBackend(), rows, "float64", metric=metric)
    return transformer_method("mine", template).embed(work, Parameters(None, **given))


@pytest.mark.parametrize(
    "template", [Distances, Distances(), make_pipeline(make_pipeline(Distances()))]
)
def test_a_metric_parameter_takes_any_metric_but_the_default(template):
    assert_close(fitted(template, "euclidean").original, cdist(X, X, "chebyshev"), 0)
    assert_close(fitted(template, "manhattan").original, cdist(X, X, "cityblock"), 0)
    assert_close(fitted(template, "precomputed", cdist(X, X)).original, cdist(X, X), 0)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_with_no_metric_parameter_it_gets_rows_whose_distances_are_the_metrics(metric):
    answer = fitted(FunctionTransformer, metric)
    assert_close(cdist(*[answer.original] * 2, "sqeuclidean") / 2, cdist(X, X, metric), 1e-12)
    assert_close(answer.extension()(CpuBackend(), 3 * X), answer.coordinates.T, 1e-12)


def test_a_metric_that_cannot_be_passed_on_is_impossible():
    late = make_pipeline(FunctionTransformer(np.abs), Distances())
    for template in FunctionTransformer, late:
        with pytest.raises(ImpossibleError, match="no metric parameter"):
            fitted(template, "manhattan")
    with pytest.raises(ImpossibleError, match="its own metric is 'canberra'"):
        fitted(make_pipeline(Distances("canberra")), "cosine")
