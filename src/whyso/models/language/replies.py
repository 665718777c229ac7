"""Reading a language model's reply: its answer, its label, and how far it agrees with another."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from whyso.core.errors import ModelError, quote, quote_all
from whyso.core.types import Input
from whyso.units import breaks

DECORATION = " \t\r\n\"'*_`#[]{}“”‘’«»"  # Spaces, quotes and Markdown around an answer.
NEGATION = r"(?:no|not|non|never|none|nothing|nobody|neither|nor|cannot|false|\w+n['’]t)"
RAISE_LIMIT = "Raise max_tokens (--max-tokens), or ask for a shorter reply."
USE_VERDICT = (
    "For a judge that reasons first or answers in JSON, tell where its verdict is with verdict= "
    "(--verdict)."
)

_TAG = r"(?:think|thinking|thought|reasoning|analysis)"
_REASONING_START = re.compile(rf"\s*(?:[<\[]{_TAG}[>\]]|<\|channel\|>analysis)", re.IGNORECASE)
_REASONING_END = re.compile(rf"[<\[]/{_TAG}[>\]]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_UNABLE = (
    r"\b(?:I(?: am|['’]m)?|sorry,?) (?:really )?(?:can ?not|can['’]t|won['’]t|will not|unable to"
    r"|not (?:able|allowed|going) to|must decline to|refuse to)"
)
_CANNOT = rf"{_UNABLE} (?:be able to )?"
# "I can't create an account" may be a translation, so most verbs need an object or an apology.
_VERB = (
    r"(?:provide|continue|discuss|answer|respond|generate|create|write|share|process|classify"
    r"|rate|do)"
)
_REQUEST = r"(?: to| with)? (?:that|this|such|your|content|information|instructions|advice)\b"
_APOLOGY = r"\A\W*(?=I(?: am|['’]m) sorry|sorry|I apologi[sz]e|as an AI)[^.]*?"
_REFUSAL = re.compile(
    rf"{_CANNOT}(?:help(?! but)|assist|comply|fulfil|engage|{_VERB}{_REQUEST})"
    rf"|{_APOLOGY}(?:{_UNABLE}|\b(?:violates|against)\b[^.]*\b(?:polic|guidelines))"
    r"|\bI (?:must|have to) (?:decline|refuse)",
    re.IGNORECASE,
)
_UNDECIDED = re.compile(
    rf"{_REFUSAL.pattern}|{_CANNOT}(?:tell|say|judge|decide|determine|{_VERB})"
    r"|\bI(?: do not| don['’]t) know|\bI(?: am|['’]m) not sure",
    re.IGNORECASE,
)
# "I cannot answer from this context" is what a model should say once its source is left out.
_LACKS_SOURCE = re.compile(
    rf"{_CANNOT}(?:answer|provide|respond|find|determine|tell|say)\b[^.]*\b(?:from|in|on|with|without"
    r"|because|as|since)\b[^.]*\b(?:context|passages?|documents?|information)\b",
    re.IGNORECASE,
)
_REFUSAL_WITHIN = 160  # Characters from the start of a reply.

_GAP = rf"[{re.escape(DECORATION)}]*"
_INLINE_GAP = "[{}]*".format(re.escape(DECORATION.replace("\n", "")))
_LEAD_IN = (
    rf"(?:(?:the|this|my)(?: (?!{NEGATION} )\w+){{0,2}}(?: of (?:the|this) \w+)? is|it is|it['’]s)"
)
_OPENS_CLAUSE = re.compile(rf"(?:\A|[\n.!?:>。：]){_GAP}(?:{_LEAD_IN}{_GAP})?\(?\Z", re.IGNORECASE)
_CLOSES_CLAUSE = re.compile(
    rf"{_INLINE_GAP}(?:\Z|[\n.,;!()<–—。，！]|- |:(?!{_GAP}(?:{NEGATION}|0)\b)"
    r"|(?:because|since|sentiment)\b)",
    re.IGNORECASE,
)
_ASSERTED = re.compile(rf"\b(?<!there )(?:is|are|was|be|say|actually){_GAP}\Z", re.IGNORECASE)
_NEGATED = re.compile(rf"\b{NEGATION}(?: \w+)?[ -]{_GAP}\Z", re.IGNORECASE)
_CONTRAST = re.compile(r"\b(?:but|however|yet|although|though|except)\b", re.IGNORECASE)
_STANDS_ALONE = re.compile(rf"{_INLINE_GAP}(?:[!。！]|\.(?<!\d\.)|\.?[ \t\r]*(?:\n|\Z))")
_ENDS_SENTENCE = re.compile(rf"{_INLINE_GAP}(?:\Z|[\n.!。！])")
_LOOK_BACK = 100  # Characters before a label.
_MAY_REVERSE = re.compile(rf"{NEGATION}|but|however|except|unless|\?|.*\d.*", re.IGNORECASE)
# What may begin a part that only adds to an answer. Any other word may turn it round.
_ADDITION_START = re.compile("[.,;:!。，(–—]|for|in|at|on|to|with|and|when|because|since")
_STOP, _STOPS = ".", (".", ",", ";", "!", "。")
_OUTER_MARKS = " \t\r\n\"'*`“”"


class UnusableReply(ModelError):
    """A reply that must not be scored. `position` is its request's place in the batch."""

    position = 0


