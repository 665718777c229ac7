"""Comparing two answers, where a model cannot score a given text."""

import re

from whyso.models.language.replies import NEGATION, RAISE_LIMIT, UnusableReply
from whyso.units import breaks

_MAY_REVERSE = re.compile(rf"{NEGATION}|but|however|except|unless|\?|.*\d.*", re.IGNORECASE)
# What may begin a part that only adds to an answer. Any other word may turn it round.
_ADDITION_STARTS = {
    *".,;:!。，(–—",
    "for",
    "in",
    "at",
    "on",
    "to",
    "with",
    "and",
    "when",
    "because",
    "since",
}
_STOP, _STOPS = ".", (".", ",", ";", "!", "。")
_OUTER_MARKS = " \t\r\n\"'*`“”"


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
    return 0.5 if rest[0] in _ADDITION_STARTS else 0


def _words(text: str) -> list[str]:
    """Return the folded words, without bold type or outer quotes. Mixed case ("mW") is kept."""
    text = text.replace("**", "").strip(_OUTER_MARKS)
    words = (text[start:end] for start, end in breaks.words(text))
    return [word.casefold() if word.istitle() or word.isupper() else word for word in words]


def _without_stop(words: list[str]) -> list[str]:
    return words[:-1] if len(words) > 1 and words[-1] in _STOPS else words
