"""A language model behind an OpenAI-compatible chat or completions route."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from whyso.core.errors import InputError, ModelError
from whyso.core.types import Floats
from whyso.models.hosted.client import Client, ServerError
from whyso.models.hosted.endpoint import is_openai, route_of
from whyso.models.language.base import Continuation, Prompt, Scorer, cut_short

_PLACEHOLDER = -9_999  # It stands for a value that the server does not know.


class _Top(Struct):
    token: str
    logprob: float | None = None
    top_logprobs: "list[_Top] | None" = None


class _LogProbs(Struct):
    """In the form of either route. Some servers give the chat's form on both."""

    content: list[_Top] | None = None
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[dict[str, float | None] | None] | None = None


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    text: str | None = None
    message: _Message | None = None
    logprobs: _LogProbs | None = None
    finish_reason: str | None = None

    @property
    def written(self) -> str:
        return (self.message.content if self.message else self.text) or ""


class _Reply(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]


class Opening(NamedTuple):
    """How a reply begins, and the likeliest first tokens with their log-probabilities, if known."""

    text: str
    tops: list[tuple[str, float]]


class Hosted:
    """Only a completions route that echoes its prompt can score a given text."""

    def __init__(self, client: Client) -> None:
        self._client, self.source, self.info = client, client, client.info
        self._chats = route_of(client.endpoint) == "chat"

    def token_spans(self, text: str) -> None:
        """A server does not tell."""

    def continues(self, prompt: Prompt) -> bool:
        return not self._chats

    def write(self, prompts: Sequence[Prompt], most: int) -> list[Continuation]:
        return [
            Continuation(
                each.written, (), (), (cut_short(most),) * (each.finish_reason == "length")
            )
            for each in self._ask(prompts, most)
        ]

    def openings(self, prompts: Sequence[Prompt], most: int) -> list[Opening]:
        count = 5 if is_openai(self._client.endpoint) and not self._chats else 20
        wanted = {"logprobs": True, "top_logprobs": count} if self._chats else {"logprobs": count}
        return [
            Opening(each.written, _tops(each.logprobs))
            for each in self._ask(prompts, most, **wanted)
        ]

    def forced(self, prompt: Prompt, text: str) -> Continuation | None:
        if self._chats:
            return None
        try:
            (found,) = self._echoes([prompt], text)
        except ServerError as error:
            if error.is_refusal and "context" not in str(error).lower():  # Else it is too long.
                return None
            raise
        return None if found is None else Continuation(text, (*found[0].astype(int).tolist(),))

    def scorer(self, usual: Prompt, continuations: Sequence[Continuation]) -> Scorer:
        return lambda prompts: [self._scored(prompts, each) for each in continuations]

    def _scored(self, prompts: Sequence[Prompt], output: Continuation) -> Floats:
        """The server cuts the text anew each time, so tokens are matched by where they end."""
        table = np.zeros((len(prompts), len(output.ends)))
        for row, found in zip(table, self._echoes(prompts, output.text), strict=True):
            if found is None:
                raise ModelError(
                    "The server did not score the whole output after one of the edits. Hold the "
                    "prompt's first and last word fixed, or use its chat route."
                )
            np.add.at(row, np.searchsorted(output.ends, found[0]), found[1])
        return table

    def _echoes(self, prompts: Sequence[Prompt], text: str) -> list[Floats | None]:
        whole = [f"{prompt or chr(10)}{text}" for prompt in map(self._as_text, prompts)]
        return [_tail(each.logprobs, text) for each in self._ask(whole, 0, echo=True, logprobs=1)]

    def _ask(self, prompts: Sequence[Prompt], most: int, **more: Any) -> list[_Choice]:
        # OpenAI's newer chat models refuse the name that all other servers know.
        newer = self._chats and is_openai(self._client.endpoint)
        common = {
            "max_completion_tokens" if newer else "max_tokens": most,
            "temperature": 0,
            **more,
        }
        replies = self._client.post([self._body(prompt) | common for prompt in prompts], _Reply)
        return [reply.choices[0] for reply in replies]

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        if not self._chats:
            return {"prompt": self._as_text(prompt) or "\n"}
        return {
            "messages": [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        }

    def _as_text(self, prompt: Prompt) -> str:
        if not isinstance(prompt, str):
            raise InputError(
                "Chat messages need the route /chat/completions. Give that, or one text."
            )
        return prompt


def _tops(given: _LogProbs | None) -> list[tuple[str, float]]:
    pairs: list[tuple[str, float | None]] = []
    if given and given.content:
        pairs = [(each.token, each.logprob) for each in given.content[0].top_logprobs or ()]
    elif given and given.top_logprobs:
        pairs = [*(given.top_logprobs[0] or {}).items()]
    return [(token, value) for token, value in pairs if value is not None and value > _PLACEHOLDER]


def _tail(given: _LogProbs | None, text: str) -> Floats | None:
    """Where each token of the text ends, and its log-probability. None unless they spell it.

    Counted from the end, since a server's own offsets can drift along the prompt.
    """
    tokens, values = (given.tokens, given.token_logprobs) if given else (None, None)
    if not (tokens and values and len(tokens) == len(values) and "".join(tokens).endswith(text)):
        return None
    found, end = [], len(text)
    for token, value in zip(reversed(tokens), reversed(values), strict=True):
        if end <= 0:
            break
        if value is None or value <= _PLACEHOLDER:
            return None
        found.append((end, value))
        end -= len(token)
    return np.array(found[::-1]).T
