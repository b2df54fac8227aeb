"""scikit-learn estimators on the same code as the sweep."""

from gpubench.estimators.isomap import Isomap
from gpubench.estimators.kernel_pca import KernelPCA
from gpubench.estimators.lle import LocallyLinearEmbedding
from gpubench.estimators.spectral import SpectralEmbedding

__all__ = ["Isomap", "KernelPCA", "LocallyLinearEmbedding", "SpectralEmbedding"]
