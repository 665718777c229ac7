"""Which key goes to which server, and keeping keys and headers out of what whyso shows."""

import json
import os
import re
from urllib.parse import parse_qsl, urlsplit

from whyso.core.errors import SettingError
from whyso.models.hosted.endpoint import Endpoint

_OPENAI_HOSTS = r"([\w-]+\.)?api\.openai\.com"
_AZURE_HOSTS = (
    r"[\w-]+\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)"
    r"|api\.cognitive\.microsoft\.com)"
)
# Each service's usual variable, with the hosts to which it is sent unasked.
_SERVICE_KEYS = {
    "OPENAI_API_KEY": _OPENAI_HOSTS,
    "AZURE_OPENAI_API_KEY": _AZURE_HOSTS,
    "HF_TOKEN": r"(router|api-inference)\.huggingface\.co|[\w.-]+\.endpoints\.huggingface\.cloud",
    "OLLAMA_API_KEY": r"ollama\.com",
}
_ACCESS_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")  # A JWT, as Microsoft Entra issues.
_CREDENTIAL_NAME = re.compile("auth|key|token|secret|password|cookie|signature")
_MIN_SECRET_LENGTH = 4
_MAX_PLACEHOLDER_LENGTH = 5
_MIN_LENGTH_IN_REPLY = 16  # A shorter secret may be a word, which a model is free to write.
_MAX_ERROR_BYTES = 20_000


def is_openai(endpoint: Endpoint) -> bool:
    """Tell whether an endpoint is on one of OpenAI's own hosts, the regional ones included."""
    return _is_on(endpoint, _OPENAI_HOSTS)


def is_credential(header: str) -> bool:
    """Tell whether a header's name, in lower case, is that of a key or the like."""
    return _CREDENTIAL_NAME.search(header) is not None


def request_headers(endpoint: Endpoint) -> dict[str, str]:
    """Return the headers of a request, with the key that is now in the environment."""
    own = endpoint.headers or {}
    headers = {"content-type": "application/json"}
    if key := _key(endpoint):
        # Azure takes a key as api-key, and an access token as a bearer's.
        is_key = not _ACCESS_TOKEN.fullmatch(key)
        is_azure = _is_on(endpoint, _AZURE_HOSTS)
        if is_key and (is_azure or "/openai/deployments/" in urlsplit(endpoint.url).path):
            headers["api-key"] = key
        if not (is_key and is_azure):  # A gateway with Azure's paths may want either.
            headers["authorization"] = f"Bearer {key}"
    return {**headers, **own}


def redact_reply(endpoint: Endpoint, data: bytes) -> bytes:
    """Return a reply without the credentials that it repeats."""
    values = [value for name, value in (endpoint.headers or {}).items() if is_credential(name)]
    for secret in " ".join([_key(endpoint), *values]).split():
        if len(secret) >= _MIN_LENGTH_IN_REPLY:
            data = data.replace(secret.encode(), b"[secret]")
    return data


def redact_error(endpoint: Endpoint, data: bytes) -> str:
    """Return the start of a reply as a text, without the key, the headers or the query."""
    query = urlsplit(endpoint.url).query
    values = [*(endpoint.headers or {}).values()]
    values += [part for value in values for part in re.split(r"[ ;,]+", value)]
    values += [value for _, value in parse_qsl(query)]
    secrets = {_key(endpoint), query, *(x for x in values if len(x) >= _MIN_SECRET_LENGTH)}
    secrets |= {json.dumps(secret)[1:-1] for secret in secrets}
    text = data[:_MAX_ERROR_BYTES].decode(errors="replace").replace("\\/", "/")
    patterns = [*map(_pattern_of, sorted(filter(None, secrets), key=len, reverse=True))]
    return re.sub("|".join(patterns), "[secret]", text) if patterns else text


def _pattern_of(secret: str) -> str:
    """Match a secret anywhere, but a placeholder such as "x" or "token" only as a whole word."""
    is_placeholder = secret.isalpha() and len(secret) <= _MAX_PLACEHOLDER_LENGTH
    return rf"\b{secret}\b" if is_placeholder else re.escape(secret)


def _is_on(endpoint: Endpoint, hosts: str) -> bool:
    return re.fullmatch(hosts, urlsplit(endpoint.url).hostname or "", re.ASCII) is not None


def _key(endpoint: Endpoint) -> str:
    """Return the key for an endpoint, or "". A service's own is never sent unasked in the clear."""
    named = endpoint.key_env
    variables = [named or "WHYSO_API_KEY"]
    if not named and urlsplit(endpoint.url).scheme == "https":
        variables += [name for name, hosts in _SERVICE_KEYS.items() if _is_on(endpoint, hosts)]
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
