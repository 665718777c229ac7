"""Where a hosted model is, and how to treat its server."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import Literal
from urllib.parse import urlsplit

from whyso.core.errors import SettingError, quote
from whyso.core.settings import check_count, check_positive

_ROUTES: dict[str, Literal["chat", "completions", "predict"]] = {
    "/chat/completions": "chat",
    "/completions": "completions",
    "/predict": "predict",
}


def is_address(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Endpoint:
    """A model behind a server. Pass it to `whyso.model` or `whyso.explain`.

    Args:
        url: Of the route: an OpenAI-compatible /chat/completions or /completions, or the /predict
            of Text Embeddings Inference.
        model: Its name on that server.
        key_env: The environment variable that holds the key. By default WHYSO_API_KEY, if it is
            set; for api.openai.com, OPENAI_API_KEY too.
        concurrency: The most requests at a time.
        timeout: The seconds that the server may stay silent.
        retries: After a time-out, a cut reply, or a status such as 429 or 500.
        cache: A file in which answers are kept. They are reused where a few fresh ones agree.
    """

    url: str
    model: str | None = None
    _: KW_ONLY
    key_env: str | None = None
    concurrency: int = 4
    timeout: float = 60
    retries: int = 5
    cache: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except (ValueError, TypeError, AttributeError):
            usable = False
        # No message quotes the address: it may hold a secret.
        if not usable:
            raise SettingError("An endpoint's address begins with http:// or https://, and a host.")
        if parts.username or parts.password:
            raise SettingError("Keep keys out of the address. Set WHYSO_API_KEY instead.")
        if not parts.path.rstrip("/").endswith(tuple(_ROUTES)):
            raise SettingError(
                "Give the address of the route itself, ending in /chat/completions, /completions "
                "or /predict."
            )
        if not isinstance(self.model, str | None):
            raise SettingError(f"An endpoint's model is its name, not {quote(self.model)}.")
        check_count("concurrency", self.concurrency, least=1)
        check_count("retries", self.retries, least=0)
        check_positive("timeout", self.timeout)

    def __repr__(self) -> str:
        return f"Endpoint({place_of(self)!r}, {self.model!r})"


def route_of(endpoint: Endpoint) -> Literal["chat", "completions", "predict"]:
    path = urlsplit(endpoint.url).path.rstrip("/")
    return next(route for ending, route in _ROUTES.items() if path.endswith(ending))


def place_of(endpoint: Endpoint) -> str:
    """The address as results and messages give it, without its query."""
    return urlsplit(endpoint.url)._replace(query="", fragment="").geturl()


def is_openai(endpoint: Endpoint) -> bool:
    return urlsplit(endpoint.url).hostname == "api.openai.com"
