"""Code from outside the package: finding it by name, and telling when it has been edited."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce
from importlib import import_module, invalidate_caches, util
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gpubench.errors import InputError, describe_error

_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic)


def import_object(path: str) -> Any:
    """Return what `module:name` names. The module may be in the current folder."""
    module, _, name = path.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that no file there hides an installed module
    invalidate_caches()
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {path} ({describe_error(error)}).") from error


class Fingerprint:
    """A digest of an object's code and settings, and of the user's modules that it imports.

    An installed library counts by its version and the file that defines the object. A class that
    was typed into a notebook has no file, so the values that it refers to count instead.
    """

    def __init__(self, subject: Any) -> None:
        self.own_modules: list[str] = []
        self._digest, self._seen = hashlib.sha256(), dict[int, Any]()
        self._add(subject)
        self.text = self._digest.hexdigest()[:16]

    def _add(self, value: Any) -> None:
        if isinstance(value, _PLAIN):
            self._digest.update(repr(value).encode(errors="backslashreplace"))
        elif id(value) in self._seen:
            self._add(self._seen[id(value)][0])
        else:
            if not isinstance(value, tuple | frozenset):  # Python may or may not share those
                self._seen[id(value)] = len(self._seen), value  # held, so its id stays its own
            for part in self._parts(value):
                self._add(part)

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, ModuleType):
            package = sys.modules.get(value.__name__.partition(".")[0])
            yield from (value.__name__, str(getattr(package, "__version__", "")))
            yield from self._module_parts(value.__name__)
        elif isinstance(value, FunctionType | type):
            yield from self._definition_parts(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_consts)
        elif isinstance(value, np.ndarray):
            yield from (value.shape, value.tolist() if value.dtype.hasobject else value.tobytes())
        elif isinstance(value, dict):
            yield from (part for entry in value.items() for part in entry)
        elif isinstance(value, list | tuple):
            yield from (len(value), *value)
        elif isinstance(value, set | frozenset):
            yield from sorted(map(repr, value))
        elif isinstance(value, partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif hasattr(value, "get_params"):
            yield from (type(value), value.get_params(deep=False))
        else:
            yield from (type(value), getattr(value, "__name__", None), _state(value))

    def _module_parts(self, name: str) -> Iterator[Any]:
        """The text of one of the user's modules and of all that it imports, in a function too."""
        if name in self.own_modules or not (file := _own_file(name)):
            return
        self.own_modules.append(name)
        yield (text := file.read_bytes())
        package = name if file.stem == "__init__" else name.rpartition(".")[0]
        for node in ast.walk(ast.parse(text)) if file.suffix == ".py" else ():
            for imported in _imported(node):
                with suppress(ImportError):  # a relative import from a script
                    yield from self._module_parts(util.resolve_name(imported, package))

    def _definition_parts(self, value: FunctionType | type) -> Iterator[Any]:
        name, module = value.__module__ or "builtins", sys.modules.get(value.__module__)
        yield from (value.__qualname__, module)
        has_file = _own_file(name) is not None
        if name != "__main__" and module and not has_file:
            with suppress(OSError, TypeError):  # it is built in
                yield (
                    None
                    if name.startswith("gpubench.")
                    else Path(inspect.getfile(value)).read_bytes()
                )
            return
        # A file's text stands for the values around the code, which may change as it runs.
        if isinstance(value, type):
            members = (getattr(member, "__func__", member) for member in vars(value).values())
            kinds = (FunctionType,) if has_file else (FunctionType, tuple, *_PLAIN)
            yield from (*value.__bases__, *(one for one in members if isinstance(one, kinds)))
            return
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        with suppress(ValueError):  # a variable that it closes over is not set yet
            yield from (cell.cell_contents for cell in value.__closure__ or ())
        if not has_file:
            yield from (value.__globals__.get(used) for used in _names(value.__code__))


def _names(code: CodeType) -> list[str]:
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return [*code.co_names, *(name for one in inner for name in _names(one))]


def _state(value: Any) -> Any:
    """What an object would be pickled from."""
    with suppress(Exception):
        return getattr(value, "__wrapped__", None) or value.__reduce_ex__(4)[1:3]
    return None


def _own_file(name: str) -> Path | None:
    """A module's file, unless it is ours, Python's or an installed library's."""
    top = name.partition(".")[0]
    if top == "gpubench" or top in sys.stdlib_module_names:
        return None
    for part in top, name:  # the package first, since looking within it would import it
        try:
            module = sys.modules.get(part)
            origin = getattr(module, "__file__", "") if module else util.find_spec(part).origin  # type: ignore[union-attr]
        except (ImportError, AttributeError, ValueError):
            return None
        file = Path(origin or "")
        if {"site-packages", "dist-packages"} & {*file.parts}:
            return None
    return file if file.is_file() else None


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        start = f"{module}." if node.module else module
        return [module, *(start + one.name for one in node.names)]
    return [one.name for one in node.names] if isinstance(node, ast.Import) else []
