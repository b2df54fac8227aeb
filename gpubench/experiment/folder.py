"""A results folder: one writer at a time, results that belong together, and nobody else's files."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpubench.errors import InputError

DATABASE = "gpubench.sqlite"
REPORT = "report.html"
DEFAULT_PARENT = Path("gpubench-results")


@dataclass(frozen=True)
class Folder:
    """A claimed folder. Its database is the lock, names the run, and lists the files we wrote."""

    path: Path
    database: sqlite3.Connection

    @property
    def published(self) -> bool:
        """Whether it holds whole results. Their report can be drawn again from them."""
        names = {"run.json", *self._written()} - {REPORT}
        return all((self.path / name).exists() for name in names)

    def write(self, name: str, content: bytes | str) -> None:
        """Write a file so that it is either whole or as it was."""
        self._own([name])
        write_atomically(self.path / name, content)

    def publish(self, files: dict[str, bytes | str], run: dict[str, Any]) -> None:
        """Replace the results. run.json goes first and comes last, so with it they are whole."""
        self._remove(name for name in self._written() if name not in (*files, REPORT))
        self._own([*files, "run.json"])
        for name, content in files.items():
            self.write(name, content)
        self.write("run.json", json.dumps(run, indent=2, allow_nan=False) + "\n")

    def _own(self, names: Iterable[str]) -> None:
        """List files before they are written; together, since each commit waits for the disk."""
        with self.database:
            for name in sorted({*names} - {*self._written()}):
                if (file := self.path / name).exists():
                    raise InputError(f"{file} was not written by this run; move it away.")
                self.database.execute("INSERT INTO files VALUES (?)", (name,))

    def _remove(self, names: Iterable[str]) -> None:
        with self.database:
            for name in sorted(names, key=lambda name: name != "run.json"):
                self.database.execute("DELETE FROM files WHERE name = ?", (name,))
                (self.path / Path(name).name).unlink(missing_ok=True)

    def _written(self) -> list[str]:
        return [name for (name,) in self.database.execute("SELECT name FROM files")]

    def _claim(self, identity: dict[str, Any], fresh: bool) -> None:
        self.database.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA secure_delete = OFF;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS run (identity TEXT);
            CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY);
            COMMIT;
            """
        )
        stored = self.database.execute("SELECT identity FROM run").fetchone()
        differing = _differences(json.loads(stored[0]), identity) if stored else ["run"]
        if not differing and not fresh:
            with self.database:  # a write, so that a read-only folder is found now
                self.database.execute("UPDATE run SET identity = identity")
            return
        used = self.database.execute("SELECT 1 FROM sqlite_master WHERE name = 'cells'").fetchone()
        if (
            self._written() or (used and self.database.execute("SELECT 1 FROM cells").fetchone())
        ) and not fresh:
            raise InputError(
                f"{self.path} holds results that differ in {', '.join(differing)}. "
                "Choose another --out, or add --fresh to replace them."
            )
        self._remove(self._written())
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'files'"
        with self.database:
            self.database.execute("BEGIN")
            for (table,) in self.database.execute(tables).fetchall():
                self.database.execute(f'DROP TABLE "{table}"')
            self.database.execute("CREATE TABLE run (identity TEXT)")
            self.database.execute("INSERT INTO run VALUES (?)", (json.dumps(identity),))
        self.database.execute("VACUUM")


@contextmanager
def claim_folder(path: Path, identity: dict[str, Any], fresh: bool) -> Iterator[Folder]:
    """Lock `path` for the run that `identity` describes. With `fresh`, earlier results are removed.

    The operating system drops the lock when the process ends, however it ends.
    """
    try:
        path.mkdir(parents=True, exist_ok=True)
        others = sorted(file.name for file in path.iterdir() if not file.name.startswith("."))
        if others and DATABASE not in others:
            raise InputError(
                f"{path} already holds other files, such as {others[0]}. "
                "Choose an empty or a new folder for --out."
            )
        with closing(sqlite3.connect(path / DATABASE, timeout=0)) as database:
            folder = Folder(path, database)
            folder._claim(identity, fresh)
            yield folder
    except (OSError, sqlite3.DatabaseError) as error:
        if isinstance(error, BrokenPipeError):
            raise
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(
                f"Another run is writing to {path}. Wait, or choose another --out."
            ) from error
        raise InputError(
            f"Cannot write to {path}: {getattr(error, 'strerror', None) or error}. Fix that and "
            "run the same command to carry on, or choose another --out."
        ) from error


def default_folder(words: Sequence[str], identity: dict[str, Any]) -> Path:
    """Name a folder readably, and so that no other data, settings, code or device shares it."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:10]
    safe = ("".join(c if c.isalnum() else "_" for c in word.split(".")[0][:40]) for word in words)
    return DEFAULT_PARENT / "-".join([*safe, digest])


def write_atomically(file: Path, content: bytes | str) -> None:
    partial = file.with_name(f".{file.name}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def _differences(stored: dict[str, Any], identity: dict[str, Any]) -> list[str]:
    current = json.loads(json.dumps(identity))
    keys = [key for key in current if stored.get(key, current[key]) != current[key]]
    if {"scale", "pca"} & {*keys} and "data" in keys:  # whose fingerprint depends on them
        keys.remove("data")
    return [
        f"{key} ({stored[key]} there, {current[key]} here)"
        if len(f"{stored[key]}{current[key]}") < 30
        else key
        for key in keys
    ]
