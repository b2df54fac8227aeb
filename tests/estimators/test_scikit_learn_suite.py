"""scikit-learn's own tests, from the installed package, with our classes in place of its."""

import inspect
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import manifold

from gpubench import estimators

OURS = {name: getattr(estimators, name) for name in estimators.__all__}
# The tests that fail, by class and name, each with its reason. docs/estimators.md lists them too.
FAILING = {
    "TestKernelPCA.test_precomputed_kernel_not_psd[randomized]": (
        "it expects the randomized solver to take a large negative eigenvalue for a leading one"
    ),
    "TestSpectral.test_error_pyamg_not_available": "our solver needs no PyAMG",
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def global_dtype():
    return np.float64  # scikit-learn too skips float32 unless it is asked


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(autouse=True)
def _our_classes(request, monkeypatch):
    """Only the test's own module sees them, so scikit-learn's internals stay its own."""
    names = request.function.__globals__
    swapped = OURS | {"manifold": SimpleNamespace(**vars(manifold) | OURS)}
    for name in swapped.keys() & names.keys():
        monkeypatch.setitem(names, name, swapped[name])
    if reason := FAILING.get(f"{request.cls.__name__}.{request.node.name}"):
        request.applymarker(pytest.mark.xfail(reason=reason))


def suite(title, module, mentioning=""):
    tests = {
        name: staticmethod(test)
        for name, test in vars(import_module(f"sklearn.{module}")).items()
        if name.startswith("test_") and mentioning in inspect.getsource(test)
    }
    assert tests
    return type(title, (), tests)


TestIsomap = suite("TestIsomap", "manifold.tests.test_isomap")
TestLLE = suite("TestLLE", "manifold.tests.test_locally_linear")
TestKernelPCA = suite("TestKernelPCA", "decomposition.tests.test_kernel_pca")
TestSpectral = suite("TestSpectral", "manifold.tests.test_spectral_embedding", "SpectralEmbedding(")
