"""Listening on a port."""

import errno
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import uvicorn
from starlette.responses import Response
from starlette.types import ASGIApp

from whyso.core.errors import SettingError, quote
from whyso.web.guard import Guard, is_loopback

_CONNECTIONS = 1_000
_TRIED_PORTS = 20


@dataclass(frozen=True)
class Listener:
    """Made before any model is loaded, so that a port in use is told at once."""

    socket: socket.socket
    host: str
    names: Sequence[str]

    @classmethod
    def of(cls, host: str, port: int | None, usual: int, names: Sequence[str]) -> "Listener":
        """With no port, the usual one, or the next that is free."""
        if port is not None and not 0 <= port < 2**16:
            raise SettingError(f"A port is a number from 0 to 65535, not {port}.")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        for each in range(usual, usual + _TRIED_PORTS) if port is None else [port]:
            try:
                own = socket.create_server((host, each), family=family, backlog=_CONNECTIONS)
                # A short reply would else wait 40 ms for the last one's receipt.
                own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return cls(own, host.lower(), [name.lower() for name in names])
            except (OSError, TypeError, UnicodeError) as error:
                if getattr(error, "errno", None) != errno.EADDRINUSE:
                    raise SettingError(
                        f"Cannot listen on {quote(host)}, port {each}: {error}. Change them."
                    ) from None
        raise SettingError(
            f"Port {port or usual} is in use by another program. Stop it, or change --port."
        )

    @property
    def wide(self) -> bool:
        return not is_loopback(self.host)

    def address(self, token: str) -> str:
        host, port = self.host, self.socket.getsockname()[1]
        if host in ("0.0.0.0", "::", ""):
            host = next(iter(self.names), "::1" if host == "::" else "127.0.0.1")
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/{token}/"

    def serve(self, app: ASGIApp, token: str, refuse: Callable[[int, str], Response]) -> None:
        """Until Ctrl-C. No request is logged."""
        names = {*self.names, *[self.host] * self.wide} - {""}
        config = uvicorn.Config(
            Guard(app, token, refuse, self.wide, names),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="error",
            access_log=False,
            server_header=False,
            limit_concurrency=_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([self.socket])
