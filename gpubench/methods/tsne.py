"""t-SNE (van der Maaten and Hinton, 2008): scikit-learn's Barnes-Hut form, on the host.

It goes through the same adapter as a user's transformer. The layout magnifies any rounding, so
this wrapper takes away the two causes of that which are no part of the data: units and threads.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gpubench.backends.threads import one_blas_thread
from gpubench.errors import ImpossibleError
from gpubench.methods.parameters import Parameter, between, number, one_of, whole
from gpubench.methods.transformer import transformer_method
from gpubench.stages import ANGULAR_METRICS
from gpubench.stages.metrics import prepared_rows, without_rounding

PARAMETERS = {
    "perplexity": Parameter(30.0, number(above=0)),
    "early_exaggeration": Parameter(12.0, between(1, 1000)),
    "init": Parameter("auto", one_of("auto", "pca", "random")),
    "max_iter": Parameter(1000, whole(251)),
    "angle": Parameter(0.8, between(0, 1)),  # scikit-learn's 0.5 is slower, and clusters no better
}


class Tsne:
    def __init__(
        self, n_components: int, metric: str = "euclidean", random_state: int = 0, **changed: Any
    ) -> None:
        from sklearn.manifold import TSNE

        if n_components > 3:
            raise ImpossibleError("Barnes-Hut t-SNE has at most 3 dimensions")
        values = {name: one.default for name, one in PARAMETERS.items()} | changed
        self.model = TSNE(n_components, metric=metric, random_state=random_state, **values)

    def fit_transform(self, X: np.ndarray) -> np.ndarray:
        model = self.model
        if len(X) <= model.perplexity:
            raise ImpossibleError(
                f"t-SNE needs more rows than its perplexity of {model.perplexity:g}; "
                "--param tsne.perplexity lowers that"
            )
        X = _without_units(X, model.metric)
        has_axes = model.metric != "precomputed" and X.shape[1] >= model.n_components
        if model.init == "auto":
            model.init = "pca" if has_axes else "random"
        elif model.init == "pca" and not has_axes:
            raise ImpossibleError("a start from PCA needs features, and at least d of them")
        with one_blas_thread, threadpool_limits(1, "openmp"):
            return model.fit_transform(X)


def _without_units(X: np.ndarray, metric: str) -> np.ndarray:
    """Scale the largest value to 1, and round away the last bits, in which other units differ."""
    X = without_rounding(X) if metric == "precomputed" else np.asarray(X, np.float64)
    if metric in ANGULAR_METRICS:
        X = prepared_rows(X, metric)
    elif metric != "precomputed":
        X = X / 2 - np.quantile(X, 0.5, axis=0, method="lower") / 2
    return (X / np.abs(X).max()).astype(np.float32).astype(np.float64)


METHOD = replace(transformer_method("t-SNE", Tsne), parameters=PARAMETERS, dimensions=(2,))
