"""The file in which a server's replies are kept."""

import hashlib
import json
import os
import secrets
from collections.abc import Sequence
from pathlib import Path

from whyso.core.files import check_writable, expand
from whyso.core.store import StoreFormat, open_store
from whyso.models.hosted.credentials import is_credential
from whyso.models.hosted.endpoint import Endpoint, extra_body_digest

_FORMAT = StoreFormat(
    noun="a cache of replies",
    application_id=0x57485943,
    version=1,
    schema="CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, content BLOB NOT NULL)",
    if_damaged="Name another file.",
)


class ReplyCache:
    """The replies of one model at one address, by a digest of the request: a stored format.

    Other models may share its file. It holds no connection, so threads and processes can too.
    """

    def __init__(self, path: str | os.PathLike[str], endpoint: Endpoint) -> None:
        self._path = Path(os.path.realpath(expand(path)))
        # A header may choose the model. A credential does not, and is renewed often.
        headers = sorted(x for x in (endpoint.headers or {}).items() if not is_credential(x[0]))
        address = endpoint.url + (json.dumps(headers) if headers else "")
        self._url = address.encode()
        model = f"{endpoint.model}{extra_body_digest(endpoint) or ''}"
        self._salt_key = hashlib.sha256(f"salt {address} {model}".encode()).digest()

    def create(self) -> None:
        """Create the file if it is missing, and raise a `FileError` if it cannot be used."""
        check_writable(self._path)
        with open_store(self._path, _FORMAT, create=True):
            pass

    def keys(self, requests: Sequence[bytes], repeat: int) -> list[bytes]:
        """Return the key of each request. A repeat tests for randomness, so it has its own."""
        salt = self.get([self._salt_key])[0] or b""
        return [
            hashlib.sha256(b"%b %d %b%b" % (self._url, repeat, request, salt)).digest()
            for request in requests
        ]

    def invalidate(self) -> None:
        """Change all keys of this model. Rows do not name their model, so none can be deleted."""
        self.put(self._salt_key, secrets.token_bytes(16))

    def get(self, keys: Sequence[bytes]) -> list[bytes | None]:
        """Return the reply that is stored under each key, or None."""
        query = "SELECT content FROM replies WHERE key = ?"
        with open_store(self._path, _FORMAT, create=False) as connection:
            rows = [connection.execute(query, [key]).fetchone() for key in keys]
        return [bytes(row[0]) if row else None for row in rows]

    def put(self, key: bytes, content: bytes) -> None:
        """Store a reply, in place of any other under its key."""
        with open_store(self._path, _FORMAT, create=False) as connection, connection:
            connection.execute("REPLACE INTO replies VALUES (?, ?)", [key, content])
