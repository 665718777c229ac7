"""The results of a job as they come, in SQLite. This is a stored format."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import msgspec

from whyso.core.errors import FileError, quote
from whyso.core.explanation import Explanation
from whyso.core.files import read_bytes
from whyso.data.listing import DecidedRow

NAME = "store.sqlite"
SUMMARY = "summary.json"
MANIFEST = ".whyso.json"
OWN_FILES = (SUMMARY, MANIFEST)  # Named like the files of a model.
VERSION = 1
_APPLICATION = 0x57485953
_APPLICATION_AT = 68  # In the header of an SQLite file.
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE results (
    kind TEXT, model INTEGER, key BLOB, content BLOB, fault TEXT, PRIMARY KEY (kind, model, key)
);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_RESTART = "Add --restart (restart=True) to discard it, or choose another folder."
_EXPLANATIONS = msgspec.json.Decoder(Explanation)

Kind: TypeAlias = Literal["explanation", "scores", "rows"]


class Result(NamedTuple):
    """One with a fault is kept on record, but tried again by the next run."""

    content: bytes | None
    fault: str | None = None


def packed(value: object) -> bytes:
    return zlib.compress(msgspec.json.encode(value), 1)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.slots = [0]  # Under which number each of this run's models is stored.

    def fact(self, name: str) -> Any:
        row = self._connection.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return row and json.loads(row[0])

    def note(self, **facts: object) -> None:
        with self._connection:
            rows = [(name, json.dumps(value)) for name, value in facts.items()]
            self._connection.executemany("REPLACE INTO facts VALUES (?, ?)", rows)

    def clear(self) -> None:
        self._connection.executescript("BEGIN; DELETE FROM results; DELETE FROM facts; COMMIT;")

    def done(self, kind: Kind, model: int) -> set[bytes]:
        query = "SELECT key FROM results WHERE kind = ? AND model = ? AND fault IS NULL"
        return {key for (key,) in self._connection.execute(query, [kind, self.slots[model]])}

    def put(self, kind: Kind, model: int, results: Iterable[tuple[bytes, Result]]) -> None:
        with self._connection:
            rows = [(kind, self.slots[model], key, *result) for key, result in results]
            self._connection.executemany("REPLACE INTO results VALUES (?, ?, ?, ?, ?)", rows)

    def explanation(self, model: int, key: bytes) -> Explanation | str:
        """Or else why there is none."""
        content, fault = self._get("explanation", model, key)
        return str(fault) if content is None else _EXPLANATIONS.decode(zlib.decompress(content))

    def scores(self, model: int, key: bytes) -> list[list[float] | str]:
        """For each input of a batch, its scores or why there are none."""
        return [*msgspec.json.decode(zlib.decompress(self._get("scores", model, key)[0] or b""))]

    def keep_rows(self, rows: Iterable[DecidedRow]) -> None:
        """Those of the latest run, with the first model's decisions."""
        self.put("rows", 0, [(b"", Result(packed([*rows])))])

    def rows(self) -> list[DecidedRow]:
        content = self._get("rows", 0, b"").content if self.done("rows", 0) else None
        return (
            msgspec.json.decode(zlib.decompress(content), type=list[DecidedRow]) if content else []
        )

    def _get(self, kind: Kind, model: int, key: bytes) -> Result:
        query = "SELECT content, fault FROM results WHERE kind = ? AND model = ? AND key = ?"
        return Result(*self._connection.execute(query, [kind, self.slots[model], key]).fetchone())


def is_store(path: Path) -> bool:
    """Whether a file is an audit's store, even a damaged one; or is empty, as a new one is."""
    if not path.is_file():
        return False
    header = read_bytes(path, _APPLICATION_AT + 4)
    if not header or header[_APPLICATION_AT:] == _APPLICATION.to_bytes(4):
        return True
    if not path.with_name(f"{path.name}-wal").exists():
        return False
    # A job that was killed early has its header in the log alone.
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as connection:
        return bool(connection.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION)
    return False


@contextmanager
def opened(folder: Path) -> Iterator[Store]:
    """What goes wrong with the store inside the block becomes an error for the user."""
    name = quote(str(folder / NAME), 200)
    try:
        with closing(sqlite3.connect(folder / NAME)) as connection:
            _prepare(connection, name)
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise FileError(
            f"Cannot write to {name} ({error}). The disk may be full. What was finished is kept: "
            "make room, and run the same command again."
        ) from None
    except (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError) as error:
        raise FileError(f"{name} is damaged ({error}). {_RESTART}") from None


def changed(what: str) -> FileError:
    """The error for a folder whose results must not be mixed with new ones."""
    return FileError(f"The folder holds an audit that was made with {what}. {_RESTART}")


def _prepare(connection: sqlite3.Connection, name: str) -> None:
    application, version, tables = (
        connection.execute(query).fetchone()[0]
        for query in (
            "PRAGMA application_id",
            "PRAGMA user_version",
            "SELECT count(*) FROM sqlite_master",
        )
    )
    if tables and application != _APPLICATION:
        raise FileError(f"{name} is not the store of an audit. Choose another folder.")
    if version > VERSION:
        raise FileError(
            f"{name} was made by a newer whyso, in format version {version}; this one reads up to "
            f"version {VERSION}. Upgrade whyso to open it."
        )
    # A commit then outlives its process without waiting for the disk, and others can read along.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    if not tables:
        connection.executescript(_SCHEMA)
