"""Sending a hosted model's requests: a few at a time, and through the cache of replies."""

import hashlib
import json
import os
import random
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import msgspec

from whyso.core.files import check_writable, expand
from whyso.core.model import LABEL_REPEATS, Model, ModelInfo, ModelOutput, Runtime
from whyso.core.store import StoreFormat, open_store
from whyso.core.types import Input
from whyso.models.hosted.endpoint import Endpoint, display_url
from whyso.models.hosted.transport import ServerError, TransientError, Transport
from whyso.models.language.replies import UnusableReply
from whyso.models.options import ModelOptions

_FORMAT = StoreFormat(
    noun="a cache of replies",
    application_id=0x57485943,
    version=1,
    schema="CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, content BLOB NOT NULL)",
    if_damaged="Name another file.",
)
JITTER = 0.02  # A server's batches change its scores a little from call to call.
SPOT_CHECKS = 3  # The cached replies of a batch that are asked for again.
RequestBody: TypeAlias = dict[str, Any]
T = TypeVar("T")


class ReplyCache:
    """The replies of one model at one address, by a digest of the request: a stored format.

    Other models may share its file. It holds no connection, so threads and processes can too.
    """

    def __init__(self, path: str | os.PathLike[str], url: str, model: str | None) -> None:
        self._path = Path(os.path.realpath(expand(path)))
        self._url = url.encode()
        self._salt_key = hashlib.sha256(f"salt {url} {model}".encode()).digest()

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


class ReplyParser(Protocol[T]):
    """The way to parse one kind of reply, and to compare a cached one with a fresh one."""

    def parse(self, body: RequestBody, data: bytes) -> T:
        """Parse a reply. Raise `UnusableReply` where it must be neither scored nor cached."""

    def agrees(self, cached: T, fresh: T) -> bool:
        """Tell whether two replies are the same, apart from the server's jitter."""

    def spot_check(self, body: RequestBody, cached: T) -> tuple[RequestBody, T]:
        """Return the request that checks a cached reply, and what it should give."""
        return body, cached


class Client:
    """The connection to one endpoint, with its cache. All runs share it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.transport = Transport(endpoint)
        self.cache = None
        if endpoint.cache is not None:
            self.cache = ReplyCache(endpoint.cache, endpoint.url, endpoint.model)
            self.cache.create()
        url = display_url(endpoint)
        self.info = ModelInfo(
            f"{endpoint.model} at {url}" if endpoint.model else url,
            takes="text",
            mask_token="_",
            runtime=Runtime(jitter=JITTER, remote=url),
        )

    def post(
        self, body: RequestBody, parse: Callable[[bytes], T], stop: threading.Event | None = None
    ) -> T:
        """Send one request, past the cache, and parse its reply. `stop` ends the retries."""
        return self.transport.fetch(self.endpoint.url, self.encode(body), parse, stop)

    def encode(self, body: RequestBody) -> bytes:
        """Return a request as it is sent: in JSON, with the model's name."""
        model = {"model": self.endpoint.model} if self.endpoint.model else {}
        return json.dumps(model | body).encode()


class ClientSession:
    """The requests of one run. Cached replies count only if fresh ones in their batch agree."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._last_requests: list[bytes] = []
        self._repeat = 0  # How often in a row they have been sent again.
        self._relies_on_cache = False  # Whether a reply was used that was not asked for again.

    def post_all(self, bodies: Sequence[RequestBody], parser: ReplyParser[T]) -> list[T]:
        """Return the parsed replies, in order. After a failure, no further request is begun."""
        cache = self._client.cache
        requests = [*map(self._client.encode, bodies)]
        self._repeat = self._repeat + 1 if requests == self._last_requests else 0
        self._last_requests = requests
        positions = {request: at for at, request in enumerate(requests)}
        distinct = {at: bodies[at] for at in positions.values()}
        replies = self._cached_replies(cache, distinct, parser) if cache else {}
        keys = cache.keys(requests, self._repeat) if cache else []

        def fetch(at: int, stop: threading.Event) -> T:
            body = bodies[at]
            data, reply = self._client.post(body, lambda raw: (raw, parser.parse(body, raw)), stop)
            if cache:
                cache.put(keys[at], data)
            return reply

        replies |= self._map(fetch, [at for at in distinct if at not in replies])
        return [replies[positions[request]] for request in requests]

    def _cached_replies(
        self, cache: ReplyCache, bodies: dict[int, RequestBody], parser: ReplyParser[T]
    ) -> dict[int, T]:
        """Return the cached replies by position, or none if the server no longer gives them."""
        stored = cache.get(cache.keys(self._last_requests, self._repeat))
        replies: dict[int, T] = {}
        for at, body in bodies.items():
            if data := stored[at]:
                with suppress(UnusableReply, TransientError, msgspec.DecodeError, UnicodeError):
                    replies[at] = parser.parse(body, data)
        # A request holds a list of inputs on /predict, and one prompt on any other route.
        is_single = sum(len(x["inputs"]) if "inputs" in x else 1 for x in bodies.values()) == 1
        # A run begins with its input alone. Its repeats rest on the check of the first.
        if is_single and 0 < self._repeat <= LABEL_REPEATS:
            return replies

        def still_agrees(at: int, stop: threading.Event) -> bool:
            body, cached = parser.spot_check(bodies[at], replies[at])
            return parser.agrees(cached, self._client.post(body, partial(parser.parse, body), stop))

        sample = random.sample([*replies], min(len(replies), SPOT_CHECKS))
        if all(self._map(still_agrees, sample).values()):
            self._relies_on_cache |= bool(replies) and not is_single
            return replies
        cache.invalidate()
        if self._relies_on_cache:
            self._relies_on_cache = False
            raise ServerError(
                f"{display_url(self._client.endpoint)} no longer gives its cached replies, and "
                "this run has used some. They will not be used again, so run it once more. If the "
                "model answers at random, leave out `cache`."
            )
        return {}

    def _map(
        self, function: Callable[[int, threading.Event], T], positions: Iterable[int]
    ) -> dict[int, T]:
        """Call a function for each position, a few at a time, and raise the first failure."""
        stop = threading.Event()
        failures: list[Exception] = []
        results: dict[int, T] = {}

        def attempt(at: int) -> None:
            try:
                if not stop.is_set():
                    results[at] = function(at, stop)
            except Exception as error:
                if isinstance(error, UnusableReply):
                    error.position = at
                failures.append(error)
                stop.set()

        pool = ThreadPoolExecutor(self._client.endpoint.concurrency)
        try:
            list(pool.map(attempt, positions))
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a server.
        if failures:
            raise failures[0]
        return results


class HostedModel(ABC):
    """A model on a server. It may remember facts about the server, but nothing of a run."""

    info: ModelInfo

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        self.source = Client(endpoint)
        self._options = options

    @abstractmethod
    def new_session(self) -> Model:
        """Return the model that sends the requests of one run."""

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score inputs as a run of their own."""
        return self.new_session().score(inputs)

    def uncached(self) -> Self:
        """Return the same model without its cache of replies."""
        return type(self)(replace(self.source.endpoint, cache=None), self._options)
