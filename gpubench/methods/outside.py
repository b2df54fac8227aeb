"""The user's own modules: loading from them by name, and reading their text."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from importlib import import_module, invalidate_caches, util
from pathlib import Path
from typing import Any

from gpubench.errors import InputError, describe_error

_SEEN: dict[Path, tuple[Any, bytes]] = {}  # a file's loaded module, by its spec, and its text then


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


def own_file(name: str) -> Path | None:
    """A module's file, unless it is the running script's, ours, Python's or a library's."""
    top = name.partition(".")[0]
    if top in ("__main__", "gpubench", *sys.stdlib_module_names):
        return None
    for part in top, name:  # the package first, since looking within it would import it
        try:
            file = Path(getattr(util.find_spec(part), "origin", None) or "")
        except (ImportError, AttributeError, ValueError):
            return None
        if {"site-packages", "dist-packages"} & {*file.parts}:
            return None
    return file if file.is_file() else None


def is_outdated(name: str, file: Path) -> bool:
    """Whether this process holds the module as it was before an edit."""
    spec, text = getattr(sys.modules.get(name), "__spec__", None), file.read_bytes()
    seen_spec, seen_text = _SEEN.get(file, (None, text))
    outdated = bool(spec) and seen_text != text and (seen_spec is None or seen_spec is spec)
    _SEEN[file] = spec, seen_text if outdated else text
    return outdated


def statements(file: Path, definition: str | None) -> list[ast.stmt]:
    """A module's statements. With a `definition`, others that nothing leads to are left out."""
    body = ast.parse(file.read_bytes()).body
    if definition is None:
        return body
    defined = [one for one in body if isinstance(one, ast.FunctionDef | ast.ClassDef)]
    kept, names = [one for one in body if one not in defined], {definition}
    while True:
        names |= {n.id for one in kept for n in ast.walk(one) if isinstance(n, ast.Name)}
        if not (more := [one for one in defined if one.name in names and one not in kept]):
            return kept
        kept += more


def imports(body: list[ast.stmt], package: str) -> Iterator[str]:
    """The names that may be modules which these statements import, in a function too."""
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, ast.Import):
            yield from (one.name for one in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside a package
                module = util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (module, *(f"{module}.{one.name}" for one in node.names))
