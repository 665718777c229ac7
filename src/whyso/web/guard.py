"""The checks that every request must pass, and the security headers of every response.

Starlette's own middleware does not suffice. Its list of hosts cannot say "any IP address", and
its limit on a body answers in plain text, where the routes promise JSON.
"""

import hmac
import ipaddress
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ErrorResponse: TypeAlias = Callable[[int, str], Response]  # From a status and a message.

_MAX_BODY_BYTES = 256_000
_TOO_LARGE = f"A request may hold at most {_MAX_BODY_BYTES:,} bytes. Send a shorter text."
_HEADERS = {
    # The library's views carry their colours in style attributes, which can run nothing.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class RequestError(HTTPException):
    """An HTTP error whose `detail` is written for the user, unlike those of the router."""


def is_loopback(host: str) -> bool:
    """Return whether a host name or an IP address means this machine."""
    address = _ip_address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


@dataclass(frozen=True)
class RequestGuard:
    """ASGI middleware that checks each request's host, origin, token and size.

    Attributes:
        token: The secret first part of every path. A cookie would go to every port of a machine.
        is_public: Whether other machines may connect, by IP address.
        allowed_hosts: The host names to accept, besides this machine's.
    """

    app: ASGIApp
    token: str
    error_response: ErrorResponse
    is_public: bool = False
    allowed_hosts: Collection[str] = ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check(scope)
            unread = [await _receive_body(receive)]
        except RequestError as error:
            response = self.error_response(error.status_code, error.detail)
            response.headers["connection"] = "close"
            await response(scope, receive, send_with_headers)
            return

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.app({**scope, "root_path": f"/{self.token}"}, replay, send_with_headers)

    def _check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        name = _host_name(f"//{host}")
        # DNS rebinding needs a name, so a public server can accept any IP address.
        is_address = self.is_public and _ip_address(name) is not None
        if not (is_loopback(name) or name in self.allowed_hosts or is_address):
            raise RequestError(
                403, "This server does not answer to that name. Start it with --allow-host NAME."
            )
        if (
            origin is not None
            and origin.partition("://")[2] != host
            and _host_name(origin) not in self.allowed_hosts
        ):
            raise RequestError(403, "Requests from other sites are refused.")
        token = scope["path"].removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(token.encode(errors="replace"), self.token.encode()):
            raise RequestError(
                403, "This address is incomplete or out of date. Use the whole link."
            )
        length = headers.get("content-length", "0")
        if length.isdecimal() and int(length[:18]) > _MAX_BODY_BYTES:
            raise RequestError(413, _TOO_LARGE)


async def _receive_body(receive: Receive) -> Message:
    """Return a request's whole body as one message, whatever length its header claimed."""
    body = b""
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise RequestError(400, "The request was cut short.")
        body += message.get("body", b"")
        if len(body) > _MAX_BODY_BYTES:
            raise RequestError(413, _TOO_LARGE)
        if not message.get("more_body"):
            return {"type": "http.request", "body": body}


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
