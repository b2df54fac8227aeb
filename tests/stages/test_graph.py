import numpy as np
import pytest
from sklearn.manifold import Isomap

from gpubench.backends.cuda.backend import CudaBackend
from gpubench.stages.together import Fit, run_together
from gpubench.stages.workspace import Workspace
from tests.references import blobs, normal, tumours


def geodesics(backend, X, k, algorithm="auto"):
    work = Workspace(backend, X, "float32")
    distances, components, _ = work.geodesics(k, None, algorithm)
    return np.ldexp(backend.to_host(distances), work.points.exponent), components


@pytest.mark.parametrize("algorithm", ["auto", "floyd-warshall", "dijkstra"])
def test_geodesics_equal_scipys_on_real_data(quick_backend, algorithm):
    X = tumours()[:200]
    found, components = geodesics(quick_backend, X, 6, algorithm)
    assert components == 1
    np.testing.assert_allclose(
        found, Isomap(n_neighbors=6).fit(X).dist_matrix_, 1e-5, equal_nan=False
    )


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(("X", "k"), [(blobs(120, 3, 4, apart=60)[0], 5), (normal(60, 2), 1)])
def test_components_are_joined_as_scikit_learn_joins_them(quick_backend, X, k):
    quick_backend.block_bytes = 4000
    found, components = geodesics(quick_backend, X, k)
    assert components >= 4
    np.testing.assert_allclose(
        found, Isomap(n_neighbors=k).fit(X).dist_matrix_, 1e-5, equal_nan=False
    )


@pytest.mark.parametrize("algorithm", ["auto", "floyd-warshall", "dijkstra"])
def test_duplicates_are_at_distance_zero(quick_backend, algorithm):
    X = np.array([[0.0], [1], [2], [3], [3], [3]])
    found, components = geodesics(quick_backend, X, 2, algorithm)
    assert components == 1
    assert np.array_equal(found, np.abs(X - X.T))


def test_the_graphs_of_a_batch_share_one_floyd_warshall(device):
    work, totals = Workspace(CudaBackend(), normal(60, 3), "float32", 9), []

    def total(k):
        totals.append(
            float((yield work.geodesics_request(k, None, "floyd-warshall")).distances.sum())
        )

    run_together(work.clock, [Fit(total(k), work.charge, pytest.fail) for k in (4, 6, 9)])
    assert totals[0] > totals[1] > totals[2]
    assert device.launches["floyd_warshall_pivot<float>"] == 1
    assert device.launches["listed_distances"] == 1
