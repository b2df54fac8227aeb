"""The kernel PCA estimator."""

from numbers import Real

import numpy as np
from sklearn.utils.validation import check_scalar

from gpubench.errors import InputError
from gpubench.estimators.base import ManifoldEstimator
from gpubench.methods.base import Embedding, Parameters
from gpubench.methods.parameters import KERNELS


class KernelPCA(ManifoldEstimator):
    """Kernel PCA, in place of `sklearn.decomposition.KernelPCA`.

    Parameters
    ----------
    n_components : int, optional
        By default, as many as there are positive eigenvalues.
    kernel : {"linear", "rbf", "poly", "cosine"}, default="linear"
    gamma : float, optional
        For rbf and poly; by default 1 / n_features.
    degree : float, default=3
    coef0 : float, default=1
        For poly: (gamma x.y + coef0) ** degree.
    n_landmarks : int, optional
        Approximate through this many seeded random rows, with no n x n matrix.
    backend : {"auto", "cpu", "cuda"}, default="auto"

    Attributes
    ----------
    embedding_, eigenvectors_ : ndarray of shape (n_samples, n_components)
    eigenvalues_ : ndarray of shape (n_components,)
        Of the centred kernel matrix, in float64.
    gamma_ : float
    backend_ : str
        The back end that ran the fit.
    """

    _method = "kpca"

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        n_landmarks: int | None = None,
        backend: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.backend = backend

    def _parameters(self, n: int, p: int) -> Parameters:
        if self.kernel not in KERNELS:
            raise InputError(f"kernel is {self.kernel!r}; choose one of {', '.join(KERNELS)}.")
        gamma = 1 / p if self.gamma is None else self.gamma
        return Parameters(
            n if self.n_components is None else self._counted("n_components", n),
            gamma=float(check_scalar(gamma, "gamma", Real, min_val=0)),
            kernel=self.kernel,
            degree=float(check_scalar(self.degree, "degree", Real, min_val=0)),
            coef0=float(check_scalar(self.coef0, "coef0", Real)),
            landmarks=self._landmarks(n),
        )

    def _describe(self, embedding: Embedding, given: Parameters) -> None:
        self.gamma_ = given.gamma
        positive = np.ldexp(embedding.eigenvalues, 2 * embedding.exponent)
        self.eigenvalues_ = np.pad(positive, (0, self._n_features_out - len(positive)))
        lengths = np.sqrt(np.where(self.eigenvalues_ > 0, self.eigenvalues_, 1.0))
        self.eigenvectors_ = (self.embedding_ / lengths).astype(self.embedding_.dtype)
