"""The address of a hosted model, and the settings for its requests."""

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
    """Tell whether a model's source is an HTTP address."""
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Endpoint:
    """The address and the settings of a model on a server.

    Pass it as the model to `whyso.model`, `whyso.explain` or any function that takes one. Creating
    it, or a model from it, sends no request.

    Args:
        url: The address of the route itself: an OpenAI-compatible /chat/completions or
            /completions, or the /predict of Text Embeddings Inference.
        model: The model's name on that server.
        key_env: The environment variable that holds the key. By default WHYSO_API_KEY, if it is
            set; for api.openai.com, OPENAI_API_KEY too.
        concurrency: The most requests at a time.
        timeout: The seconds that the server may stay silent.
        retries: How often a request is sent again after a time-out, a reply that breaks off, or a
            status such as 429 or 500.
        cache: A file in which to keep replies. They are reused where a few fresh ones agree.

    Raises:
        SettingError: If the address is not that of such a route or holds a user name or a
            password, or if another argument is of the wrong type or out of range.

    Examples:
        >>> endpoint = whyso.Endpoint("http://localhost:8000/v1/chat/completions", "judge")
        >>> model = whyso.model(endpoint, template="Good or bad? {text}", labels=["bad", "good"])
        >>> model.info.name
        'judge at http://localhost:8000/v1/chat/completions'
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
            raise SettingError(
                "An endpoint's address must begin with http:// or https://, followed by a host."
            )
        if parts.username or parts.password:
            raise SettingError("Keep keys out of the address. Set WHYSO_API_KEY instead.")
        if not parts.path.rstrip("/").endswith(tuple(_ROUTES)):
            raise SettingError(
                "Give the address of the route itself, ending in /chat/completions, /completions "
                "or /predict."
            )
        if not isinstance(self.model, str | None):
            raise SettingError(f"An endpoint's model must be a name, not {quote(self.model)}.")
        check_count("concurrency", self.concurrency, least=1)
        check_count("retries", self.retries, least=0)
        check_positive("timeout", self.timeout)

    def __repr__(self) -> str:
        return f"Endpoint({display_url(self)!r}, {self.model!r})"


def route_of(endpoint: Endpoint) -> Literal["chat", "completions", "predict"]:
    """Return the kind of route that an endpoint's address ends in."""
    path = urlsplit(endpoint.url).path.rstrip("/")
    return next(route for ending, route in _ROUTES.items() if path.endswith(ending))


def display_url(endpoint: Endpoint) -> str:
    """Return the address for results and messages: without its query, which may be secret."""
    return urlsplit(endpoint.url)._replace(query="", fragment="").geturl()


def is_openai(endpoint: Endpoint) -> bool:
    """Tell whether an endpoint is on OpenAI's own server."""
    return urlsplit(endpoint.url).hostname == "api.openai.com"
