"""A language model behind an OpenAI-compatible chat or completions route."""

import json
import operator
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from whyso.core.document import Document
from whyso.core.errors import InputError
from whyso.core.model import Binding, Coverage
from whyso.core.targets import Target
from whyso.core.types import Floats
from whyso.models.hosted.client import Client, ClientSession, HostedModel, ReplyParser, RequestBody
from whyso.models.hosted.completion import (
    Completion,
    check_finished,
    parse_completion,
    parse_prompt_tokens,
)
from whyso.models.hosted.endpoint import Endpoint, is_openai, route_of
from whyso.models.hosted.transport import ServerError
from whyso.models.language.base import (
    MAX_OUTPUT_TOKENS,
    MAX_REPLY_TOKENS,
    Continuation,
    Prompt,
    Scorer,
    output_cut_warning,
)
from whyso.models.language.generator import TextGenerator
from whyso.models.language.replies import UnusableReply, extract_answer
from whyso.models.options import ModelOptions

_PADDING = " and so on"
_SHORT_MESSAGE = {"role": "user", "content": "a"}
_ADVICE = "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), or shorten the input."
T = TypeVar("T")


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
                    f"no more when words are added. {_ADVICE}"
                )
            self._verified_size = max(size, self._verified_size)
            self._verified_tokens = max(tokens, self._verified_tokens)

    def _is_constant_count(self, body: RequestBody, tokens: int) -> bool:
        """Tell whether the server gives this count for any prompt, and it may cover this one."""
        texts = [each["content"] for each in body.get("messages", ())] or [body["prompt"]]
        short = {"prompt": "a"} if "prompt" in body else {"messages": [_SHORT_MESSAGE]}
        words = sum(len(text.split()) for text in texts)
        return words <= tokens and self._count_tokens(body | short) == tokens

    def _count_tokens(self, body: RequestBody) -> int | None:
        limits = {name: min(x, 1) for name, x in body.items() if name.startswith("max_")}
        try:
            return self._client.post(body | limits, parse_prompt_tokens)
        except ServerError as error:
            if error.is_rejection:  # So it refuses what does not fit.
                return None
            raise


def _with_padding(body: RequestBody) -> RequestBody:
    if "prompt" in body:
        return body | {"prompt": body["prompt"] + _PADDING}
    # A server drops a chat's oldest messages first, but keeps the system's.
    messages = [*body["messages"]]
    at = next((at for at, each in enumerate(messages) if each["role"] != "system"), 0)
    messages[at] = messages[at] | {"content": messages[at]["content"] + _PADDING}
    return body | {"messages": messages}


class _NotEchoed(UnusableReply):
    """The reply does not hold the log-probabilities of the text that was given."""


@dataclass(frozen=True)
class _CompletionParser(ReplyParser[tuple[int | None, T]]):
    """Parses a reply into the prompt's number of tokens, and what `interpret` makes of it."""

    max_tokens: int
    truncation: TruncationCheck
    interpret: Callable[[Completion], T]
    same: Callable[[T, T], bool]

    def parse(self, body: RequestBody, data: bytes) -> tuple[int | None, T]:
        completion = parse_completion(data, self.max_tokens)
        self.truncation.check(body, completion.prompt_tokens)
        value = self.interpret(completion)
        if body.get("echo"):
            # Only ASCII letters and digits count: servers differ in how they spell the rest.
            sent, read = body["prompt"].encode(), b"".join(x.text for x in completion.tokens)
            if len(re.sub(rb"\W", b"", read)) < len(re.sub(rb"\W", b"", sent)):
                raise UnusableReply(
                    f"The server read only a part of the prompt, as its echo shows. {_ADVICE}"
                )
        return completion.prompt_tokens, value

    def agrees(self, cached: tuple[int | None, T], fresh: tuple[int | None, T]) -> bool:
        return cached[0] == fresh[0] and self.same(cached[1], fresh[1])


