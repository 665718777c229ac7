"""The requests that a language model's server takes, adjusted to what it has refused."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

from whyso.core.chat import Message
from whyso.core.errors import InputError
from whyso.models.hosted.chat_requests import ollama_fields, openai_fields
from whyso.models.hosted.client import RequestBody
from whyso.models.hosted.completion import OllamaReply, OpenAIReply
from whyso.models.hosted.credentials import is_openai
from whyso.models.hosted.endpoint import Endpoint, route_of
from whyso.models.hosted.transport import ServerError
from whyso.models.language.base import Prompt

MAX_TOP_TOKENS = 20  # The most of the likeliest tokens that servers list. Some stop at five.
_FEWER_TOP_TOKENS = {MAX_TOP_TOKENS: 5, 5: 0}
_UNSUPPORTED = re.compile(r"unsupported|not (supported|allowed|permitted)|unrecogni|instead")
T = TypeVar("T")


class Dialect(ABC):
    """How one model is asked. It holds facts about the server, so all runs share it.

    Attributes:
        is_chat: Whether the model answers a prompt, instead of continuing it.
        takes_messages: Whether a prompt may be chat messages.
        can_echo: Whether the route may be able to score a given text.
        schema: The type of a reply.
        reasoning_room: The limit of tokens that the model's reasoning has called for, or 0.
    """

    is_chat: bool
    takes_messages: bool
    can_echo = False
    schema: Any
    reasoning_room = 0
    _top_tokens = MAX_TOP_TOKENS

    @abstractmethod
    def body(self, prompt: Prompt, max_tokens: int, top: int) -> RequestBody:
        """Return the request for a greedy reply, with up to `top` likeliest tokens at each step."""

    def negotiate(self, send: Callable[[], T]) -> T:
        """Call `send`, and again after each refusal of a field that can be changed or left out."""
        before = vars(self).copy()
        while True:
            try:
                return send()
            except ServerError as error:
                is_refusal = error.is_rejection or error.status == 403
                if not (is_refusal and self._adjust(error.reply.lower())):
                    # The fault lay elsewhere: an error may merely repeat the request's fields.
                    self.__dict__ = before
                    raise

    def _adjust(self, refusal: str) -> bool:
        """Change one field that a refusal names. Return whether there was one."""
        if "logprob" in refusal and self._top_tokens:
            self._top_tokens = _FEWER_TOP_TOKENS[self._top_tokens]
            return True
        return False


class OpenAIDialect(Dialect):
    """/chat/completions and /completions."""

    schema = OpenAIReply

    def __init__(self, endpoint: Endpoint) -> None:
        self.is_chat = self.takes_messages = route_of(endpoint) == "chat"
        self.can_echo = not self.is_chat
        # OpenAI's newer chat models refuse the name that all other servers know.
        is_newer = self.is_chat and is_openai(endpoint)
        self._limit_name = "max_completion_tokens" if is_newer else "max_tokens"
        self._sampling: RequestBody = {"temperature": 0}

    def body(self, prompt: Prompt, max_tokens: int, top: int) -> RequestBody:
        # The order of the fields is part of the cache's keys.
        body = openai_fields(_messages(prompt)) if self.is_chat else {"prompt": as_text(prompt)}
        body |= {self._limit_name: max_tokens} | self._sampling
        if top := min(top, self._top_tokens):
            body |= {"logprobs": True, "top_logprobs": top} if self.is_chat else {"logprobs": top}
        return body

    def _adjust(self, refusal: str) -> bool:
        is_unsupported = "max_tokens" in refusal and _UNSUPPORTED.search(refusal)
        is_renamed = is_unsupported or re.search(r"use\W+max_completion_tokens", refusal)
        if self.is_chat and self._limit_name == "max_tokens" and is_renamed:
            self._limit_name = "max_completion_tokens"
            return True
        if self._sampling and "temperature" in refusal:
            self._sampling = {}
            return True
        return super()._adjust(refusal)


class OllamaDialect(Dialect):
    """Ollama's /api/chat and /api/generate. Both apply the chat template, unless `raw` is set."""

    schema = OllamaReply

    def __init__(self, endpoint: Endpoint) -> None:
        self.takes_messages = route_of(endpoint) == "ollama-chat"
        self.is_chat = self.takes_messages or not (endpoint.extra_body or {}).get("raw")

    def body(self, prompt: Prompt, max_tokens: int, top: int) -> RequestBody:
        body: RequestBody = (
            ollama_fields(_messages(prompt)) if self.takes_messages else {"prompt": as_text(prompt)}
        )
        options = body.pop("options", {})
        # By default it streams, and drops tokens without an error when its context is full.
        body |= {"stream": False, "truncate": False, "shift": False}
        body |= {"options": options | {"num_predict": max_tokens, "temperature": 0}}
        if top := min(top, self._top_tokens):
            body |= {"logprobs": True, "top_logprobs": top}
        return body


def dialect_of(endpoint: Endpoint) -> Dialect:
    """Return a new dialect for the route of a language model."""
    is_ollama = route_of(endpoint) in ("ollama-chat", "ollama-generate")
    return OllamaDialect(endpoint) if is_ollama else OpenAIDialect(endpoint)


def as_text(prompt: Prompt) -> str:
    """Return a prompt for a route that takes one text, where an empty one becomes a line break."""
    if not isinstance(prompt, str):
        raise InputError(
            "Chat messages need the route /chat/completions or /api/chat. Give that, or one text."
        )
    return prompt or "\n"


def _messages(prompt: Prompt) -> list[Message]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
