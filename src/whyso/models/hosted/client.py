"""Sending requests to a server: a few at a time, and through the cache."""

import json
import random
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

import msgspec

from whyso.core.model import LABEL_REPEATS, ModelInfo, Runtime
from whyso.models.hosted.cache import ReplyCache
from whyso.models.hosted.endpoint import Endpoint, display_url
from whyso.models.hosted.transport import ServerError, TransientError, Transport
from whyso.models.language.replies import UnusableReply

JITTER = 0.02  # A server's batches change its scores a little from call to call.
SPOT_CHECKS = 3  # The cached replies of a batch that are asked for again.

RequestBody: TypeAlias = dict[str, Any]
T = TypeVar("T")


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
    """The requests of one run.

    Cached replies are used only where fresh ones, to some requests of their batch, agree.
    """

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
        is_single = sum(map(_count_inputs, bodies.values())) == 1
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


def _count_inputs(body: RequestBody) -> int:
    """Count the inputs of a request: a list on /predict, and one prompt on any other route."""
    return len(body["inputs"]) if "inputs" in body else 1
