"""Which source sentences hold the words of a claim. This costs no call, and proves nothing."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from whyso.citations.claims import is_content
from whyso.citations.context import Context
from whyso.core.types import Floats, Masks
from whyso.models.language.recurrence import stem
from whyso.units import breaks

_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrt"/\\])+')
_QUESTION_WEIGHT = 0.5  # Beside the claim's own words.
_MIN_ADDED = 0.15  # The share of a claim that a further sentence must hold.
_ALIKE = 0.6  # Of the best sentence's share.


class WordOverlap:
    """An index from the stem of each content word to the sentences that hold it.

    Attributes:
        source_of: The position of each sentence's source.
        asked: The stems of the question's content words.
    """

    def __init__(self, context: Context) -> None:
        self.texts = [each.text for each in context.sentences]
        self.source_of = np.array([each.source for each in context.sentences])
        self.asked = stems_of(context.question)
        self._holders = defaultdict[str, list[int]](list)
        for at, text in enumerate(self.texts):
            for each in stems_of(f"{context.sources[self.source_of[at]].title} {text}"):
                self._holders[each].append(at)

    def holding(self, word_stem: str) -> Masks:
        """Tell for each sentence whether it holds a stem."""
        found = np.zeros(len(self.texts), dtype=bool)
        found[self._holders.get(word_stem, [])] = True
        return found

    def scores(self, stems: Iterable[str]) -> Floats:
        """Return each sentence's share of some stems, of which a rare one counts more."""
        found, total = np.zeros(len(self.texts)), 0.0
        for each in sorted({*stems}):
            if holders := self._holders.get(each):
                found[holders] += (rarity := np.log(1 + len(self.texts) / len(holders)))
                total += rarity
        return found / (total or 1)

    def closest(self, claim: str, most: int) -> list[int]:
        """Return the sentences that share most with a claim, and those that hold the rest of it."""
        stems = stems_of(claim)
        own = self.scores(stems - self.asked or stems)
        own = own if own.any() else self.scores(stems)
        rank = own + _QUESTION_WEIGHT * self.scores(self.asked)
        order = [at for at in np.argsort(-rank, kind="stable").tolist() if own[at]]
        found, missing = order[:1], stems - self.asked
        while found and len(found) < most:
            missing -= stems_of(self.texts[found[-1]])
            rest = self.scores(missing)
            rest[found] = 0
            if not rest.any() or own[rest.argmax()] < _MIN_ADDED:
                break
            found.append(int(rest.argmax()))
        alike = (at for at in order if at not in found and own[at] >= _ALIKE * own.max())
        return [*found, *alike][:most]


def stems_of(text: str) -> set[str]:
    """Return the stems of a text's content words."""
    text = unescaped(text)
    words = (text[start:end] for start, end in breaks.words(text))
    return {stem(word) for word in words if is_content(word)}


def unescaped(text: str) -> str:
    """Return a text with the characters that JSON's escapes stand for, as in a tool's result."""
    return _ESCAPES.sub(lambda x: json.loads(f'"{x[0]}"'), text).encode(errors="replace").decode()
