"""A server's replies, kept on disk by a digest of the request. This is a stored format."""

import hashlib
import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from whyso.core.errors import FileError, quote
from whyso.core.files import check_writable, expand
from whyso.core.protection import make_private_file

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
    """The replies of one model at one address, in a file that others may share.

    It holds no connection, so threads and processes can share it.
    """

    def __init__(self, path: str | os.PathLike[str], url: str, model: str | None) -> None:
        self._path = Path(os.path.realpath(expand(path)))
        self._name, self._url = quote(os.fspath(path), 200), url.encode()
        self._salt_key = hashlib.sha256(f"salt {url} {model}".encode()).digest()
        check_writable(self._path)
        try:
            is_new = not self._path.exists() or self._check_existing()
            make_private_file(self._path)
        except OSError as error:
            raise FileError(
                f"Cannot make the cache {self._name} private ({error.strerror}). Name another file."
            ) from None
        if is_new:
            with self._opened() as connection:
                connection.executescript(_SCHEMA)

    def keys(self, requests: Sequence[bytes], repeat: int) -> list[bytes]:
        """A request that is repeated at once tests for randomness, so it has a key of its own."""
        salt = self.get(self._salt_key) or b""
        return [
            hashlib.sha256(b"%b %d %b%b" % (self._url, repeat, request, salt)).digest()
            for request in requests
        ]

    def invalidate(self) -> None:
        """Change all keys of this model. Rows do not name their model, so none can be deleted."""
        self.put(self._salt_key, secrets.token_bytes(16))

    def get(self, key: bytes) -> bytes | None:
        with self._opened() as connection:
            row = connection.execute("SELECT content FROM replies WHERE key = ?", [key]).fetchone()
        return bytes(row[0]) if row else None

    def put(self, key: bytes, content: bytes) -> None:
        with self._opened() as connection:
            connection.execute("REPLACE INTO replies VALUES (?, ?)", [key, content])

    def _check_existing(self) -> bool:
        """Refuse a file that is neither a cache nor empty, and tell whether it is empty."""
        if not self._path.is_file():
            raise FileError(f"{self._name} is not a regular file. Name another.")
        if not self._path.stat().st_size:
            return True
        with self._opened() as connection:
            application, version = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
        if application != _APPLICATION:
            raise FileError(f"{self._name} is not a cache of replies. Name another file.")
        if version > VERSION:
            raise FileError(f"{self._name} was made by a newer whyso. Upgrade to use it.")
        return False

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        address = f"{self._path.as_uri()}?mode=rw"  # SQLite would create it open to others.
        try:
            with closing(sqlite3.connect(address, timeout=60, uri=True)) as connection, connection:
                yield connection
        except sqlite3.Error as error:
            raise FileError(
                f"Cannot use the cache {self._name} ({error}). Make room, or name another file."
            ) from None
