"""Comparing two answers, where a model cannot score a given text."""

import re

from whyso.models.language.replies import NEGATION, RAISE_LIMIT, NoAnswer
from whyso.units import breaks

_MAY_REVERSE = re.compile(rf"{NEGATION}|but|however|except|unless|\?|.*\d.*", re.IGNORECASE)
# What may begin a part that only adds to an answer. Any other word may turn it round.
_ADDS = {*".,;:!。，(–—", "for", "in", "at", "on", "to", "with", "and", "when", "because", "since"}
_STOP, _STOPS = ".", (".", ",", ";", "!", "。")
_OUTER = " \t\r\n\"'*`“”"


def agreement(output: str, reply: str, *, output_cut: bool, reply_cut: bool) -> float:
    """1 for the same words in the same order, and 0 where any word is changed, added or dropped.

    Where one only adds a clause to the other, with no negation or number, it is 0.5. Of an output
    that was cut at the token limit, only that beginning is compared.
    """
    ours, theirs = _words(output), _words(reply)
    if output_cut:
        # A beginning that ends a clause is matched by any end of that clause.
        ours, theirs = ([_STOP if x in _STOPS else x for x in each] for each in (ours, theirs))
        theirs += [_STOP] * (not reply_cut and theirs[-1:] != [_STOP])
        if theirs[: len(ours)] == ours:
            return 1
    ours, theirs = _without_stop(ours), _without_stop(theirs)
    shared = min(len(ours), len(theirs))
    if ours[:shared] != theirs[:shared] or any(map(_MAY_REVERSE.fullmatch, theirs[shared:])):
        return 0
    if reply_cut and len(theirs) <= len(ours):
        raise NoAnswer(f"The reply was cut before it could be compared. {RAISE_LIMIT}")
    if not shared or any(map(_MAY_REVERSE.fullmatch, ours[shared:])):
        return float(ours == theirs)
    rest = ours[shared:] or theirs[shared:]
    return 0.5 * (rest[0] in _ADDS) if rest else 1


def _words(text: str) -> list[str]:
    """Without bold type or outer quotes. Mixed case, as in "mW", is kept."""
    text = text.replace("**", "").strip(_OUTER)
    words = (text[start:end] for start, end in breaks.words(text))
    return [word.casefold() if word.istitle() or word.isupper() else word for word in words]


def _without_stop(words: list[str]) -> list[str]:
    return words[:-1] if len(words) > 1 and words[-1] in _STOPS else words
