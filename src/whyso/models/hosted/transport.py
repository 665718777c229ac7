"""Sending one request to a server, with retries.

A client library's retries decide by the status alone. Here the body decides too: an error may come
with status 200, and a spent quota with 429.
"""

import logging
import os
import re
import ssl
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from functools import cache, cached_property
from typing import Any, TypeVar
from urllib.request import getproxies

import httpx2
import msgspec

from whyso.core.errors import ModelError, SettingError, quote
from whyso.models.hosted.credentials import redact_error, redact_reply, request_headers
from whyso.models.hosted.endpoint import Endpoint, display_url

_RETRIED_STATUSES = (408, 409, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529)
_PROXY_ADVICE = (
    "Check the proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY, or add the host to NO_PROXY."
)
_MAX_WAIT_SECONDS = 120
_MAX_BACKOFF_SECONDS = 30
# The status that an error's own code or type stands for, whichever status it came with.
_STATUS_OF_CODE = {
    r"insufficient_(quota|funds|credits|balance)|billing|budget_exceeded|exceeded_current": 402,
    r"invalid_api_key|authentication": 401,
    r"context_(length|size)|content_(filter|policy)": 400,
}
_STATUS_OF_MESSAGE = {
    r"credit balance|insufficient (credits|balance)": 402,
    "request too large|too large to process": 413,
}

T = TypeVar("T")

# These log a request's query, a reply's headers and a proxy's password, so ours go unlogged.
_is_sending = ContextVar("is_sending", default=False)
for _name in ("httpx2", "httpcore2.http11", "httpcore2.proxy", "httpcore2.socks"):
    logging.getLogger(_name).addFilter(lambda _: not _is_sending.get())


class ServerError(ModelError):
    """A server's failure to give a usable reply.

    `status` is None where it gave none. `reply` is what it sent, without secrets.
    """

    def __init__(self, message: str, status: int | None = None, reply: str = "") -> None:
        super().__init__(message)
        self.status, self.reply = status, reply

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

    Redirects are not followed, so the key and the headers reach only the server that was named.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._url = endpoint, display_url(endpoint)
        request_headers(endpoint)  # So that a missing key is reported before any request.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_http"}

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
                mismatch = redact_error(self._endpoint, str(error).encode())
                raise ServerError(
                    f"{self._url} sent a reply that this route does not give ({mismatch}): "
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
        method, headers = "GET" if content is None else "POST", request_headers(self._endpoint)
        sending = _is_sending.set(True)
        try:
            response = self._http.request(method, url, content=content, headers=headers)
        except (httpx2.InvalidURL, UnicodeError):
            raise SettingError("The endpoint's address is not a valid URL. Correct it.") from None
        except httpx2.ProxyError as error:
            status = re.match(r"\d{3}\b", str(error))
            refusal = f" with status {status[0]}" if status else ""
            fault = f"cannot be reached: the proxy refused{refusal}"
            if status and int(status[0]) in _RETRIED_STATUSES:
                raise TransientError(fault, _PROXY_ADVICE) from None
            raise ServerError(f"{self._url} {fault}. {_PROXY_ADVICE}") from None
        except httpx2.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ServerError(
                    f"The certificate of {self._url} is not trusted. Check the address, or name "
                    "your authority's certificates in SSL_CERT_FILE."
                ) from None
            raise TransientError(
                f"gave no whole reply ({type(error).__name__})",
                f"Check that it is running, or raise `timeout` (--request-timeout).{_proxy_hint()}",
            ) from None
        finally:
            _is_sending.reset(sending)
        self._check_response(response)
        return redact_reply(self._endpoint, response.content)

    def _check_response(self, response: httpx2.Response) -> None:
        """Raise unless the reply is whole JSON that reports no error."""
        try:
            body = msgspec.json.decode(response.content)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            body = None
        if response.status_code == 200 and body is None:
            raise TransientError(
                f"sent a reply that is cut, or is not JSON: {self._quote_reply(response.content)}",
                "Check the server, and that the address is its route.",
            )
        status = _effective_status(response.status_code, body)
        if status == 200:
            return
        reply = redact_error(self._endpoint, response.content)
        fault = f"answered with status {response.status_code}: {quote(reply, 300)}"
        advice = _advice(status) + (_proxy_hint() if body is None else "")
        if status in _RETRIED_STATUSES and response.headers.get("x-should-retry") != "false":
            raise TransientError(fault, advice, status, _retry_after(response))
        raise ServerError(f"{self._url} {fault}. {advice}", status, reply)

    def _quote_reply(self, data: bytes) -> str:
        return quote(redact_error(self._endpoint, data), 300)

    @cached_property
    def _http(self) -> httpx2.Client:
        verify = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
        limits = httpx2.Limits(max_keepalive_connections=self._endpoint.concurrency)
        try:
            client = httpx2.Client(timeout=self._endpoint.timeout, limits=limits, verify=verify)
        except (ValueError, httpx2.InvalidURL):
            raise SettingError(
                "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not a proxy's address. Give it as "
                "http://HOST:PORT or socks5://HOST:PORT."
            ) from None
        weakref.finalize(self, client.close)
        return client


@cache
def _tls_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Return the context for these values of SSL_CERT_FILE and SSL_CERT_DIR. It is slow to load."""
    try:
        return httpx2.create_ssl_context()
    except OSError:
        raise SettingError(
            f"SSL_CERT_FILE or SSL_CERT_DIR names {quote(file or folder, 200)}, which holds no "
            "certificates. Correct it, or unset it."
        ) from None


def _proxy_hint() -> str:
    """Return more advice for a failure that may be a proxy's, where one is set."""
    return f" {_PROXY_ADVICE}" if getproxies().keys() & {"http", "https", "all"} else ""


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


def _retry_after(response: httpx2.Response) -> float:
    """Return the seconds of the pause that a reply asks for, as a number or a date, or else 0."""
    with suppress(KeyError, ValueError):
        return max(0, float(response.headers["retry-after-ms"]) / 1_000)
    with suppress(KeyError, ValueError):
        return max(0, float(response.headers["retry-after"]))
    with suppress(KeyError, ValueError):
        until = parsedate_to_datetime(response.headers["retry-after"])
        return max(0, until.timestamp() - time.time())
    return 0


def _advice(status: int) -> str:
    if 300 <= status < 400:
        return "Redirects are not followed: give the final address."
    if status in (401, 403):
        return "Put a valid key in the environment: WHYSO_API_KEY, or what key_env names."
    if status == 407:
        return "The proxy wants a login. Give its address as http://USER:PASSWORD@HOST:PORT."
    if status == 402:
        return "The account's quota or credit is used up. Add to it, or use another key."
    if status == 429:
        return "Lower `concurrency`, or try later."
    if status in (404, 405):
        return "Check the address and the model's name."
    if status in (400, 413, 422):
        return "It refuses this request. Check the model's name, and the input and its length."
    return "Check the server, or try later."
