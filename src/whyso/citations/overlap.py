"""Which source sentences hold the words of a claim. This costs no call, and proves nothing."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from whyso.citations.claims import is_content
from whyso.citations.context import Context
from whyso.core.segments import Segments
from whyso.core.types import Floats, Masks
from whyso.models.language.recurrence import stem
from whyso.units import breaks


class WordOverlap:
    """An index from the stem of each content word to the sentences that hold it.

    Attributes:
        source_of: The position of each sentence's source.
        asked: The stems of the question's content words.
    """

    def __init__(self, context: Context, segments: Segments) -> None:
        position = {source.field: at for at, source in enumerate(context.sources)}
        self.texts = [feature.text for feature in segments.features]
        self.source_of = np.array([position[feature.field] for feature in segments.features])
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


def stems_of(text: str) -> set[str]:
    """Return the stems of a text's content words."""
    words = (text[start:end] for start, end in breaks.words(text))
    return {stem(word) for word in words if is_content(word)}
