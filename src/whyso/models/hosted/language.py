"""A language model behind a chat or completions route."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from whyso.core.document import Document
from whyso.core.model import Coverage
from whyso.core.records import ResultWarning
from whyso.core.types import Floats
from whyso.models.hosted.client import Client, ClientSession, Request, RequestBody
from whyso.models.hosted.completion import Completion, check_finished, parse_completion
from whyso.models.hosted.dialects import Dialect, as_text
from whyso.models.hosted.transport import ServerError
from whyso.models.hosted.truncation import CONTEXT_ADVICE, TruncationCheck
from whyso.models.language.base import (
    MAX_OUTPUT_TOKENS,
    MAX_REPLY_TOKENS,
    Continuation,
    Prompt,
    Scorer,
    output_cut_warning,
)
from whyso.models.language.replies import (
    UnusableReply,
    extract_answer,
    opens_reasoning,
    reasoning_end,
)
from whyso.models.options import ModelOptions

_MAX_REASONING_TOKENS = 16_384  # Where the user sets no limit.
_OUT_OF_TOKENS = "could not finish the message"  # OpenAI's 400, where others send a cut reply.
T = TypeVar("T")


class _NoRoomToReason(UnusableReply):
    """The model's reasoning left too few tokens for its answer."""

    def __init__(self, max_tokens: int) -> None:
        super().__init__(
            f"The reply was cut: the model's reasoning left no room for its answer within "
            f"{max_tokens:,} tokens. Raise max_tokens (--max-tokens), or have it reason less, as "
            'with extra_body={"reasoning_effort": "low"} (--extra-body reasoning_effort=low).'
        )


class _NotEchoed(UnusableReply):
    """The reply does not hold the log-probabilities of the text that was given."""


@dataclass(frozen=True)
class _CompletionRequest(Request[tuple[int | None, T]]):
    """Its reply is read into the prompt's number of tokens, and what `interpret` makes of it."""

    max_tokens: int
    truncation: TruncationCheck
    interpret: Callable[[Completion], T]
    same: Callable[[T, T], bool]
    allows_refusal: bool

    def read(self, reply: Any) -> tuple[int | None, T]:
        completion = parse_completion(reply, self.max_tokens, allows_refusal=self.allows_refusal)
        self.truncation.check(self.body, completion.prompt_tokens)
        value = self.interpret(completion)
        if self.body.get("echo"):
            # Only ASCII letters and digits count: servers differ in how they spell the rest.
            sent = self.body["prompt"].encode()
            read = b"".join(x.text for x in completion.tokens)
            if len(re.sub(rb"\W", b"", read)) < len(re.sub(rb"\W", b"", sent)):
                raise UnusableReply(
                    f"The server read only a part of the prompt, as its echo shows. "
                    f"{CONTEXT_ADVICE}"
                )
        return completion.prompt_tokens, value

    def agrees(self, cached: tuple[int | None, T], fresh: tuple[int | None, T]) -> bool:
        return cached[0] == fresh[0] and self.same(cached[1], fresh[1])


