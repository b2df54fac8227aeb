"""A digest that changes when another's code, or a value that it uses, is edited."""

import ast
import copy
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gpubench.errors import InputError
from gpubench.methods import outside

PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic)
_FIRST_VALUES: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()


class Fingerprint:
    """Of an object's loaded code, the values around it, and the text of the user's modules.

    An installed library counts by its version and the file that defines the object.
    """

    def __init__(self, subject: Any) -> None:
        self.own_modules: list[str] = []
        self._digest, self._seen = hashlib.sha256(), dict[Any, Any]()
        self._add(subject)
        self.text = self._digest.hexdigest()[:16]

    def _add(self, value: Any) -> None:
        if isinstance(value, PLAIN):
            self._digest.update(repr(value).encode(errors="backslashreplace"))
        elif id(value) in self._seen:
            self._add(self._seen[id(value)][0])
        else:
            if not isinstance(value, tuple | frozenset):  # Python may or may not share those
                self._seen[id(value)] = len(self._seen), value  # held, so its id stays its own
            for part in self._parts(value):
                self._add(part)

    def _parts(self, value: Any) -> Iterator[Any]:
        match value:
            case ModuleType():
                yield from self._module_parts(value.__name__)
            case FunctionType() | type():
                yield from self._definition_parts(value)
            case CodeType():
                yield from (value.co_code, value.co_names, value.co_consts)
            case np.ndarray():
                yield from (
                    value.shape,
                    value.tolist() if value.dtype.hasobject else value.tobytes(),
                )
            case dict() | list() | tuple():
                yield from (len(value), *(value.items() if isinstance(value, dict) else value))
            case set() | frozenset():
                yield from sorted(map(repr, value))
            case MethodType():
                yield from (value.__func__, value.__self__)
            case property():
                yield value.fget
            case _:
                yield from (type(value), getattr(value, "__name__", None))
                with suppress(Exception):  # what it would be pickled from
                    yield getattr(value, "__wrapped__", None) or value.__reduce_ex__(4)[1:3]

    def _module_parts(self, name: str, definition: str | None = None) -> Iterator[Any]:
        if (name, definition) in self._seen:
            return
        self._seen[name, definition] = None
        if not (file := outside.own_file(name)):
            return
        if outside.is_outdated(name, file):
            raise InputError(
                f"{file} has changed since Python loaded it. Load it again with importlib.reload, "
                "or start Python again."
            )
        self.own_modules.append(name)
        body = outside.statements(file, definition) if file.suffix == ".py" else []
        yield from map(ast.dump, body) if body else [file.read_bytes()]
        package = name if file.stem == "__init__" else name.rpartition(".")[0]
        for imported in outside.imports(body, package):
            yield from self._module_parts(imported)

    def _definition_parts(self, value: FunctionType | type) -> Iterator[Any]:
        name = value.__module__ or "builtins"
        has_file = outside.own_file(name) is not None
        yield from (name, value.__qualname__)
        if name != "__main__" and name in sys.modules and not has_file:
            yield str(getattr(sys.modules.get(name.partition(".")[0]), "__version__", ""))
            with suppress(OSError, TypeError):  # it is built in
                yield name.startswith("gpubench.") or Path(inspect.getfile(value)).read_bytes()
            return
        yield from self._module_parts(name, value.__qualname__.partition(".")[0])
        if isinstance(value, FunctionType):
            for step in _instructions(value.__code__):
                if step.opname == "IMPORT_NAME":
                    yield from self._module_parts(step.argval)
        around = _around(value, has_file)
        # A file's text shows its edits, so what its code changes later, such as a count, is none.
        copies = [copy.copy(one) if isinstance(one, list | dict) else one for one in around]
        yield from _FIRST_VALUES.setdefault(value, copies) if has_file else around


def _around(value: FunctionType | type, has_file: bool) -> list[Any]:
    """A class's bases and members, or a function's code and all that it refers to."""
    if isinstance(value, type):
        members = vars(value).items()
        own = [one for key, one in members if callable(one) or not key.startswith(("__", "_abc_"))]
        return [*value.__bases__, *own]
    used = (step.argval for step in _instructions(value.__code__) if step.opname == "LOAD_GLOBAL")
    named = [value.__globals__.get(name) for name in used]
    if has_file:  # its text stands for the rest, such as a logger or a table that it loads
        named = [one for one in named if isinstance(one, (FunctionType, type, *PLAIN))]
    with suppress(ValueError):  # a variable that it closes over is not set yet
        named += [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, *named]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)
