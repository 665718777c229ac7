"""Comparing two answers, where a model cannot score a given text."""

import re

from whyso.models.language.replies import NEGATION, RAISE_LIMIT, NoAnswer
from whyso.units import breaks

_MAY_REVERSE = re.compile(rf"{NEGATION}|but|however|except|unless|\?|.*\d.*", re.IGNORECASE)
_OUTER = " \t\r\n\"'*`“”"


def agreement(output: str, reply: str, *, output_cut: bool, reply_cut: bool) -> float:
    """1 for the same words in the same order, and 0 where any word is changed, added or dropped.

    Where one only goes on after the other, with no negation or number, it is 0.5. Of an output
    that was cut at the token limit, only that beginning is compared.
    """
    ours, theirs = (_words(each, whole=not (output_cut or reply_cut)) for each in (output, reply))
    shared = min(len(ours), len(theirs))
    if ours[:shared] != theirs[:shared]:
        return 0
    if output_cut and len(theirs) >= len(ours):
        return 1
    if any(map(_MAY_REVERSE.fullmatch, theirs[shared:])):
        return 0
    if reply_cut and len(theirs) <= len(ours):
        raise NoAnswer(f"The reply was cut before it could be compared. {RAISE_LIMIT}")
    if any(map(_MAY_REVERSE.fullmatch, ours[shared:])):
        return 0
    return 1 if ours == theirs else 0.5


def _words(text: str, *, whole: bool) -> list[str]:
    """Without bold type, outer quotes or a last full stop. Mixed case, as in "mW", is kept."""
    text = text.replace("**", "").lstrip(_OUTER).rstrip(_OUTER + ".!。" * whole) or text
    words = (text[start:end] for start, end in breaks.words(text))
    return [word.casefold() if word.istitle() or word.isupper() else word for word in words]
