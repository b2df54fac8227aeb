"""The real CuPy, which imports with no driver, as the authority on names and signatures."""

import functools
import importlib
import inspect
import re
from collections.abc import Callable
from types import ModuleType


@functools.cache
def cupy() -> ModuleType:
    return importlib.import_module("cupy")


@functools.cache
def signature(function: Callable) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:
        return None


@functools.cache
def method_keywords(name: str) -> frozenset[str]:
    """The keywords of an array method. Cython leaves most signatures only in the docstring."""
    method = getattr(cupy().ndarray, name)
    if known := signature(method):
        return frozenset(known.parameters)
    declaration = method.__doc__.splitlines()[0]
    return frozenset(re.findall(r"(\w+)(?==|,|\))", declaration))