class HostedLanguageModel:
    """A language model on a server, for one run.

    Only a completions route that echoes its prompt can score a given text.
    """

    def __init__(
        self, client: Client, options: ModelOptions, dialect: Dialect, truncation: TruncationCheck
    ) -> None:
        self.source, self.info = client, client.info
        self.is_chat, self.takes_chat = dialect.is_chat, dialect.takes_messages
        self.default_max_tokens = MAX_REPLY_TOKENS if self.is_chat else MAX_OUTPUT_TOKENS
        # A user who sets a limit asks for only the beginning of a reply.
        self._must_finish = self.is_chat and options.max_tokens is None
        self._session = ClientSession(client)
        self._dialect, self._truncation = dialect, truncation

    def coverage(self, document: Document) -> Coverage:
        """Report that all of the input is read: a prompt that the server cuts is an error."""
        return Coverage({})

    def token_spans(self, text: str) -> None:
        """Return None, since a server does not tell where its tokens lie."""

    def continues(self, prompt: Prompt) -> bool:
        """Tell whether the output is joined right on to the prompt."""
        return not self.is_chat

    def generate(
        self, prompts: Sequence[Prompt], max_tokens: int, *, allows_refusal: bool = False
    ) -> list[Continuation]:
        """Generate a text, or calls of tools, after each prompt, at temperature 0.

        A refusal or an empty reply is an error, unless `allows_refusal` asks for its text.
        """

        def as_continuation(completion: Completion) -> Continuation:
            # A model that continues a text may well end it at once.
            needs_answer = self.is_chat or completion.text.strip() or not completion.finished
            if needs_answer and not (allows_refusal or completion.calls):
                extract_answer(completion.text)
            if self._must_finish or completion.calls:
                check_finished(completion)
            warnings = (output_cut_warning(max_tokens),) if completion.finished is False else ()
            return Continuation(completion.text, (), (), warnings, completion.calls)

        return self.complete(
            prompts, max_tokens, as_continuation, operator.eq, allows_refusal=allows_refusal
        )

    def check_tools(self, prompt: Prompt) -> list[ResultWarning]:
        """Return a warning where the server's token count leaves out tools, calls or results."""
        if isinstance(prompt, str):
            return []
        kinds = self._dialect.negotiate(
            lambda: self._truncation.uncounted_parts(self._dialect.body(prompt, 1, 0))
        )
        message = (
            f"The server counts no tokens for the request's {' and '.join(kinds)}, so its chat "
            "template probably leaves them out, and the model never sees them."
        )
        return [ResultWarning("unread-tools", message)] if kinds else []

    def tokenize_output(self, prompt: Prompt, text: str) -> Continuation | None:
        """Split a given output into tokens, by its echo. None where the server gives no echo."""
        if not self._dialect.can_echo:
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

    def complete(
        self,
        prompts: Sequence[Prompt],
        max_tokens: int,
        interpret: Callable[[Completion], T],
        same: Callable[[T, T], bool],
        top: int = 0,
        *,
        allows_refusal: bool = False,
    ) -> list[T]:
        """Return what `interpret` makes of each reply. `same` compares a cached and a fresh one.

        `top` is the most of the likeliest tokens to ask for at each step. A chat model that runs
        out of tokens while it reasons is given more, unless the user has set the limit.
        """
        limit, too_few = max(max_tokens, self._dialect.reasoning_room), None
        while True:
            try:
                values = self._complete_within(prompts, limit, interpret, same, top, allows_refusal)
            except _NoRoomToReason as error:
                if not self._must_finish or limit >= _MAX_REASONING_TOKENS:
                    raise
                limit, too_few = 4 * limit, error
            except ServerError as error:
                if too_few and error.is_rejection:  # The server allows no more.
                    raise too_few from None
                raise
            else:
                if too_few:
                    self._dialect.reasoning_room = limit
                return values

    def complete_uncached(self, prompt: Prompt, max_tokens: int, top: int) -> Completion:
        """Return the reply to one prompt, past the cache. A model that reasons gets its room."""
        for limit in (max_tokens, max(self.default_max_tokens, self._dialect.reasoning_room)):
            body = self._dialect.body(prompt, limit, top)
            reply = parse_completion(self.source.ask(body, self._dialect.schema), limit)
            if not (reply.finished is False and reply.has_reasoning):
                break
        return reply

    def _complete_within(
        self,
        prompts: Sequence[Prompt],
        limit: int,
        interpret: Callable[[Completion], T],
        same: Callable[[T, T], bool],
        top: int,
        allows_refusal: bool,
    ) -> list[T]:
        def checked(reply: Completion) -> T:
            if self.is_chat and reply.finished is False:
                answer = reply.text[reasoning_end(reply.text) :]
                # Some servers show nothing of the reasoning but that the tokens are gone.
                is_unanswered = opens_reasoning(answer) or not answer.strip()
                if is_unanswered or (reply.has_reasoning and self._must_finish):
                    raise _NoRoomToReason(limit)
            return interpret(reply)

        def send() -> list[T]:
            bodies = [self._dialect.body(prompt, limit, top) for prompt in prompts]
            try:
                return self._post(bodies, limit, checked, same, allows_refusal)
            except ServerError as error:
                if error.is_rejection and _OUT_OF_TOKENS in error.reply.lower():
                    raise _NoRoomToReason(limit) from None
                raise

        return self._dialect.negotiate(send)

    def _post(
        self,
        bodies: Sequence[RequestBody],
        limit: int,
        interpret: Callable[[Completion], T],
        same: Callable[[T, T], bool],
        allows_refusal: bool = False,
    ) -> list[T]:
        schema, truncation = self._dialect.schema, self._truncation
        requests = [
            _CompletionRequest(x, schema, limit, truncation, interpret, same, allows_refusal)
            for x in bodies
        ]
        return [value for _, value in self._session.post_all(requests)]

    def _score_output(self, prompts: Sequence[Prompt], output: Continuation) -> Floats:
        """Return (prompts, tokens). The server tokenises anew, so tokens are matched by end."""
        table = np.zeros((len(prompts), len(output.ends)))
        for row, (ends, logprobs) in zip(table, self._echo(prompts, output.text), strict=True):
            np.add.at(row, np.searchsorted(output.ends, ends), logprobs)
        return table

    def _echo(self, prompts: Sequence[Prompt], text: str) -> list[Floats]:
        echo = {"echo": True, "logprobs": 1}
        bodies = [self._dialect.body(as_text(prompt) + text, 0, 0) | echo for prompt in prompts]
        return self._post(bodies, 0, lambda reply: _echoed_tokens(reply, text), _are_close)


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
