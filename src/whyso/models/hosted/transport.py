"""Sending one request to a server, with retries, and without revealing the key.

urllib3's `Retry` decides by the status alone. Here the body decides too: an error may come with
status 200, and a spent quota with 429.
"""

import os
import re
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader

from whyso.core.errors import ModelError, SettingError, quote
from whyso.models.hosted.endpoint import Endpoint, display_url, is_openai

_RETRIED_STATUSES = (408, 409, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529)
_MAX_WAIT_SECONDS = 120
_MAX_BACKOFF_SECONDS = 30
_MIN_REDACTED_KEY_LENGTH = 16
# The status that an error's own code or type stands for, whichever status it came with.
_STATUS_OF_CODE = {
    r"insufficient_(quota|funds|credits|balance)|billing|budget_exceeded|exceeded_current": 402,
    r"invalid_api_key|authentication": 401,
    r"context_(length|size)|content_(filter|policy)": 400,
}
_STATUS_OF_MESSAGE = {
    r"credit balance|insufficient (credits|balance)": 402,
    "request too large": 413,
}

T = TypeVar("T")


class ServerError(ModelError):
    """A server's failure to give a usable reply. `status` is None where it gave none."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_rejection(self) -> bool:
        """Whether the request itself was at fault, rather than the server or the key."""
        return self.status in (400, 413, 422, 501)


class TransientError(Exception):
    """A failure that a retry may not meet. `wait` is the pause that the server asks for."""

    def __init__(
        self, fault: str, advice: str = "Try later.", status: int | None = None, wait: float = 0
    ) -> None:
        super().__init__(fault)
        self.advice, self.status, self.wait = advice, status, wait


class Transport:
    """The HTTP connections to one endpoint.

    Redirects are not followed, so the key reaches only the server that was named.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._url = endpoint, display_url(endpoint)
        self._key()  # So that a missing key is reported before any request.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_pool"}

    def fetch(
        self,
        url: str,
        content: bytes | None,
        parse: Callable[[bytes], T],
        stop: threading.Event | None = None,
    ) -> T:
        """POST the content, or GET for None, and parse the reply. `stop` ends the retries."""
        stop = stop or threading.Event()
        attempts = 0
        while True:
            attempts += 1
            try:
                data = self._send(url, content)
                return parse(data)
            except msgspec.ValidationError as error:
                raise ServerError(
                    f"{self._url} sent a reply that this route does not give ({error}): "
                    f"{self._quote_reply(data)}. Check the address."
                ) from None
            except TransientError as fault:
                advice = fault.advice
                wait = fault.wait or _backoff(attempts)
                if wait > _MAX_WAIT_SECONDS:
                    advice = f"It asks for a pause of {wait:,.0f} seconds. Try again then."
                elif attempts <= self._endpoint.retries and not stop.wait(wait):
                    continue
                raise ServerError(
                    f"{self._url} {fault}. It was tried {attempts} time(s). {advice}",
                    fault.status,
                ) from None

    def _send(self, url: str, content: bytes | None) -> bytes:
        key = self._key()
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        method = "GET" if content is None else "POST"
        try:
            response = self._pool.request(
                method, url, body=content, headers=headers, retries=False, redirect=False
            )
        except HTTPError as error:
            if any(isinstance(each, ssl.SSLCertVerificationError) for each in error.args):
                raise ServerError(
                    f"The certificate of {self._url} is not trusted. Check the address, or name "
                    "your authority's certificates in SSL_CERT_FILE."
                ) from None
            raise TransientError(
                f"gave no whole reply ({type(error).__name__})",
                "Check that it is running, or raise `timeout`.",
            ) from None
        self._check_response(response)
        if len(key) < _MIN_REDACTED_KEY_LENGTH:  # It may be a word, which a model is free to write.
            return response.data
        return response.data.replace(key.encode(), b"[secret]")

    def _check_response(self, response: urllib3.BaseHTTPResponse) -> None:
        """Raise unless the reply is whole JSON that reports no error."""
        try:
            body = msgspec.json.decode(response.data)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            body = None
        if response.status == 200 and body is None:
            raise TransientError(
                f"sent a reply that is cut, or is not JSON: {self._quote_reply(response.data)}",
                "Check the server, and that the address is its route.",
            )
        status = _effective_status(response.status, body)
        if status == 200:
            return
        fault = f"answered with status {response.status}: {self._quote_reply(response.data)}"
        if status in _RETRIED_STATUSES and response.headers.get("x-should-retry") != "false":
            raise TransientError(fault, _advice(status), status, _retry_after(response))
        raise ServerError(f"{self._url} {fault}. {_advice(status)}", status)

    def _quote_reply(self, data: bytes) -> str:
        """Quote a reply without secrets: a server may repeat what it was sent."""
        text, query = data[:20_000].decode(errors="replace"), urlsplit(self._endpoint.url).query
        text = text.replace("\\/", "/")
        secrets = {self._key(), query, *(value for _, value in parse_qsl(query) if len(value) > 3)}
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, "[secret]")
        return quote(text, 300)

    @cached_property
    def _pool(self) -> urllib3.PoolManager:
        endpoint = self._endpoint
        return urllib3.PoolManager(maxsize=endpoint.concurrency, timeout=endpoint.timeout)

    def _key(self) -> str:
        named = self._endpoint.key_env
        variables = [named or "WHYSO_API_KEY"]
        if not named and is_openai(self._endpoint):
            variables.append("OPENAI_API_KEY")
        key = next(filter(None, map(os.environ.get, variables)), "").strip()
        if named and not key:
            raise SettingError(
                "The environment variable that key_env names is not set. Set it to the key."
            )
        if not (key.isascii() and key.isprintable()):
            raise SettingError(
                "The key in the environment holds a character that is not printable ASCII. Set it "
                "again."
            )
        return key


