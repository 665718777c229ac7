"""Detecting a server that reads only a part of a prompt."""

import copy
import json
import threading
from collections.abc import Iterator
from typing import Any

from whyso.core.chat import RESULT_ROLES, Message, calls_in, functions_of, text_of
from whyso.models.hosted.client import Client, RequestBody
from whyso.models.hosted.completion import TokenCount
from whyso.models.hosted.transport import ServerError
from whyso.models.language.replies import UnusableReply

CONTEXT_ADVICE = "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the input."
_PADDING = " and so on"
_KEPT_ROLES = ("system", "developer")
_SHORT_MESSAGE = {"role": "user", "content": "a"}


class TruncationCheck:
    """Detects a server that cuts prompts without an error, as Ollama does.

    It must count more tokens once words are added. One request settles that for all prompts that
    are no longer, in characters and in tokens.
    """

    def __init__(self, client: Client) -> None:
        self._client, self._lock = client, threading.Lock()
        self._verified_size = self._verified_tokens = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return TruncationCheck, (self._client,)

    def check(self, body: RequestBody, tokens: int | None) -> None:
        """Raise `UnusableReply` unless the whole prompt, counted as `tokens`, was read."""
        if tokens is None or tokens <= 1:  # It does not count.
            return
        size = len(json.dumps(body.get("messages") or body["prompt"], ensure_ascii=False))
        with self._lock:
            if size <= self._verified_size and tokens <= self._verified_tokens:
                return
            padded = self._count_tokens(_with_padding(body))
            grows = padded is None or padded > tokens
            if not (grows or self._is_constant_count(body, tokens)):
                raise UnusableReply(
                    f"The server read only a part of the prompt: it counts {tokens:,} tokens, and "
                    f"no more when words are added. {CONTEXT_ADVICE}"
                )
            self._verified_size = max(size, self._verified_size)
            self._verified_tokens = max(tokens, self._verified_tokens)

    def uncounted_parts(self, body: RequestBody) -> list[str]:
        """Return which of "tools", "calls" and "results" add no tokens when made longer."""
        longer = dict(_with_longer_parts(body))
        if not longer or (tokens := self._count_tokens(body) or 0) <= 1:
            return []
        kinds = [kind for kind, each in longer.items() if self._count_tokens(each) == tokens]
        return kinds if kinds and self._count_tokens(_with_padding(body)) != tokens else []

    def _is_constant_count(self, body: RequestBody, tokens: int) -> bool:
        """Tell whether the server gives this count for any prompt, and it may cover this one."""
        texts = [*map(text_of, body.get("messages", ()))] or [body["prompt"]]
        short = {"prompt": "a"} if "prompt" in body else {"messages": [_SHORT_MESSAGE]}
        words = sum(len(text.split()) for text in texts)
        return words <= tokens and self._count_tokens(body | short) == tokens

    def _count_tokens(self, body: RequestBody) -> int | None:
        try:
            return self._client.ask(_with_one_token(body), TokenCount).prompt_tokens
        except ServerError as error:
            if error.is_rejection:  # So it refuses what does not fit.
                return None
            raise


def _with_one_token(body: RequestBody) -> RequestBody:
    if "options" in body:
        return body | {"options": body["options"] | {"num_predict": 1}}
    return body | {name: min(x, 1) for name, x in body.items() if name.startswith("max_")}


def _with_padding(body: RequestBody) -> RequestBody:
    if "prompt" in body:
        return body | {"prompt": body["prompt"] + _PADDING}
    # A server drops a chat's oldest messages first, but keeps the system's.
    messages = [*body["messages"]]
    at = next((at for at, each in enumerate(messages) if each["role"] not in _KEPT_ROLES), 0)
    messages[at] = _padded(messages[at])
    return body | {"messages": messages}


def _padded(message: Message) -> Message:
    content: Any = message.get("content") or ""
    padding: Any = _PADDING if isinstance(content, str) else [{"type": "text", "text": _PADDING}]
    return message | {"content": content + padding}


def _with_longer_parts(body: RequestBody) -> Iterator[tuple[str, RequestBody]]:
    """Yield the request with longer tools, with longer calls and with longer results."""
    longer = copy.deepcopy(body)
    for function in functions_of(longer):
        function["description"] = f"{function.get('description') or ''}{_PADDING}"
    if longer != body:
        yield "tools", longer
    longer = copy.deepcopy(body)
    for call in (call for each in longer.get("messages", ()) for call in calls_in(each)):
        call["function"]["name"] += _PADDING.replace(" ", "_")
    if longer != body:
        yield "calls", longer
    messages = [_padded(x) if x["role"] in RESULT_ROLES else x for x in body.get("messages", ())]
    if messages != body.get("messages", []):
        yield "results", body | {"messages": messages}
