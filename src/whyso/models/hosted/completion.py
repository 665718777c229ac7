"""A reply of an OpenAI-compatible route, checked to be the model's own and whole."""

from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from whyso.core.errors import quote
from whyso.models.hosted.transport import PassingFault
from whyso.models.language.replies import RAISE_LIMIT, NoAnswer

_PLACEHOLDER = -9_999  # It stands for a value that the server does not know.
_FINISHED = ("stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete")
_CUT = ("length", "max_tokens", "model_length")
_ABORTED = ("error", "abort", "insufficient_system_resource")


class _Top(Struct):
    token: str
    logprob: float | None = None
    bytes: list[Annotated[int, Meta(ge=0, le=255)]] | None = None
    top_logprobs: "list[_Top] | None" = None


class _LogProbs(Struct):
    """In the form of either route. Some servers give the chat's form on both."""

    content: list[_Top] | None = None
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[dict[str, float | None] | None] | None = None


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    text: str | None = None
    message: _Message | None = None
    logprobs: _LogProbs | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Counted(Struct):
    usage: _Usage | None = None


class _Reply(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


class Token(NamedTuple):
    """A token that was written, and the likeliest in its place. A token may split a character."""

    text: bytes
    logprob: float | None
    top: list[tuple[bytes, float]]


class Completion(NamedTuple):
    """`finished` is False where it was cut, and None where the server does not say."""

    text: str
    tokens: list[Token]
    finished: bool | None
    prompt_tokens: int | None


def completion_in(data: bytes, most: int) -> Completion:
    """Raises `NoAnswer` for a reply that was refused, filtered, or cut before `most` tokens."""
    reply = msgspec.json.decode(data, type=_Reply)
    choice, usage = reply.choices[0], reply.usage or _Usage()
    reason = (choice.finish_reason or "").lower()
    if choice.message and choice.message.refusal:
        raise NoAnswer(
            f"The model refused: {quote(choice.message.refusal)}. Change the prompt or the model."
        )
    if reason in _ABORTED:
        raise PassingFault(f"broke off its reply, with the finish_reason {reason!r}")
    if reason and reason not in _FINISHED + _CUT:
        raise NoAnswer(
            f"The server filtered or withheld the reply: its finish_reason is {quote(reason)}. "
            "Turn its filter or its tools off, or use another model."
        )
    if reason in _CUT and 0 < (usage.completion_tokens or 0) < most - 1:
        raise NoAnswer(
            f"The server cut the reply after {usage.completion_tokens} tokens, of the {most:,} "
            "that were allowed. Raise its context size or its own limit, or shorten the input."
        )
    text = (choice.message.content if choice.message else choice.text) or ""
    finished = reason in _FINISHED if reason else None
    return Completion(text, _tokens(choice.logprobs or _LogProbs()), finished, usage.prompt_tokens)


def check_finished(reply: Completion) -> None:
    if reply.finished is False:
        raise NoAnswer(f"The reply was cut before the model had finished. {RAISE_LIMIT}")


def prompt_tokens_in(data: bytes) -> int | None:
    return (msgspec.json.decode(data, type=_Counted).usage or _Usage()).prompt_tokens


def _tokens(given: _LogProbs) -> list[Token]:
    if given.content:
        return [_token(each, each.top_logprobs or []) for each in given.content]
    values, tops = iter(given.token_logprobs or ()), iter(given.top_logprobs or ())
    return [
        _token(_Top(text, next(values, None)), [_Top(*x) for x in (next(tops, None) or {}).items()])
        for text in given.tokens or ()
    ]


def _token(own: _Top, top: list[_Top]) -> Token:
    known = [(_bytes(each), value) for each in top if (value := _logprob(each)) is not None]
    return Token(_bytes(own), _logprob(own), sorted(known, key=lambda pair: -pair[1]))


def _bytes(token: _Top) -> bytes:
    return bytes(token.bytes) if token.bytes else token.token.encode()


def _logprob(token: _Top) -> float | None:
    return token.logprob if token.logprob is not None and token.logprob > _PLACEHOLDER else None