class ConflictingLabels(UnusableReply):
    """A reply that gives a label and then contradicts it."""


class LabelMention(NamedTuple):
    """A label in a reply: its column among the scores, and its span in the reply."""

    column: int
    start: int
    end: int


@contextmanager
def naming_input(inputs: Sequence[Input]) -> Iterator[None]:
    """Turn an `UnusableReply` into a `ModelError` that quotes the input which got it."""
    try:
        yield
    except UnusableReply as error:
        raise ModelError(
            f"There is no answer for {quote(inputs[error.position], 200)}. {error} If only edits "
            'fail, keep more of the text in them: method="occlusion", a larger unit, or fixed=.'
        ) from None


def opens_reasoning(reply: str) -> bool:
    """Tell whether a reply begins with a reasoning block, such as <think>."""
    return _REASONING_START.match(reply) is not None


def reasoning_end(reply: str) -> int:
    """Return where a reply goes on after its reasoning, or 0 if no block is closed."""
    return max((each.end() for each in _REASONING_END.finditer(reply)), default=0)


def is_refusal(answer: str) -> bool:
    """Tell whether an answer begins with one of the usual English refusals."""
    return bool(_REFUSAL.search(answer, 0, _REFUSAL_WITHIN) and not _LACKS_SOURCE.search(answer))


def extract_answer(reply: str) -> str:
    """Return the reply after any reasoning. Raise `UnusableReply` if empty or a refusal."""
    answer = reply[reasoning_end(reply) :]
    if opens_reasoning(answer):
        raise UnusableReply(f"The reply ended within the model's reasoning. {RAISE_LIMIT}")
    if not answer.strip():
        raise UnusableReply("The reply is empty. Change the prompt, or raise max_tokens.")
    if is_refusal(answer):
        raise UnusableReply(f"The model refused: {quote(answer)}. Change the prompt or the model.")
    return answer


