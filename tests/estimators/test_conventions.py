"""The estimators behave as scikit-learn's own do."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpubench
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.estimators import SpectralEmbedding
from tests.conftest import emulated_device, missing_gpu
from tests.references import assert_close, normal, tumours

CLASSES = [gpubench.Isomap, gpubench.LocallyLinearEmbedding, gpubench.KernelPCA, SpectralEmbedding]
EACH = pytest.mark.parametrize("estimator", CLASSES)
pytestmark = pytest.mark.filterwarnings(
    "ignore:The neighbour graph has", "ignore:Only \\d+ eigenvalues", "ignore:Graph is not fully"
)


@parametrize_with_checks(
    [
        *(estimator() for estimator in CLASSES),
        gpubench.KernelPCA(2, kernel="rbf"),
        gpubench.Isomap(n_neighbors=None, radius=1e3),
        SpectralEmbedding(affinity="rbf"),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@EACH
def test_in_a_grid_search_over_a_pipeline(estimator):
    X, y = load_digits(return_X_y=True)
    pipeline = Pipeline([("embed", estimator()), ("classify", KNeighborsClassifier())])
    grid = {"embed__n_components": [1, 15]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X[:400], y[:400])
    assert search.best_params_ == {"embed__n_components": 15}
    assert search.best_score_ > 0.75


@EACH
@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        sparse.csr_array,
        sparse.csc_matrix,
        np.asfortranarray,
        np.uint8,
        np.ndarray.tolist,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    ],
)
def test_every_form_of_input_gives_the_result_of_a_clean_copy(estimator, form):
    X = load_digits().data[:90] * 15
    clean, other = (
        estimator(n_components=2).fit(X[:70]),
        estimator(n_components=2).fit(form(X[:70])),
    )
    assert np.array_equal(other.embedding_, clean.embedding_)
    assert np.array_equal(other.transform(form(X[70:])), clean.transform(X[70:]))


@EACH
def test_cupy_in_gives_cupy_out(cuda, estimator):
    X = tumours()[:60]
    model = estimator(n_components=2)
    for found in model.fit_transform(cuda.to_device(X)), model.transform(cuda.to_device(X)):
        assert isinstance(found, cuda.xp.ndarray)
        assert_close(found.get(), estimator(n_components=2, backend="cpu").fit_transform(X), 1e-7)


@EACH
def test_a_fit_made_on_a_gpu_loads_without_one(estimator):
    X = tumours()[:80]
    with emulated_device(checked=False):
        model = estimator(n_components=2).fit(X[:60])
        expected, stored = model.transform(X[60:]), pickle.dumps(model)
        assert_close(model.set_params(backend="cpu").transform(X[60:]), expected, 1e-12)
    loaded = pickle.loads(stored)
    assert loaded.backend_ == "cuda"
    assert b"cupy" not in stored
    assert b"standin" not in stored
    assert_close(loaded.transform(X[60:]), expected, 1e-12)
    if missing_gpu():
        with pytest.raises(gpubench.InputError, match="No usable GPU"):
            loaded.set_params(backend="cuda").transform(X[60:])


@EACH
def test_transform_works_in_blocks(monkeypatch, estimator):
    model, unseen = estimator(n_components=2).fit(tumours()[:60]), tumours()[60:100]
    whole = model.transform(unseen)
    monkeypatch.setattr(CpuBackend, "block_bytes", 8 * 60 * 7)
    assert_close(model.transform(unseen), whole, 1e-12)


def test_pandas_output_has_named_columns():
    frame = pd.DataFrame(tumours()[:40], index=range(100, 140)).add_prefix("x")
    found = gpubench.Isomap().set_output(transform="pandas").fit_transform(frame)
    assert (list(found.columns), found.index[0]) == (["isomap0", "isomap1"], 100)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (gpubench.Isomap(n_neighbors=10), "n_neighbors=10 is too large for n_samples=10"),
        (gpubench.Isomap(n_components=0), "n_components.* 0"),
        (gpubench.Isomap(backend="tpu"), "'tpu'"),
        (gpubench.LocallyLinearEmbedding(n_components=10), "n_components=10 is too large"),
        (gpubench.LocallyLinearEmbedding(reg=-1), "reg.*-1"),
        (gpubench.KernelPCA(kernel="gaussian"), "'gaussian'"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(normal(10, 3))


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
def test_a_gap_is_located(form):
    X = normal(10, 3)
    X[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        gpubench.Isomap().fit(form(X))


@pytest.mark.parametrize("estimator", [*CLASSES[:3], partial(SpectralEmbedding, affinity="rbf")])
def test_too_many_rows_are_refused_at_once(monkeypatch, estimator):
    monkeypatch.setattr(CpuBackend, "free_bytes", staticmethod(lambda: 8 * 10**9))
    with pytest.raises(ValueError, match=r"80,000 rows needs 5\d\.\d GB and 8\.0 GB is free"):
        estimator(n_components=2, backend="cpu").fit(normal(80_000, 3))
