"""Parsing a language model's reply, and checking that it is whole and unfiltered."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from whyso.core.errors import SettingError, quote
from whyso.core.targets import ToolCall
from whyso.models.hosted.transport import TransientError
from whyso.models.language.replies import RAISE_LIMIT, UnusableReply, opens_reasoning, reasoning_end

_UNKNOWN_LOGPROB = -9_999  # It stands for a value that the server does not know.
_FINISHED = ("stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete")
_CALLED = ("tool_calls", "function_call")
_CUT = ("length", "max_tokens", "model_length")
_ABORTED = ("error", "abort", "insufficient_system_resource")


class _TokenEntry(Struct, omit_defaults=True):
    """A token in `logprobs`, as the chat route gives it."""

    token: str
    logprob: float | None = None
    bytes: list[Annotated[int, Meta(ge=0, le=255)]] | None = None
    top_logprobs: "list[_TokenEntry] | None" = None


class _LogProbs(Struct, omit_defaults=True):
    """`logprobs`, in the form of either route. Some servers give the chat's form on both."""

    content: list[_TokenEntry] | None = None
    tokens: list[str] | None = None
    token_logprobs: list[float | None] | None = None
    top_logprobs: list[dict[str, float | None] | None] | None = None


class _Function(Struct, omit_defaults=True):
    name: Annotated[str, Meta(pattern=r"\S")]
    arguments: str | dict[str, Any] | None = None


class _Call(Struct):
    function: _Function


class _ChatMessage(Struct, omit_defaults=True):
    content: str | None = None
    refusal: str | None = None
    # Reasoning that the server sets apart, under each name that is in use.
    reasoning: str | None = None
    reasoning_content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None
    function_call: _Function | None = None


class _CompletionChoice(Struct, omit_defaults=True):
    """One of `choices`: with a text on the completions route, or else with a message."""

    text: str | None = None
    message: _ChatMessage | None = None
    logprobs: _LogProbs | None = None
    finish_reason: str | None = None


class _TokenDetails(Struct, omit_defaults=True):
    reasoning_tokens: int | None = None


class _Usage(Struct, omit_defaults=True):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _TokenDetails | None = None


class OpenAIReply(Struct):
    """The reply of /chat/completions or /completions."""

    choices: Annotated[list[_CompletionChoice], Meta(min_length=1)]
    usage: _Usage | None = None


class OllamaReply(Struct):
    """The reply of Ollama's /api/chat, which has a `message`, or of its /api/generate."""

    done: bool
    done_reason: str | None = None
    message: _ChatMessage | None = None
    response: str | None = None
    thinking: str | None = None
    logprobs: list[_TokenEntry] | None = None
    prompt_eval_count: int | None = None
    eval_count: int | None = None


class TokenCount(Struct):
    """The part of either reply that counts the prompt."""

    usage: _Usage | None = None
    prompt_eval_count: int | None = None

    @property
    def prompt_tokens(self) -> int | None:
        """The length of the prompt, where the server counts it."""
        return self.usage.prompt_tokens if self.usage else self.prompt_eval_count


class ReplyToken(NamedTuple):
    """A token of a reply. It is in bytes, since it may split a character."""

    text: bytes
    logprob: float | None
    top: list[tuple[bytes, float]]  # The likeliest in its place, in order, with their logprobs.


class Completion(NamedTuple):
    """A parsed reply."""

    text: str
    tokens: list[ReplyToken]  # Empty where the reply has no log-probabilities.
    finished: bool | None  # False where it was cut, and None where the server does not say.
    prompt_tokens: int | None  # The length of the prompt as the server counts it, if it does.
    has_reasoning: bool  # Whether the model reasoned first, within the text or apart from it.
    calls: tuple[ToolCall, ...] = ()