class HostedLanguageModel:
    """A language model on a server, for one run.

    Only a completions route that echoes its prompt can score a given text.
    """

    def __init__(self, client: Client, options: ModelOptions, truncation: TruncationCheck) -> None:
        self.source, self.info = client, client.info
        self.is_chat = route_of(client.endpoint) == "chat"
        self.default_max_tokens = MAX_REPLY_TOKENS if self.is_chat else MAX_OUTPUT_TOKENS
        # A user who sets a limit asks for only the beginning of a reply.
        self._must_finish = self.is_chat and options.max_tokens is None
        self._session = ClientSession(client)
        self._truncation = truncation

    def coverage(self, document: Document) -> Coverage:
        """Report that all of the input is read: a prompt that the server cuts is an error."""
        return Coverage({})

    def token_spans(self, text: str) -> None:
        """Return None, since a server does not tell where its tokens lie."""

    def continues(self, prompt: Prompt) -> bool:
        """Tell whether the output is joined right on to the prompt."""
        return not self.is_chat

    def generate(self, prompts: Sequence[Prompt], max_tokens: int) -> list[Continuation]:
        """Generate a text after each prompt, at temperature 0."""

        def as_continuation(completion: Completion) -> Continuation:
            # A model that continues a text may well end it at once.
            if self.is_chat or completion.text.strip() or not completion.finished:
                extract_answer(completion.text)
            if self._must_finish:
                check_finished(completion)
            warnings = (output_cut_warning(max_tokens),) if completion.finished is False else ()
            return Continuation(completion.text, (), (), warnings)

        return self.complete(prompts, max_tokens, as_continuation, operator.eq)

    def tokenize_output(self, prompt: Prompt, text: str) -> Continuation | None:
        """Split a given output into tokens, by its echo. None where the server gives no echo."""
        if self.is_chat:
            return None
        try:
            ((ends, _),) = self._echo([prompt], text)
        except _NotEchoed:
            return None
        except ServerError as error:
            if error.is_rejection and "context" not in str(error).lower():  # Else it is too long.
                return None
            raise
        return Continuation(text, tuple(ends.astype(int).tolist()))

    def scorer(
        self, usual: Prompt, continuations: Sequence[Continuation], *, one_run: bool = False
    ) -> Scorer:
        """Return the function that scores these outputs by their echoes."""
        return lambda prompts: [self._score_output(prompts, each) for each in continuations]

    def top_logprobs(self, count: int) -> RequestBody:
        """Return the arguments that ask for this many of the likeliest tokens at each step."""
        if not count:
            return {}
        return {"logprobs": True, "top_logprobs": count} if self.is_chat else {"logprobs": count}

    def complete(
        self,
        prompts: Sequence[Prompt],
        max_tokens: int,
        interpret: Callable[[Completion], T],
        same: Callable[[T, T], bool],
        **arguments: Any,
    ) -> list[T]:
        """Return what `interpret` makes of each reply. `same` compares a cached and a fresh one."""
        parser = _CompletionParser(max_tokens, self._truncation, interpret, same)
        bodies = [self._body(prompt, max_tokens) | arguments for prompt in prompts]
        return [value for _, value in self._session.post_all(bodies, parser)]

    def complete_uncached(self, prompt: Prompt, max_tokens: int, **arguments: Any) -> Completion:
        """Return the reply to one prompt, past the cache."""
        body = self._body(prompt, max_tokens) | arguments
        return self.source.post(body, lambda data: parse_completion(data, max_tokens))

    def _score_output(self, prompts: Sequence[Prompt], output: Continuation) -> Floats:
        """Return (prompts, tokens). The server tokenises anew, so tokens are matched by end."""
        table = np.zeros((len(prompts), len(output.ends)))
        for row, (ends, logprobs) in zip(table, self._echo(prompts, output.text), strict=True):
            np.add.at(row, np.searchsorted(output.ends, ends), logprobs)
        return table

    def _echo(self, prompts: Sequence[Prompt], text: str) -> list[Floats]:
        joined = [_as_text(prompt) + text for prompt in prompts]
        return self.complete(
            joined, 0, lambda echo: _echoed_tokens(echo, text), _are_close, echo=True, logprobs=1
        )

    def _body(self, prompt: Prompt, max_tokens: int) -> RequestBody:
        if not self.is_chat:
            return {"prompt": _as_text(prompt), "max_tokens": max_tokens, "temperature": 0}
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        # OpenAI's newer chat models refuse the name that all other servers know.
        limit = "max_completion_tokens" if is_openai(self.source.endpoint) else "max_tokens"
        return {"messages": messages, limit: max_tokens, "temperature": 0}


def _as_text(prompt: Prompt) -> str:
    """Return a prompt for the completions route, where an empty one becomes a line break."""
    if not isinstance(prompt, str):
        raise InputError("Chat messages need the route /chat/completions. Give that, or one text.")
    return prompt or "\n"


def _are_close(cached: Floats, fresh: Floats) -> bool:
    return cached.shape == fresh.shape and np.allclose(cached, fresh, rtol=0, atol=0.1)


def _echoed_tokens(echo: Completion, text: str) -> Floats:
    """Return two rows: where each token of the text ends, and its log-probability.

    They are counted from the end, since a server's own offsets can drift along the prompt.
    """
    pieces = [token.text.decode(errors="replace") for token in echo.tokens]
    echoed = "".join(pieces)
    found, end = [], len(text)
    # A server that ignores `echo` scores what it writes, which may be this very text.
    if echoed.endswith(text) and echoed != text:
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


class HostedGenerator(HostedModel):
    """A text generator on a chat or completions route."""

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        super().__init__(endpoint, options)
        self.info = self.new_session().info

    def new_session(self) -> TextGenerator:
        """Return the generator for one run."""
        language = HostedLanguageModel(self.source, self._options, TruncationCheck(self.source))
        # A chat's reply is compared to its end, where its conclusion may stand.
        return TextGenerator(language, self._options, language.default_max_tokens)

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Start a run, and fix the output that it explains."""
        return self.new_session().bind(document, target, versus)
