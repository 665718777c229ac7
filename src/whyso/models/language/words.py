"""An output's words, and which tokens make each."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from whyso.core.types import Indices, Span
from whyso.units import breaks


def words_of(text: str, ends: Sequence[int]) -> tuple[list[Span], Indices]:
    """The words, and the first token of each. Words that share a token are one.

    White space goes with the word after it, as in most tokenizers.
    """
    words = breaks.words(text)
    starts = np.array([start for start, _ in words])
    stops = np.array([end for _, end in words])
    before, after = np.array([0, *ends[:-1]]), np.array(ends)
    # The first and the last word that each token holds a part of, or else the next.
    first = np.minimum(np.searchsorted(stops, before, side="right"), len(words) - 1)
    last = np.maximum(np.searchsorted(starts, after, side="left") - 1, first)
    tokens = np.flatnonzero(np.r_[True, first[1:] > np.maximum.accumulate(last)[:-1]])
    opening = [0, *first[tokens[1:]].tolist()]
    closing = [*opening[1:], len(words)]
    return [(words[a][0], words[b - 1][1]) for a, b in zip(opening, closing, strict=True)], tokens


def names_of(text: str, spans: Sequence[Span]) -> list[str]:
    """Each differs from the others: a word that comes again is numbered."""
    seen, names = Counter[str](), []
    for start, end in spans:
        seen[word := text[start:end]] += 1
        names.append(word if seen[word] == 1 else f"{word} ({seen[word]})")
    return names
