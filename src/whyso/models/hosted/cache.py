"""A server's replies, kept on disk by a digest of the request. This is a stored format."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from whyso.core.errors import FileError, brief
from whyso.core.files import check_writable, expand

VERSION = 1
_APPLICATION = 0x57485943
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, content BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Cache:
    """It holds no connection, so threads and processes can share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = expand(path).absolute()
        self._name = brief(os.fspath(path), 200)
        check_writable(self._path)
        with self._opened() as connection:
            application, version, pages = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "page_count")
            )
            if not pages:
                connection.executescript(_SCHEMA)
            elif application != _APPLICATION:
                raise FileError(f"{self._name} is not a cache of replies. Name another file.")
            elif version > VERSION:
                raise FileError(f"{self._name} was made by a newer whyso. Upgrade to use it.")

    def get(self, key: bytes) -> bytes | None:
        with self._opened() as connection:
            row = connection.execute("SELECT content FROM replies WHERE key = ?", [key]).fetchone()
        return bytes(row[0]) if row else None

    def put(self, key: bytes, content: bytes) -> None:
        with self._opened() as connection:
            connection.execute("REPLACE INTO replies VALUES (?, ?)", [key, content])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as connection, connection:
                yield connection
        except sqlite3.Error as error:
            raise FileError(
                f"Cannot use the cache {self._name} ({error}). Make room, or name another file."
            ) from None
