"""The address of a hosted model, and the settings for its requests."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias
from urllib.parse import urlsplit

from whyso.core.errors import SettingError, quote
from whyso.core.settings import check_count, check_positive

Route: TypeAlias = Literal[
    "chat",
    "completions",
    "ollama-chat",
    "ollama-generate",
    "hf-inference",
    "predict",
    "classify",
    "moderations",
    "score",
    "rerank",
    "similarity",
]
# How the host and path end, for each route. The first that fits counts.
_ROUTES: dict[Route, str] = {
    "chat": "/chat/completions",
    "completions": "/completions",
    "hf-inference": r"/hf-inference/models/[^/]+(/[^/]+)?(/pipeline/[\w-]+-classification)?"
    r"|^[^/]+\.endpoints\.huggingface\.cloud",
    "ollama-chat": "/api/chat",
    "ollama-generate": "/api/generate",
    "predict": "/predict",
    "classify": "/classify",
    "moderations": "/moderations",
    "score": "/score",
    "rerank": "/rerank(ing)?",
    "similarity": "/(sentence-)?similarity",
}
# The fields that `extra_body` may not set, each with what to do instead.
_OWN_FIELDS = {
    "model": "Give the name as the endpoint's `model` (--served-model).",
    "max_tokens|max_completion_tokens|num_predict": "Give the model `max_tokens` (--max-tokens).",
    "messages|prompt|inputs?|query|documents|texts|text_[12]": "It holds the input. Leave it out.",
    "stream|echo|raw_scores|top_n": "The replies are read by it. Leave it out.",
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def is_address(source: object) -> bool:
    """Tell whether a model's source is an HTTP address."""
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


@dataclass(frozen=True)
class Endpoint:
    """The address and the settings of a model on a server.

    Pass it as the model to `whyso.model`, `whyso.explain` or any function that takes one. Creating
    it, or a model from it, sends no request.

    Args:
        url: The address of the route itself: /chat/completions, /completions or /moderations;
            Ollama's /api/chat or /api/generate; /predict, /classify, /score, /rerank or
            /similarity; or that of a model on Hugging Face Inference.
        model: The model's name on that server.
        key_env: The environment variable that holds the key. By default WHYSO_API_KEY, if it is
            set; and else a service's usual variable, such as OPENAI_API_KEY, on its own hosts.
        headers: More headers for each request. Their values are treated as secrets.
        extra_body: More fields for each request, such as {"reasoning_effort": "low"}. They take
            the place of whyso's own, and None leaves a field out.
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
    headers: Mapping[str, str] | None = field(default=None, hash=False)
    extra_body: Mapping[str, Any] | None = field(default=None, hash=False)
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
        route_of(self)
        if not isinstance(self.model, str | None):
            raise SettingError(f"An endpoint's model must be a name, not {quote(self.model)}.")
        check_count("concurrency", self.concurrency, least=1)
        check_count("retries", self.retries, least=0)
        check_positive("timeout", self.timeout)
        if self.headers is not None:
            object.__setattr__(self, "headers", _checked_headers(self.headers))
        if self.extra_body is not None:
            object.__setattr__(self, "extra_body", _checked_body(self.extra_body))

    def __repr__(self) -> str:
        return f"Endpoint({display_url(self)!r}, {self.model!r})"


def route_of(endpoint: Endpoint) -> Route:
    """Return the kind of route that an endpoint's address ends in, or raise a `SettingError`."""
    parts = urlsplit(endpoint.url)
    address = f"{parts.hostname}{parts.path.rstrip('/')}"
    for route, ending in _ROUTES.items():
        if re.search(f"(?:{ending})$", address):
            return route
    raise SettingError(
        "Give the address of the route itself, ending in /chat/completions, /completions, "
        "/api/chat, /api/generate, /predict, /classify, /moderations, /score, /rerank, "
        "/similarity or /hf-inference/models/NAME."
    )


def display_url(endpoint: Endpoint) -> str:
    """Return the address for results and messages: without its query, which may be secret."""
    return urlsplit(endpoint.url)._replace(query="", fragment="").geturl()


def extra_body_digest(endpoint: Endpoint) -> str | None:
    """Return a digest of the extra fields, which may be stored where they may not."""
    fields = json.dumps(endpoint.extra_body, sort_keys=True).encode()
    return hashlib.sha256(fields).hexdigest()[:12] if endpoint.extra_body else None


def _checked_headers(given: object) -> dict[str, str]:
    """Return a copy of the headers. No message quotes them, since a slip may put a key anywhere."""
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) and _HEADER_NAME.fullmatch(name) and isinstance(value, str)
        for name, value in given.items()
    ):
        raise SettingError(
            'headers must map names to texts, as in {"X-Team": "search"}. A name has no space or '
            "colon."
        )
    headers = {name.lower(): value.strip() for name, value in given.items()}
    if not all(value and value.isascii() and value.isprintable() for value in headers.values()):
        raise SettingError(
            "A header's value is empty, or holds a character that is not printable ASCII. Set it "
            "again."
        )
    if len(headers) < len(given) or {"content-length", "transfer-encoding"} & {*headers}:
        raise SettingError("Give each header once, and no Content-Length or Transfer-Encoding.")
    return headers


def _checked_body(given: object) -> dict[str, Any]:
    """Return a copy of the extra fields, as they are in JSON."""
    try:
        fields = json.loads(json.dumps({**given}, allow_nan=False))  # type: ignore[dict-item]
    except (TypeError, ValueError):
        raise SettingError(
            'extra_body must map names to values that JSON can hold, as in {"seed": 1}.'
        ) from None
    options = fields.get("options")  # Ollama's settings are one level down.
    for name in [*fields, *(options if isinstance(options, dict) else ())]:
        for names, advice in _OWN_FIELDS.items():
            if re.fullmatch(names, name):
                raise SettingError(f"whyso sets the field {quote(name)} itself. {advice}")
    return dict(fields)
