"""The Isomap estimator."""

import warnings

from gpubench.estimators.base import ManifoldEstimator
from gpubench.methods.base import Embedding, Parameters


class Isomap(ManifoldEstimator):
    """Isomap, in place of `sklearn.manifold.Isomap`.

    Parameters
    ----------
    n_neighbors : int, default=5
    n_components : int, default=2
    n_landmarks : int, optional
        Approximate through this many seeded random rows, with no n x n matrix.
    backend : {"auto", "cpu", "cuda"}, default="auto"

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    n_connected_components_ : int
        Of the neighbour graph, before they were joined.
    backend_ : str
        The back end that ran the fit.
    """

    _method = "isomap"

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        n_components: int = 2,
        n_landmarks: int | None = None,
        backend: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.backend = backend

    def _parameters(self, n: int, p: int) -> Parameters:
        d, k = self._counted("n_components", n), self._counted("n_neighbors", n, n - 1)
        return Parameters(d, k=k, landmarks=self._landmarks(n))

    def _describe(self, embedding: Embedding, given: Parameters) -> None:
        self.n_connected_components_ = count = embedding.details["components"]
        if count > 1:
            warnings.warn(
                f"The neighbour graph has {count} components at n_neighbors={given.k}. "
                "Each pair was joined at its closest points.",
                stacklevel=3,
            )