def parse_label(reply: str, labels: Sequence[str], *, runs_on: bool = False) -> LabelMention:
    """Return the label that stands as a clause of its own, with nothing later against it.

    `runs_on` is for a model that continues a text without end, whose answer is its first line.
    Without such a label it raises `UnusableReply`, as `ConflictingLabels` for a contradiction.
    """
    answer = extract_answer(reply)
    if runs_on:
        answer = answer.lstrip()
    offset = len(reply) - len(answer)
    if runs_on:  # The last word may be incomplete, so the end of the text closes no clause.
        answer = answer[: answer.find("\n") + 1] or f"{answer}…"
    mentions = _mentions(answer, labels)

    def follows(pattern: re.Pattern[str], mention: LabelMention) -> bool:
        """Tell whether the text before a mention ends in a pattern."""
        start = max(0, mention.start - _LOOK_BACK)
        before = answer[start : mention.start]
        return pattern.search(f"…{before}" if start else before) is not None

    def closes_clause(mention: LabelMention) -> bool:
        """Tell whether a clause ends after a mention."""
        listed = runs_on and any(each.start == mention.end + 1 for each in mentions)
        return listed or _CLOSES_CLAUSE.match(answer, mention.end) is not None

    def contradicts(mention: LabelMention, column: int) -> bool:
        """Tell whether a later mention goes against the label of this column."""
        if follows(_NEGATED, mention) and not follows(_OPENS_CLAUSE, mention):
            return mention.column == column
        if mention.column == column:
            return False
        # After a label that stands alone, "the start is negative, ..." only gives its reasons.
        asserted = follows(_ASSERTED, mention) or (closes_clause(mention) and not runs_on)
        ends = _ENDS_SENTENCE.match(answer, mention.end) is not None
        return (follows(_OPENS_CLAUSE, mention) and closes_clause(mention)) or (asserted and ends)

    def is_qualified(label: LabelMention) -> bool:
        """Tell whether a label within a sentence may be about less than the whole input."""
        leads = not answer[: label.start].strip(DECORATION)
        if leads and _STANDS_ALONE.match(answer, label.end):
            return False
        rest, name = answer[label.end :], re.escape(labels[label.column])
        others = any(x.start > label.start and x.column != label.column for x in mentions)
        # "Yes, there is no doubt" gives one label, but "1. ..." may begin a list.
        others &= not leads or labels[label.column].isdecimal()
        negated = re.search(rf"\b(?:in|un|non-?){name}\b", rest, re.IGNORECASE)
        is_said_again = not others and any(x.start > label.start for x in candidates)
        return not (runs_on or is_said_again) and bool(others or negated or _CONTRAST.search(rest))

    candidates = [x for x in mentions if follows(_OPENS_CLAUSE, x) and closes_clause(x)]
    if not candidates or _UNDECIDED.search(answer, 0, _REFUSAL_WITHIN):
        raise UnusableReply(
            f"The reply {quote(answer)} gives none of {quote_all(labels)} as its answer. Make the "
            f"template ask for just the label, also where the text is incomplete. {USE_VERDICT}"
        )
    first = candidates[0]
    later = (each for each in mentions if each.start > first.start)
    if is_qualified(first) or any(contradicts(each, first.column) for each in later):
        raise ConflictingLabels(
            f"The reply {quote(answer, 200)} gives {quote(labels[first.column])} and then "
            f"qualifies or contradicts it. Make the template ask for just the label. {USE_VERDICT}"
        )
    return LabelMention(first.column, offset + first.start, offset + first.end)


def _mentions(text: str, labels: Sequence[str]) -> list[LabelMention]:
    """Find each label that occurs as whole words. Of two that overlap, the longer counts."""
    order = sorted(range(len(labels)), key=lambda column: -len(labels[column]))
    choices = "|".join(f"({re.escape(labels[column])})" for column in order)
    pattern = rf"(?<![^\W_])(?<!\d[.,])(?:{choices})(?![^\W_]|[-'’_]\w|[.,]\d)"
    return [
        LabelMention(order[(each.lastindex or 1) - 1], *each.span())
        for each in re.finditer(pattern, text, re.IGNORECASE)
    ]


def answer_agreement(output: str, reply: str, *, output_cut: bool, reply_cut: bool) -> float:
    """Score how far a reply gives the same answer as the output.

    It is 1 for the same words in the same order, and 0 where any word is changed, added or dropped.
    Where one only adds a clause to the other, with no negation or number, it is 0.5. Of an output
    that was cut at the token limit, only that beginning is compared.
    """
    expected, actual = _words(output), _words(reply)
    if output_cut:
        # A beginning that ends a clause is matched by any end of that clause.
        expected, actual = (
            [_STOP if x in _STOPS else x for x in each] for each in (expected, actual)
        )
        if not reply_cut and actual[-1:] != [_STOP]:
            actual.append(_STOP)
        if actual[: len(expected)] == expected:
            return 1
    expected, actual = _without_stop(expected), _without_stop(actual)
    shared = min(len(expected), len(actual))
    if expected[:shared] != actual[:shared] or any(map(_MAY_REVERSE.fullmatch, actual[shared:])):
        return 0
    if reply_cut and len(actual) <= len(expected):
        raise UnusableReply(f"The reply was cut before it could be compared. {RAISE_LIMIT}")
    if not shared or any(map(_MAY_REVERSE.fullmatch, expected[shared:])):
        return float(expected == actual)
    rest = expected[shared:] or actual[shared:]
    if not rest:
        return 1
    return 0.5 if _ADDITION_START.fullmatch(rest[0]) else 0


def _words(text: str) -> list[str]:
    """Return the folded words, without bold type or outer quotes. Mixed case ("mW") is kept."""
    text = text.replace("**", "").strip(_OUTER_MARKS)
    words = (text[start:end] for start, end in breaks.words(text))
    return [word.casefold() if word.istitle() or word.isupper() else word for word in words]


def _without_stop(words: list[str]) -> list[str]:
    return words[:-1] if len(words) > 1 and words[-1] in _STOPS else words
