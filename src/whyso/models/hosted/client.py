"""Asking a server: a few requests at a time, and through the cache."""

import json
import random
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeAlias, TypeVar

import msgspec

from whyso.core.model import LABEL_REPEATS, ModelInfo, Runtime
from whyso.models.hosted.cache import Cache
from whyso.models.hosted.endpoint import Endpoint, place_of
from whyso.models.hosted.transport import PassingFault, ServerError, Transport, Value
from whyso.models.language.replies import NoAnswer

JITTER = 0.02  # A server's batches change its scores a little from call to call.
SPOT_CHECKS = 3  # The cached replies of a batch that are asked for again.

Body: TypeAlias = dict[str, Any]
_Result = TypeVar("_Result")


class Reader(Generic[Value]):
    """How one kind of reply is read, and compared with a cached one."""

    def read(self, body: Body, data: bytes) -> Value:
        """Raises `NoAnswer` for a reply that must be neither scored nor cached."""
        raise NotImplementedError

    def agrees(self, cached: Value, fresh: Value) -> bool:
        return cached == fresh

    def sample(self, body: Body, cached: Value) -> tuple[Body, Value]:
        """The request that checks a cached reply, and what it should give."""
        return body, cached

    def count_inputs(self, body: Body) -> int:
        return 1


class Client:
    """Cached replies are used only where fresh ones, to some requests of their batch, agree."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.transport = endpoint, Transport(endpoint)
        path = endpoint.cache
        self._cache = None if path is None else Cache(path, endpoint.url, endpoint.model)
        self._last: tuple[list[bytes], int] = [], 0
        self._relied_on_cache = False
        name = f"{endpoint.model} at {place_of(endpoint)}" if endpoint.model else place_of(endpoint)
        self.info = ModelInfo(
            name,
            takes="text",
            mask_token="_",
            runtime=Runtime(jitter=JITTER, remote=place_of(endpoint)),
        )

    def post(self, bodies: Sequence[Body], reader: Reader[Value]) -> list[Value]:
        """The replies, in order. After a failure, no further request is begun."""
        contents = [*map(self._encoded, bodies)]
        repeat = self._last[1] + 1 if contents == self._last[0] else 0
        self._last = contents, repeat
        places = {content: at for at, content in enumerate(contents)}
        wanted = {at: bodies[at] for at in places.values()}
        found = self._cached(wanted, contents, repeat, reader) if self._cache else {}
        keys = self._cache.keys(contents, repeat) if self._cache else []

        def ask(at: int, stop: threading.Event) -> Value:
            data, value = self._fetch(bodies[at], reader, stop)
            if self._cache:
                self._cache.put(keys[at], data)
            return value

        found |= self._each([at for at in wanted if at not in found], ask)
        return [found[places[content]] for content in contents]

    def post_uncached(self, body: Body, read: Callable[[bytes], Value]) -> Value:
        return self.transport.fetch(self.endpoint.url, self._encoded(body), read)

    def _cached(
        self, bodies: Mapping[int, Body], contents: list[bytes], repeat: int, reader: Reader[Value]
    ) -> dict[int, Value]:
        """The cached answers, or none if the server no longer gives them."""
        assert self._cache
        keys, found = self._cache.keys(contents, repeat), dict[int, Value]()
        for at, body in bodies.items():
            if data := self._cache.get(keys[at]):
                with suppress(NoAnswer, PassingFault, msgspec.DecodeError, UnicodeError):
                    found[at] = reader.read(body, data)
        is_single = sum(map(reader.count_inputs, bodies.values())) == 1
        if is_single:
            # A run begins with its input alone, which it then repeats.
            if 0 < repeat <= LABEL_REPEATS:  # These rest on the check of the first.
                return found
            self._relied_on_cache = False

        def check(at: int, stop: threading.Event) -> bool:
            body, expected = reader.sample(bodies[at], found[at])
            return reader.agrees(expected, self._fetch(body, reader, stop)[1])

        checked = random.sample([*found], min(len(found), SPOT_CHECKS))
        if all(self._each(checked, check).values()):
            self._relied_on_cache |= bool(found) and not is_single
            return found
        self._cache.invalidate()
        if self._relied_on_cache:
            self._relied_on_cache = False
            raise ServerError(
                f"{self.info.runtime.remote} no longer gives its cached replies, and this run has used "
                "some. They will not be used again, so run it once more. If the model answers at "
                "random, leave out `cache`."
            )
        return {}

    def _fetch(
        self, body: Body, reader: Reader[Value], stop: threading.Event
    ) -> tuple[bytes, Value]:
        content = self._encoded(body)
        return self.transport.fetch(
            self.endpoint.url, content, lambda data: (data, reader.read(body, data)), stop
        )

    def _each(
        self, positions: Iterable[int], work: Callable[[int, threading.Event], _Result]
    ) -> dict[int, _Result]:
        """Do the work for each position, a few at a time, and raise the first failure."""
        stop, failures, results = threading.Event(), list[Exception](), dict[int, _Result]()

        def attempt(at: int) -> None:
            try:
                if not stop.is_set():
                    results[at] = work(at, stop)
            except Exception as error:
                if isinstance(error, NoAnswer):
                    error.position = at
                failures.append(error)
                stop.set()

        pool = ThreadPoolExecutor(self.endpoint.concurrency)
        try:
            [*pool.map(attempt, positions)]
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)
        if failures:
            raise failures[0]
        return results

    def _encoded(self, body: Body) -> bytes:
        named = {"model": self.endpoint.model} if self.endpoint.model else {}
        return json.dumps(named | body).encode()
