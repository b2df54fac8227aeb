import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from gpubench.methods.gammas import default_gammas
from tests.references import normal


@given(st.integers(2, 300), st.integers(-200, 200), st.booleans())
def test_gammas_follow_the_median_squared_distance_between_unequal_rows(n, exponent, copies):
    X = normal(n, 3, seed=n) + 100
    X = np.ldexp(np.vstack([X, X[: n // 2]]) if copies else X, exponent)
    squared = pdist(X, "sqeuclidean")
    expected = np.array([0.25, 1, 2, 4]) / np.median(squared[squared > 0])
    np.testing.assert_allclose(default_gammas(X, "rbf"), expected, rtol=1e-9, equal_nan=False)
