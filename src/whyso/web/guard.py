"""What every request must pass, and the headers of every response."""

import hmac
import ipaddress
from collections.abc import Callable, Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 256_000
# The library's views carry their colours in style attributes, which can run nothing.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": POLICY,
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Refusal(Exception):
    """With its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


@dataclass(frozen=True)
class Guard:
    """The token is the path's first part: a cookie would go to every port of this machine."""

    app: ASGIApp
    token: str
    refuse: Callable[[int, str], Response]
    wide: bool = False
    names: Collection[str] = ()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check(scope)
            waiting = [await _whole(receive)]
        except Refusal as refusal:
            response = self.refuse(refusal.status, str(refusal))
            response.headers["connection"] = "close"
            await response(scope, receive, sending)
            return

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        await self.app({**scope, "root_path": f"/{self.token}"}, replay, sending)

    def _check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        name = _name(f"//{host}")
        # Only a name can be pointed at this machine by a stranger's page.
        if not (is_loopback(name) or name in self.names or (self.wide and _address(name))):
            raise Refusal(
                403, "This server does not answer to that name. Start it with --allow-host NAME."
            )
        if (
            origin is not None
            and origin.partition("://")[2] != host
            and _name(origin) not in self.names
        ):
            raise Refusal(403, "Requests from other sites are refused.")
        first = scope["path"].removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(first.encode(errors="replace"), self.token.encode()):
            raise Refusal(
                403,
                "This address is incomplete or out of date. Use the whole link.",
            )
        length = headers.get("content-length", "0")
        if length.isdecimal() and int(length[:18]) > MOST_BYTES:
            raise _too_large()


async def _whole(receive: Receive) -> Message:
    body = b""
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise Refusal(400, "The request was cut short.")
        if len(body := body + message.get("body", b"")) > MOST_BYTES:
            raise _too_large()
        if not message.get("more_body"):
            return {"type": "http.request", "body": body}


def _too_large() -> Refusal:
    return Refusal(413, f"A request may hold at most {MOST_BYTES:,} bytes. Send a shorter text.")


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
