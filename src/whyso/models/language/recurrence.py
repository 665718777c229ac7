"""Telling which words of an answer come back in another reply."""

import re
from collections.abc import Sequence

from whyso.core.types import Span
from whyso.models.language.replies import NEGATION
from whyso.units import breaks

_NEGATION = re.compile(NEGATION, re.IGNORECASE)
_STEM_LENGTH = 5  # "opened" and "opening" are one word.


def stem(word: str) -> str:
    """Return what another form of a word has in common with it. A number keeps its value."""
    folded = word.casefold().removesuffix("'s").removesuffix("’s")
    if not folded.isalpha():
        number = re.sub(r"(?<=\d)[a-z]{1,3}$", "", folded.replace(",", ""))  # Without its unit.
        return number.rstrip("0").rstrip(".") if re.fullmatch(r"\d+\.\d{1,2}", number) else number
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", folded)[:_STEM_LENGTH]


def recurring_words(
    answer: str, words: Sequence[Span], claims: Sequence[Span], reply: str
) -> list[bool]:
    """Tell for each word of an answer whether the reply says it again.

    A claim is looked for in the one or two sentences of the reply that hold most of it. It does
    not come back where just one of the two is negated.
    """
    sentences = [_stems(reply[start:end]) for start, end in breaks.sentences(reply)]
    stems = [stem(answer[start:end]) for start, end in words]
    found = [False] * len(words)
    for low, high in claims:
        own = [at for at, (start, _) in enumerate(words) if low <= start < high]
        wanted = {stems[at] for at in own if any(map(str.isalnum, stems[at]))}
        is_negated = _stems(answer[low:high])[1]
        alike = [held for held, negated in sentences if negated == is_negated]
        best = max(alike, key=lambda held: len(held & wanted), default=set[str]())
        best = best | max(alike, key=lambda held: len(held & wanted - best), default=set[str]())
        for at in own:
            found[at] = stems[at] in best
    return found


def _stems(sentence: str) -> tuple[set[str], bool]:
    """Return the stems of a sentence's words, and whether it is negated."""
    words = [sentence[start:end] for start, end in breaks.words(sentence)]
    return {*map(stem, words)}, any(map(_NEGATION.fullmatch, words))
