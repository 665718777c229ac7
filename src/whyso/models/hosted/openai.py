"""A language model behind an OpenAI-compatible chat or completions route."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from whyso.core.errors import InputError
from whyso.core.types import Floats
from whyso.models.hosted.client import Body, Client, Reader
from whyso.models.hosted.completion import Completion, check_finished, completion_in
from whyso.models.hosted.endpoint import is_openai, route_of
from whyso.models.hosted.transport import ServerError, Value
from whyso.models.hosted.truncation import TruncationCheck, check_echo
from whyso.models.language.base import Continuation, Prompt, Scorer, cut_short
from whyso.models.language.replies import NoAnswer, answer_in


class _NotEchoed(NoAnswer):
    """The reply does not hold the log-probabilities of the text that was given."""


@dataclass(frozen=True)
class _CompletionReader(Reader[tuple[int | None, Value]], Generic[Value]):
    """Gives the prompt's number of tokens, and what `interpret` makes of the reply."""

    most: int
    truncation: TruncationCheck
    interpret: Callable[[Completion], Value]
    same: Callable[[Value, Value], bool]

    def read(self, body: Body, data: bytes) -> tuple[int | None, Value]:
        completion = completion_in(data, self.most)
        self.truncation.check(body, completion.prompt_tokens)
        value = self.interpret(completion)
        if body.get("echo"):
            check_echo(body["prompt"], completion)
        return completion.prompt_tokens, value

    def agrees(self, cached: tuple[int | None, Value], fresh: tuple[int | None, Value]) -> bool:
        return cached[0] == fresh[0] and self.same(cached[1], fresh[1])


class Hosted:
    """Only a completions route that echoes its prompt can score a given text.

    A chat's reply must be whole, unless the user has `limited` it and so asks for its beginning.
    """

    def __init__(self, client: Client, *, limited: bool) -> None:
        self._limited = limited
        self._client, self.source, self.info = client, client, client.info
        self.chats = route_of(client.endpoint) == "chat"
        self.truncation = TruncationCheck(client)

    def uncached(self) -> "Hosted":
        return Hosted(Client(replace(self._client.endpoint, cache=None)), limited=self._limited)

    def token_spans(self, text: str) -> None:
        """A server does not tell."""

    def continues(self, prompt: Prompt) -> bool:
        return not self.chats

    def write(self, prompts: Sequence[Prompt], most: int) -> list[Continuation]:
        def written(completion: Completion) -> Continuation:
            # A model that continues a text may well end it at once.
            if self.chats or completion.text.strip() or not completion.finished:
                answer_in(completion.text)
            if self.chats and not self._limited:
                check_finished(completion)
            warnings = (cut_short(most),) * (completion.finished is False)
            return Continuation(completion.text, (), (), warnings)

        return self.ask(prompts, most, written, Continuation.__eq__)

    def listing(self, count: int) -> dict[str, Any]:
        """The arguments that ask for so many of the likeliest tokens at each step."""
        if not count:
            return {}
        return {"logprobs": True, "top_logprobs": count} if self.chats else {"logprobs": count}

    def forced(self, prompt: Prompt, text: str) -> Continuation | None:
        if self.chats:
            return None
        try:
            (found,) = self._echoes([prompt], text)
        except _NotEchoed:
            return None
        except ServerError as error:
            if error.is_refusal and "context" not in str(error).lower():  # Else it is too long.
                return None
            raise
        return Continuation(text, (*found[0].astype(int).tolist(),))

    def scorer(self, usual: Prompt, continuations: Sequence[Continuation]) -> Scorer:
        return lambda prompts: [self._scored(prompts, each) for each in continuations]

    def ask(
        self,
        prompts: Sequence[Prompt],
        most: int,
        interpret: Callable[[Completion], Value],
        same: Callable[[Value, Value], bool],
        **more: Any,
    ) -> list[Value]:
        """What `interpret` makes of each reply. `same` compares a cached one with a fresh one."""
        reader = _CompletionReader(most, self.truncation, interpret, same)
        bodies = [self._body(prompt, most) | more for prompt in prompts]
        return [value for _, value in self._client.post(bodies, reader)]

    def ask_uncached(self, prompt: Prompt, most: int, **more: Any) -> Completion:
        body = self._body(prompt, most) | more
        return self._client.post_uncached(body, lambda data: completion_in(data, most))

    def _scored(self, prompts: Sequence[Prompt], output: Continuation) -> Floats:
        """The server cuts the text anew each time, so tokens are matched by where they end."""
        table = np.zeros((len(prompts), len(output.ends)))
        for row, found in zip(table, self._echoes(prompts, output.text), strict=True):
            np.add.at(row, np.searchsorted(output.ends, found[0]), found[1])
        return table

    def _echoes(self, prompts: Sequence[Prompt], text: str) -> list[Floats]:
        whole = [f"{prompt or chr(10)}{text}" for prompt in map(self._as_text, prompts)]
        return self.ask(whole, 0, lambda each: _tail(each, text), _close, echo=True, logprobs=1)

    def _body(self, prompt: Prompt, most: int) -> Body:
        if not self.chats:
            return {"prompt": self._as_text(prompt) or "\n", "max_tokens": most, "temperature": 0}
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        # OpenAI's newer chat models refuse the name that all other servers know.
        limit = "max_completion_tokens" if is_openai(self._client.endpoint) else "max_tokens"
        return {"messages": messages, limit: most, "temperature": 0}

    def _as_text(self, prompt: Prompt) -> str:
        if not isinstance(prompt, str):
            raise InputError(
                "Chat messages need the route /chat/completions. Give that, or one text."
            )
        return prompt


def _close(cached: Floats, fresh: Floats) -> bool:
    return cached.shape == fresh.shape and np.allclose(cached, fresh, rtol=0, atol=0.1)


def _tail(echo: Completion, text: str) -> Floats:
    """Where each token of the text ends, and its log-probability.

    Counted from the end, since a server's own offsets can drift along the prompt.
    """
    pieces = [each.text.decode(errors="replace") for each in echo.tokens]
    found, end = [], len(text)
    # A server that ignores `echo` scores what it writes, which may be this very text.
    if (spelt := "".join(pieces)).endswith(text) and spelt != text:
        for piece, token in zip(reversed(pieces), reversed(echo.tokens), strict=True):
            of_prompt = piece[: max(0, len(piece) - end)]
            if token.logprob is None or of_prompt.strip():
                break
            found.append((end, token.logprob))
            end -= len(piece)
            if end <= 0:
                return np.array(found[::-1]).T
    raise _NotEchoed(
        "The server did not score the whole output apart from the prompt. Hold the prompt's first "
        "and last word fixed, or use its chat route."
    )
