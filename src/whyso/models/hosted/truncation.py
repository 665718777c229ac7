"""Finding out whether a server cuts prompts without an error, as Ollama does."""

import json
import re
import threading
from typing import Any

from whyso.models.hosted.client import Body, Client
from whyso.models.hosted.completion import Completion, prompt_tokens_in
from whyso.models.hosted.transport import ServerError
from whyso.models.language.replies import NoAnswer

_PADDING = " and so on"
_SHORT_MESSAGE = {"role": "user", "content": "a"}
_ADVICE = "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the input."


def check_echo(prompt: str, echo: Completion) -> None:
    """Raise `NoAnswer` where an echo lacks some of the prompt's ASCII letters and digits.

    Servers differ in how they spell tokens with other characters.
    """
    sent, read = prompt.encode(), b"".join(token.text for token in echo.tokens)
    if len(re.sub(rb"\W", b"", read)) < len(re.sub(rb"\W", b"", sent)):
        raise NoAnswer(f"The server read only a part of the prompt, as its echo shows. {_ADVICE}")


class TruncationCheck:
    """A server that reads all of a prompt counts more tokens once words are added to it.

    One request settles that for all prompts that are no longer, in bytes and in tokens.
    """

    def __init__(self, client: Client) -> None:
        self._client, self._lock = client, threading.Lock()
        self.reset()

    def __reduce__(self) -> tuple[Any, ...]:
        return TruncationCheck, (self._client,)

    def reset(self) -> None:
        self._size = self._tokens = 0

    def check(self, body: Body, tokens: int | None) -> None:
        """Raise `NoAnswer` unless all of the prompt was read. `tokens` is the server's count."""
        if tokens is None or tokens <= 1:  # It does not count.
            return
        size = len(json.dumps(body.get("messages") or body["prompt"], ensure_ascii=False))
        with self._lock:
            if size <= self._size and tokens <= self._tokens:
                return
            grows = (padded := self._count(_padded(body))) is None or padded > tokens
            if not (grows or self._is_placeholder(body, tokens)):
                raise NoAnswer(
                    f"The server read only a part of the prompt: it counts {tokens:,} tokens, and "
                    f"no more when words are added. {_ADVICE}"
                )
            self._size, self._tokens = max(size, self._size), max(tokens, self._tokens)

    def _is_placeholder(self, body: Body, tokens: int) -> bool:
        """Whether the server reports this count for any prompt, and it may be all of this one."""
        texts = [each["content"] for each in body.get("messages", ())] or [body["prompt"]]
        short = {"prompt": "a"} if "prompt" in body else {"messages": [_SHORT_MESSAGE]}
        return sum(len(text.split()) for text in texts) <= tokens == self._count(body | short)

    def _count(self, body: Body) -> int | None:
        limits: Body = {name: min(x, 1) for name, x in body.items() if name.startswith("max_")}
        try:
            return self._client.post_uncached(body | limits, prompt_tokens_in)
        except ServerError as error:
            if error.is_refusal:  # So it refuses what does not fit.
                return None
            raise


def _padded(body: Body) -> Body:
    if "prompt" in body:
        return body | {"prompt": body["prompt"] + _PADDING}
    # A server drops a chat's oldest messages first, but keeps the system's.
    messages = [*body["messages"]]
    at = next((at for at, each in enumerate(messages) if each["role"] != "system"), 0)
    messages[at] = messages[at] | {"content": messages[at]["content"] + _PADDING}
    return body | {"messages": messages}
