"""Asking a server: a few requests at a time, with retries, and with the key kept to itself."""

import hashlib
import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, MaxRetryError

from whyso.core.errors import ModelError, SettingError, brief
from whyso.core.model import ModelInfo
from whyso.models.hosted.cache import Cache
from whyso.models.hosted.endpoint import Endpoint, is_openai, place_of

_AGAIN = (408, 409, 429, 500, 502, 503, 504)
_LONGEST_WAIT = 120
_LONG_KEY = 16
_JITTER = 0.02  # A server's batches change its scores a little from call to call.

_Reply = TypeVar("_Reply")


class ServerError(ModelError):
    """The server gave no usable reply. `status` is None where it gave none at all."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_refusal(self) -> bool:
        """Whether the request itself was at fault, rather than the server or the key."""
        return self.status in (400, 413, 422, 501)


class _Retry(urllib3.Retry):
    def get_retry_after(self, response: Any) -> float | None:
        with suppress(KeyError, ValueError):
            return min(max(0, float(response.headers["retry-after-ms"]) / 1_000), _LONGEST_WAIT)
        with suppress(InvalidHeader):
            return min(super().get_retry_after(response) or 0, _LONGEST_WAIT) or None
        return None


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._key()
        self._cache = None if endpoint.cache is None else Cache(endpoint.cache)
        self._last: tuple[list[bytes], int] = [], 0
        name = f"{endpoint.model} at {place_of(endpoint)}" if endpoint.model else place_of(endpoint)
        self.info = ModelInfo(
            name, takes="text", mask_token="_", jitter=_JITTER, remote=place_of(endpoint)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pool"}

    def post(self, bodies: Sequence[dict[str, Any]], kind: type[_Reply]) -> list[_Reply]:
        """In order. After a failure, no further request is begun."""
        named = {"model": self.endpoint.model} if self.endpoint.model else {}
        contents = [json.dumps(named | body).encode() for body in bodies]
        # The same again at once is a test for randomness, so it is cached as a request of its own.
        again = self._last[1] + 1 if contents == self._last[0] else 0
        self._last, failures = (contents, again), list[BaseException]()

        def ask(content: bytes) -> _Reply:
            try:
                if failures:
                    raise failures[0]
                return self._reply(content, again, kind)
            except BaseException as error:
                failures.append(error)
                raise

        pool = ThreadPoolExecutor(self.endpoint.concurrency)
        try:
            replies = {content: pool.submit(ask, content) for content in dict.fromkeys(contents)}
            return [replies[content].result() for content in contents]
        finally:
            pool.shutdown(wait=bool(failures), cancel_futures=True)

    def _reply(self, content: bytes, again: int, kind: type[_Reply]) -> _Reply:
        key = hashlib.sha256(b"%b %d %b" % (self.endpoint.url.encode(), again, content)).digest()
        kept = self._cache.get(key) if self._cache else None
        data = kept or self._fetch(content)
        try:
            reply = msgspec.json.decode(data, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ServerError(
                f"{place_of(self.endpoint)} sent a reply that this route does not give ({error}): "
                f"{self._said(data)}. Check the address."
            ) from None
        if self._cache and not kept:
            self._cache.put(key, data)
        return reply

    def _fetch(self, content: bytes) -> bytes:
        """Redirects are not followed, so the key reaches only the address that was named."""
        endpoint, key = self.endpoint, self._key()
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )
        retry = _Retry(
            endpoint.retries,
            allowed_methods=None,
            status_forcelist=_AGAIN,
            backoff_factor=0.5,
            backoff_max=30,
            raise_on_status=False,
        )
        try:
            response = self._pool.request(
                "POST", endpoint.url, body=content, headers=headers, retries=retry, redirect=False
            )
        except HTTPError as error:
            reason = error.reason if isinstance(error, MaxRetryError) else error
            raise ServerError(
                f"{place_of(endpoint)} gave no whole reply in {endpoint.retries + 1} attempt(s) "
                f"({type(reason).__name__}). Check that it is running, or raise `timeout`."
            ) from None
        data = response.data
        if response.status != 200:
            raise ServerError(
                f"{place_of(endpoint)} answered with status {response.status}: {self._said(data)}. "
                f"{self._advice(response.status)}",
                response.status,
            )
        # A short key may be an ordinary word, which a model is free to write.
        return data.replace(key.encode(), b"[secret]") if len(key) >= _LONG_KEY else data

    def _said(self, data: bytes) -> str:
        """A server may quote what it was sent."""
        text, query = data[:20_000].decode(errors="replace"), urlsplit(self.endpoint.url).query
        text = text.replace("\\/", "/")
        secrets = {self._key(), query, *(value for _, value in parse_qsl(query) if len(value) > 3)}
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, "[secret]")
        return brief(text, 300)

    @cached_property
    def _pool(self) -> urllib3.PoolManager:
        return urllib3.PoolManager(maxsize=self.endpoint.concurrency, timeout=self.endpoint.timeout)

    def _key(self) -> str:
        named = self.endpoint.key_env
        usual = ["WHYSO_API_KEY", *["OPENAI_API_KEY"] * is_openai(self.endpoint)]
        key = next(filter(None, map(os.environ.get, [named] if named else usual)), "").strip()
        if named and not key:
            raise SettingError(
                "The environment variable that key_env names is not set. Set it to the key."
            )
        if not (key.isascii() and key.isprintable()):
            raise SettingError(
                "The key in the environment holds a character that no key has. Set it again."
            )
        return key

    def _advice(self, status: int) -> str:
        if status in (401, 403):
            return "Put a valid key in the environment: WHYSO_API_KEY, or what key_env names."
        if status in _AGAIN:
            return (
                f"It was tried {self.endpoint.retries + 1} time(s). Lower `concurrency`, or try "
                "later."
            )
        if 300 <= status < 400:
            return "Redirects are not followed: give the final address."
        return "Check the address, the model's name and the length of the input."
