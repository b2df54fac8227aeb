import numpy as np
import pytest
from scipy.spatial import procrustes
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import Isomap

import gpubench
from gpubench.backends.cpu.backend import CpuBackend
from gpubench.backends.cuda.backend import CudaBackend
from gpubench.methods.gram import choose_landmarks
from tests.references import (
    assert_close,
    assert_close_up_to_sign,
    embed,
    normal,
    swiss_roll,
    tumours,
)

X = tumours()[:200]
GIVEN = {"k": 8, "gamma": 0.02, "d": 3}
BOTH = pytest.mark.parametrize("method", ["isomap", "kpca"])


@BOTH
def test_every_row_as_a_landmark_is_the_exact_method(quick_backend, method):
    found, answer = embed(quick_backend, method, X, landmarks=len(X), **GIVEN)
    assert answer.details["landmarks"] == len(X)
    assert_close_up_to_sign(found, embed(CpuBackend(), method, X, **GIVEN)[0], 1e-7)


def test_landmark_isomap_follows_its_formula(quick_backend):
    chosen = choose_landmarks(len(X), 40, seed=0)
    squared = Isomap(n_neighbors=8).fit(X).dist_matrix_[:, chosen] ** 2
    model = KernelPCA(3, kernel="precomputed").fit(-squared[chosen] / 2)
    expected = model.transform(-squared / 2)
    found = embed(quick_backend, "isomap", X, landmarks=40, **GIVEN)[0]
    assert_close_up_to_sign(found, expected - expected.mean(axis=0), 1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "cosine", "linear"])
def test_nystrom_is_pca_in_the_landmarks_span(quick_backend, kernel):
    chosen = choose_landmarks(len(X), 25, seed=0)
    images = KernelPCA(24, kernel=kernel, gamma=0.02).fit(X[chosen]).transform(X)
    found = embed(quick_backend, "kpca", X, landmarks=25, kernel=kernel, **GIVEN)[0]
    assert_close_up_to_sign(found, PCA(3).fit_transform(images), 1e-7)


def test_landmarks_unroll_the_swiss_roll():
    roll = swiss_roll(5000)
    exact, quick = (
        embed(CpuBackend(), "isomap", roll, "float32", k=10, d=2, landmarks=m)[0] for m in (0, 1000)
    )
    assert procrustes(exact, quick)[2] < 1e-4


@pytest.mark.parametrize(
    "model", [gpubench.Isomap(n_neighbors=8), gpubench.KernelPCA(2, kernel="rbf")]
)
def test_estimators_place_training_rows_where_the_fit_did(quick_backend, model):
    model.set_params(n_landmarks=30, backend=quick_backend.name)
    assert_close(model.fit(X).transform(X), model.embedding_, 1e-10)
    with pytest.raises(ValueError, match="n_landmarks=30 is too large"):
        model.fit(X[:20])


@BOTH
def test_landmarks_that_span_too_little_give_fewer_columns(method):
    for landmarks, columns in (1, 0), (2, 1):
        assert embed(CpuBackend(), method, X, landmarks=landmarks, **GIVEN)[0].shape == (
            200,
            columns,
        )


@BOTH
def test_no_square_matrix_is_allocated(device, method):
    backend = CudaBackend()
    backend.block_bytes = 1 << 18
    found = embed(backend, method, normal(1000, 3), "float32", landmarks=8, **GIVEN)[0]
    assert np.isfinite(found).all()
    assert device.peak_bytes < 4 * 1000**2 / 2
