"""A results folder: one writer at a time, one run's results, and nobody else's files."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpubench.errors import InputError

DATABASE = "gpubench.sqlite"
DEFAULT_PARENT = Path("gpubench-results")


@dataclass(frozen=True)
class Folder:
    """A claimed folder. Its database is the lock, names the run, and lists the files we wrote."""

    path: Path
    database: sqlite3.Connection

    @property
    def finished(self) -> bool:
        done = self.database.execute("SELECT finished FROM run").fetchone()[0]
        return bool(done) and all((self.path / name).exists() for name in self._written())

    def write(self, name: str, content: bytes | str) -> None:
        """Write a file so that it is either whole or as it was."""
        if name not in self._written():
            if (self.path / name).exists():
                raise InputError(f"{self.path / name} was not written by this run; move it away.")
            with self.database:
                self.database.execute("INSERT INTO files VALUES (?)", (name,))
        write_atomically(self.path / name, content)

    def finish(self) -> None:
        """Mark the files as complete, and drop the work in progress that they now hold."""
        with self.database:
            self.database.execute("UPDATE run SET finished = 1")
            self._drop_progress()
        self.database.execute("VACUUM")

    def _written(self) -> list[str]:
        return [name for (name,) in self.database.execute("SELECT name FROM files")]

    def _progress_tables(self) -> list[str]:
        query = (
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('run', 'files')"
        )
        return [name for (name,) in self.database.execute(query)]

    def _drop_progress(self) -> None:
        for table in self._progress_tables():
            self.database.execute(f'DROP TABLE "{table}"')

    def _claim(self, identity: dict[str, Any], fresh: bool) -> None:
        self.database.executescript(
            """
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA secure_delete = OFF;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS run (identity TEXT, finished INTEGER);
            CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY);
            COMMIT;
            """
        )
        stored = self.database.execute("SELECT identity FROM run").fetchone()
        differing = _differences(json.loads(stored[0]), identity) if stored else ["run"]
        if not differing and not fresh:
            with self.database:  # a write, so that a read-only folder is found now
                self.database.execute("UPDATE run SET finished = finished")
            return
        if self._written() and not fresh:
            raise InputError(
                f"{self.path} holds results that differ in {', '.join(differing)}. "
                "Choose another --out, or add --fresh to replace them."
            )
        with self.database:
            self.database.execute("DELETE FROM run")
            self.database.execute("INSERT INTO run VALUES (?, 0)", (json.dumps(identity),))
            self._drop_progress()
            for name in self._written():
                (self.path / Path(name).name).unlink(missing_ok=True)
            self.database.execute("DELETE FROM files")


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
    safe = ("".join(c if c.isalnum() else "_" for c in word[:40]) for word in words)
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
    return [key for key in current | stored if stored.get(key) != current.get(key)]