def parse_completion(
    reply: OpenAIReply | OllamaReply, max_tokens: int, *, allows_refusal: bool = False
) -> Completion:
    """Parse a reply. Raise `UnusableReply` if it was filtered, cut early, or refused."""
    if isinstance(reply, OllamaReply):
        reply = _from_ollama(reply)
    choice, usage = reply.choices[0], reply.usage or _Usage()
    reason = (choice.finish_reason or "").lower()
    message = choice.message or _ChatMessage()
    functions = [*(each.function for each in message.tool_calls or ()), message.function_call]
    calls = tuple(_tool_call(each) for each in functions if each)
    reason = "stop" if calls and reason in _CALLED else reason
    if message.refusal and not allows_refusal:
        raise UnusableReply(
            f"The model refused: {quote(message.refusal)}. Change the prompt or the model."
        )
    if reason in _ABORTED:
        raise TransientError(f"broke off its reply, with the finish_reason {reason!r}")
    if reason and reason not in _FINISHED + _CUT:
        raise UnusableReply(
            f"The server filtered or withheld the reply: its finish_reason is {quote(reason)}. "
            "Turn its filter or its tools off, or use another model."
        )
    reasoned = (usage.completion_tokens_details or _TokenDetails()).reasoning_tokens or 0
    # Some servers count the reasoning among the completion's tokens, and some beside them.
    written = usage.completion_tokens or 0
    if reason in _CUT and written and written + reasoned * (reasoned > written) < max_tokens - 1:
        raise UnusableReply(
            f"The server cut the reply after {usage.completion_tokens} tokens, of the "
            f"{max_tokens:,} that were allowed. Raise its context size or its own limit, or "
            "shorten the input."
        )
    text = message.refusal or (message.content if choice.message else choice.text) or ""
    finished = reason in _FINISHED if reason else None
    is_apart = reasoned or message.reasoning or message.reasoning_content or message.thinking
    has_reasoning = bool(is_apart or opens_reasoning(text) or reasoning_end(text))
    tokens = _tokens(choice.logprobs or _LogProbs())
    return Completion(text, tokens, finished, usage.prompt_tokens, has_reasoning, calls)


def _tool_call(function: _Function) -> ToolCall:
    try:
        return ToolCall(function.name, function.arguments)
    except SettingError:  # The model chose this tool, but gave it no argument that can be read.
        return ToolCall(function.name)


def check_finished(reply: Completion) -> None:
    """Raise `UnusableReply` where a reply was cut at the limit of tokens."""
    if reply.finished is False:
        raise UnusableReply(f"The reply was cut before the model had finished. {RAISE_LIMIT}")


def _from_ollama(reply: OllamaReply) -> OpenAIReply:
    choice = _CompletionChoice(
        message=reply.message or _ChatMessage(reply.response, thinking=reply.thinking),
        logprobs=_LogProbs(reply.logprobs),
        # It is not done where Ollama has stopped a model that kept repeating one token.
        finish_reason=reply.done_reason if reply.done else "length",
    )
    return OpenAIReply([choice], _Usage(reply.prompt_eval_count, reply.eval_count))


def _tokens(logprobs: _LogProbs) -> list[ReplyToken]:
    if logprobs.content:
        return [_token(each, each.top_logprobs or []) for each in logprobs.content]
    values, tops = iter(logprobs.token_logprobs or ()), iter(logprobs.top_logprobs or ())
    tokens = []
    for text in logprobs.tokens or ():
        top = [_TokenEntry(*pair) for pair in (next(tops, None) or {}).items()]
        tokens.append(_token(_TokenEntry(text, next(values, None)), top))
    return tokens


def _token(written: _TokenEntry, top: list[_TokenEntry]) -> ReplyToken:
    known = [(_bytes(each), value) for each in top if (value := _logprob(each)) is not None]
    return ReplyToken(_bytes(written), _logprob(written), sorted(known, key=lambda pair: -pair[1]))


def _bytes(token: _TokenEntry) -> bytes:
    return bytes(token.bytes) if token.bytes else token.token.encode()


def _logprob(token: _TokenEntry) -> float | None:
    return token.logprob if token.logprob is not None and token.logprob > _UNKNOWN_LOGPROB else None
