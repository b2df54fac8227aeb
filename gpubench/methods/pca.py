"""Principal component analysis (Pearson, 1901): the linear yardstick.

The centred rows, projected on the top eigenvectors of their covariance.
"""

from gpubench.methods.base import Embedding, Method, Parameters
from gpubench.methods.gram import coordinates
from gpubench.stages.eigen import Symmetric, top_eigenpairs, with_standard_signs
from gpubench.stages.workspace import Workspace


def fit(work: Workspace, given: Parameters) -> Embedding:
    backend, tall = work.backend, work.n >= work.p
    with work.stage("matrix"):
        centred = work.points.values - work.points.median
        centred -= centred.mean(axis=0)
        # X'X and XX' have the same eigenvalues, so take the smaller.
        products = centred.T @ centred if tall else centred @ centred.T
    with work.stage("eigen"):
        pairs = top_eigenpairs(backend, Symmetric.of(products), given.d)
        scores = pairs.vectors @ centred.T if tall else coordinates(backend, pairs)
        scores = with_standard_signs(backend, scores)
    return Embedding(scores, pairs.values, work.points.exponent, {"eigensolver": pairs.solver})


METHOD = Method("PCA", fit, varies=None)
