"""Isomap's other graphs and its attributes, against scikit-learn's."""

import inspect
import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline

from gpubench import InputError, Isomap
from tests.references import assert_close, assert_close_up_to_sign, blobs, normal

pytestmark = pytest.mark.filterwarnings(
    "ignore::UserWarning", "ignore::scipy.sparse.SparseEfficiencyWarning"
)
ROWS, SEEN = blobs(70, 5, 2, apart=4)[0], 60
RADIUS = {"n_neighbors": None, "radius": 3.5}


def distances(rows):
    return cdist(rows, rows[:SEEN])


def graph(rows):
    return KNeighborsTransformer(n_neighbors=40).fit(rows[:SEEN]).transform(rows)


def with_a_gap(rows):
    return np.where(np.eye(*rows.shape, dtype=bool), np.nan, rows)


def wide(rows):
    return sparse.csr_array(np.pad(rows, ((0, 0), (0, 100))))


def assert_like_scikit_learn(seen, unseen, backend="cpu", **options):
    ours = pickle.loads(pickle.dumps(Isomap(backend=backend, **options).fit(seen)))
    theirs = manifold.Isomap(eigen_solver="dense", **options).fit(seen)
    assert_close(ours.dist_matrix_, theirs.dist_matrix_, 1e-7)
    assert ours.reconstruction_error() == pytest.approx(theirs.reconstruction_error(), rel=1e-5)
    found, expected = (np.vstack([one.embedding_, one.transform(unseen)]) for one in (ours, theirs))
    assert_close_up_to_sign(found, expected, 1e-6)
    return ours


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.array, {"p": 1}),
        (np.array, {"p": 3}),
        (np.array, {"metric": "chebyshev"}),
        (np.array, {"metric": "correlation"}),
        (np.array, {"metric": "sqeuclidean"}),
        (np.array, {"metric_params": {"w": np.arange(1.0, 6)}}),
        (np.array, {"metric": "mahalanobis", "metric_params": {"VI": np.diag([1.0, 2, 3, 4, 5])}}),
        (np.array, {"metric": "manhattan", "n_neighbors": None, "radius": 6}),
        (with_a_gap, {"metric": "nan_euclidean"}),
        (wide, {"metric": "cosine"}),
        (distances, {"metric": "precomputed"}),
        (distances, {"metric": "precomputed", **RADIUS}),
        (graph, {"metric": "precomputed", "n_neighbors": 35}),
    ],
)
def test_every_kind_of_graph(form, options):
    X = form(ROWS)
    assert_like_scikit_learn(X[:SEEN], X[SEEN:], **options)


def test_a_radius_graph_with_copies_and_a_lone_row(quick_backend):
    seen = np.vstack([ROWS[:SEEN], ROWS[:3], np.full((1, 5), 30)])
    fitted = assert_like_scikit_learn(seen, ROWS[SEEN:], quick_backend.name, **RADIUS)
    assert fitted.n_connected_components_ >= 2
    with pytest.raises(InputError, match=r"no training row within radius=3\.5"):
        fitted.transform(ROWS + 100)


def test_unseen_rows_may_come_in_another_form_than_the_training_rows():
    assert_like_scikit_learn(distances(ROWS)[:SEEN], graph(ROWS)[SEEN:], metric="precomputed")
    assert_like_scikit_learn(ROWS, np.vstack([ROWS[:2] + 1, np.zeros(5)]), metric="cosine")


@pytest.mark.filterwarnings("error::sklearn.exceptions.DataConversionWarning")
def test_yes_or_no_data_stays_so_for_its_metrics():
    X = normal(70, 40) > 0
    assert_like_scikit_learn(X[:SEEN], X[SEEN:], metric="jaccard")


def test_the_lazy_attributes_belong_to_the_last_fit():
    model = Isomap(n_neighbors=7).fit(normal(20, 5))
    inspect.getmembers(model)  # as a notebook's display does
    assert "kernel_pca_" not in vars(model)
    assert (model.nbrs_.n_samples_fit_, len(model.dist_matrix_)) == (20, 20)
    model.fit(ROWS).set_params(n_neighbors=3)
    theirs = manifold.Isomap(n_neighbors=7).fit(ROWS)
    assert np.array_equal(model.nbrs_.kneighbors()[1], theirs.nbrs_.kneighbors()[1])
    assert_close(model.kernel_pca_.eigenvalues_, theirs.kernel_pca_.eigenvalues_, 1e-9)
    assert_close(model.kernel_pca_.transform(-0.5 * model.dist_matrix_**2), model.embedding_, 1e-9)
    assert not hasattr(Isomap(), "nbrs_")


def test_landmarks_take_any_graph_and_hold_no_matrix():
    through_all = Isomap(n_landmarks=len(ROWS), **RADIUS).fit(ROWS)
    assert_close_up_to_sign(through_all.embedding_, Isomap(**RADIUS).fit_transform(ROWS), 1e-9)
    with pytest.raises(AttributeError, match="n_landmarks=None"):
        through_all.reconstruction_error()


def test_cross_validation_cuts_a_matrix_on_both_axes():
    X, y = blobs(60, 4, 3, apart=1.5)
    scores = (
        cross_val_score(make_pipeline(Isomap(metric=metric), KNeighborsClassifier()), rows, y, cv=3)
        for metric, rows in (("precomputed", cdist(X, X)), ("euclidean", X))
    )
    assert np.array_equal(*scores)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_neighbors": None}, ROWS, "both None"),
        ({"eigen_solver": "best"}, ROWS, "'eigen_solver' parameter of Isomap"),
        ({"metric": "precomputed"}, np.exp(-cdist(ROWS, ROWS)), "1 on its diagonal"),
        ({"metric": "precomputed", **RADIUS}, np.triu(cdist(ROWS, ROWS)), "not symmetric"),
        ({"metric": "correlation"}, np.vstack([ROWS, np.ones(5)]), "Row 70 "),
    ],
)
def test_what_cannot_be_fitted_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        Isomap(**options).fit(X)
