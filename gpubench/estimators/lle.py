"""The LLE estimator."""

from numbers import Real

from sklearn.utils.validation import check_scalar

from gpubench.estimators.base import ManifoldEstimator
from gpubench.methods.base import Embedding, Parameters


class LocallyLinearEmbedding(ManifoldEstimator):
    """Standard LLE, in place of `sklearn.manifold.LocallyLinearEmbedding`.

    Parameters
    ----------
    n_neighbors : int, default=5
    n_components : int, default=2
    reg : float, default=1e-3
        The share of its trace that is added to each local Gram matrix's diagonal.
    backend : {"auto", "cpu", "cuda"}, default="auto"

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
    reconstruction_error_ : float
        The sum of the embedding's eigenvalues.
    null_space_ : int
        The dimension of the null space, 1 for the constant vector alone. The first
        `null_space_ - 1` columns are a fixed basis of the rest of it.
    backend_ : str
        The back end that ran the fit.
    """

    _method = "lle"

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        n_components: int = 2,
        reg: float = 1e-3,
        backend: str = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.reg = reg
        self.backend = backend

    def _parameters(self, n: int, p: int) -> Parameters:
        d, k = (self._counted(name, n, n - 1) for name in ("n_components", "n_neighbors"))
        return Parameters(d, k=k, reg=float(check_scalar(self.reg, "reg", Real, min_val=0)))

    def _describe(self, embedding: Embedding, given: Parameters) -> None:
        self.reconstruction_error_ = float(embedding.eigenvalues.sum())
        self.null_space_ = embedding.details["null_space"]