def _effective_status(sent: int, body: object) -> int:
    """Return the status that fits the error in a reply's body, or else the one sent."""
    if not isinstance(body, dict):
        return sent
    error = body.get("error") or (body if body.get("object") == "error" else None)
    if not error:
        return sent
    error = error if isinstance(error, dict) else {"message": error}
    code = f"{error.get('code')} {error.get('type')} {body.get('error_type')}"
    for text, statuses in ((code, _STATUS_OF_CODE), (error.get("message"), _STATUS_OF_MESSAGE)):
        for pattern, status in statuses.items():
            if re.search(pattern, str(text), re.IGNORECASE):
                return status
    if sent != 200:
        return sent
    if own := re.match(r"[45]\d\d\b", code):
        return int(own[0])
    return 400 if re.search("invalid_request|validation", code, re.IGNORECASE) else 500


def _backoff(attempts: int) -> float:
    """Return the seconds to wait after so many attempts. The first retry is made at once."""
    return 0 if attempts == 1 else min(1 << min(attempts - 2, 8), _MAX_BACKOFF_SECONDS)


def _retry_after(response: urllib3.BaseHTTPResponse) -> float:
    with suppress(KeyError, ValueError):
        return max(0, float(response.headers["retry-after-ms"]) / 1_000)
    with suppress(InvalidHeader):
        return urllib3.Retry().get_retry_after(response) or 0
    return 0


def _advice(status: int) -> str:
    if 300 <= status < 400:
        return "Redirects are not followed: give the final address."
    if status in (401, 403):
        return "Put a valid key in the environment: WHYSO_API_KEY, or what key_env names."
    if status == 402:
        return "The account's quota or credit is used up. Add to it, or use another key."
    if status == 429:
        return "Lower `concurrency`, or try later."
    if status in (404, 405):
        return "Check the address and the model's name."
    if status in (400, 413, 422):
        return "It refuses this request. Check the model's name, and the input and its length."
    return "Check the server, or try later."
