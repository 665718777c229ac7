"""Telling whether a claim comes from the sources, by its words' scores with them and without.

That the sources make a claim likelier is not enough: they do so for any claim in their own words.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whyso.citations.game import ClaimGame
from whyso.citations.overlap import WordOverlap, stems_of
from whyso.citations.result import Origin
from whyso.core.types import Floats, Span
from whyso.units import breaks

# In nats.
_MIN_GAIN = 1.5  # Of a word's log-odds, for it to be drawn from the sources.
_NOT_RECURRING = 7.0  # The surprise of a word that an answer written anew lacks.
_EXPECTED = 1.0  # A word with less surprise is what the model would write.
_REMEMBERED = 2.5  # The mean surprise up to which a claim is one that the model would make.
_FROM_OTHER_SOURCE, _FROM_OTHER_SENTENCE = 5.0, 10.0  # The surprise of a word that is out of place.

_MIN_DRAWN = 1 / 3  # Of a clause's words. The rest may be other wording.
_MIN_QUOTE_GAIN = 0.5  # The share of a short quotation's surprise that the sources must remove.
_MAX_QUOTE_WORDS = 6
_QUOTED_WORDS = 3  # So many expected content words in a row show that the model is quoting.
_CLAUSE_START = re.compile(r"[:，]|\b(?:and|but|while|whereas|which|who|because|so)\b")
_CERTAIN = 1e-3


class ScoredWord(NamedTuple):
    """A content word of a claim, and its negative log-probability with all sources and none."""

    span: Span
    text: str
    surprise: float
    surprise_without: float

    @property
    def gain(self) -> float:
        """How far the sources raise its log-odds."""
        with_them, without = np.maximum([self.surprise, self.surprise_without], _CERTAIN)
        return float(np.log(np.expm1(min(without, 99))) - np.log(np.expm1(min(with_them, 99))))


class Grounding(NamedTuple):
    """Where a claim comes from, and those of its words that the sources do not account for."""

    origin: Origin
    unsourced: tuple[Span, ...] = ()


def ground_claims(game: ClaimGame, overlap: WordOverlap) -> list[Grounding]:
    """Tell where each claim comes from. That takes no further call."""
    answer, spans = game.output.text, game.output.spans
    scores = game.game(game.without([], range(game.size)))
    surprises = -scores if game.is_scored else _NOT_RECURRING * (1 - scores)
    found = []
    for claim, content in zip(game.spans, game.content, strict=True):
        words = [ScoredWord(spans[x], answer[slice(*spans[x])], *surprises[:, x]) for x in content]
        if game.output.is_call:  # A name or a value is one piece.
            found.append(Grounding("sources") if words[0].gain >= _MIN_GAIN else _unsourced(words))
        else:
            found.append(_ground_statement(answer, claim, words, overlap))
    return found


def _unsourced(words: Sequence[ScoredWord]) -> Grounding:
    is_remembered = np.mean([word.surprise for word in words]) <= _REMEMBERED
    return Grounding("memory" if is_remembered else "unknown")


def _ground_statement(
    answer: str, claim: Span, words: Sequence[ScoredWord], overlap: WordOverlap
) -> Grounding:
    telling = _telling(words, overlap)
    drawn = [word for word in telling if _is_drawn(word, overlap)]
    if not drawn or _is_unlikely_quotation(answer[slice(*claim)], words, overlap):
        return _unsourced(telling)
    unsourced = [
        word for word in telling if word not in drawn and _is_new_fact(word, claim, overlap)
    ]
    for clause in _clauses(answer, words):
        own = [word for word in clause if word in telling]
        undrawn = [word for word in own if word not in drawn and not _is_held(word, overlap)]
        if len(undrawn) > max(1, (1 - _MIN_DRAWN) * len(own)):
            unsourced += undrawn
        unsourced += _out_of_place(clause, words, overlap)
        unsourced += _breaking_quotation(clause, overlap)
    spans = tuple(sorted({word.span for word in unsourced}))
    return Grounding("partly" if spans else "sources", spans)


def _telling(words: Sequence[ScoredWord], overlap: WordOverlap) -> list[ScoredWord]:
    """Return the words that neither the question nor the words before them give away."""
    new = [word for word in words if not stems_of(word.text) <= overlap.asked] or [*words]
    return [word for word in new if word.surprise_without > _EXPECTED] or new


def _is_held(word: ScoredWord, overlap: WordOverlap) -> bool:
    return bool(_holders(word, overlap).any())


def _holders(word: ScoredWord, overlap: WordOverlap) -> np.ndarray:
    """Tell for each sentence whether it holds a word. A token may have joined several into one."""
    held = [overlap.holding(each) for each in stems_of(word.text)]
    return np.asarray(np.all(held, axis=0) if held else np.zeros(len(overlap.texts), dtype=bool))


def _is_drawn(word: ScoredWord, overlap: WordOverlap) -> bool:
    """Tell whether the sources raise a word that they hold, or lead the model to another."""
    return word.gain >= _MIN_GAIN and (word.surprise < _EXPECTED or _is_held(word, overlap))


def _is_new_fact(word: ScoredWord, claim: Span, overlap: WordOverlap) -> bool:
    """Tell whether a word is a number or a name that no source holds. Those have no synonyms."""
    is_name = word.text[0].isupper() and word.span[0] > claim[0]
    return (is_name or any(map(str.isdigit, word.text))) and not _is_held(word, overlap)


def _is_unlikely_quotation(text: str, words: Sequence[ScoredWord], overlap: WordOverlap) -> bool:
    """Tell whether a claim is a few words of a source, but not ones that the model would choose."""
    quoted = text.rstrip(".。").casefold()
    if len(breaks.words(quoted)) > _MAX_QUOTE_WORDS:
        return False
    is_part = any(
        quoted in (own := each.casefold()) and 2 * len(quoted) < len(own) for each in overlap.texts
    )
    left = sum(word.surprise for word in words)
    before = sum(word.surprise_without for word in words)
    return is_part and left > max(_REMEMBERED, (1 - _MIN_QUOTE_GAIN) * before)


def _clauses(answer: str, words: Sequence[ScoredWord]) -> list[list[ScoredWord]]:
    """Group the words into clauses of two or more, each of which may have a source of its own."""
    clauses: list[list[ScoredWord]] = []
    for word in words:
        goes_on = clauses and not _CLAUSE_START.search(
            answer, clauses[-1][-1].span[1], word.span[0]
        )
        if goes_on or (clauses and len(clauses[-1]) < 2):
            clauses[-1].append(word)
        else:
            clauses.append([word])
    if len(clauses) > 1 and len(clauses[-1]) < 2:
        clauses[-2:] = [clauses[-2] + clauses[-1]]
    return clauses


def _out_of_place(
    clause: Sequence[ScoredWord], claim: Sequence[ScoredWord], overlap: WordOverlap
) -> Iterator[ScoredWord]:
    """Yield the words at which a clause jumps, against the model, from one sentence to another."""
    holders = np.array([_holders(word, overlap) for word in clause])
    support: Floats = np.array([max(word.gain, 0) + 1 for word in clause]) @ holders
    main = int(support.argmax())
    same_source = overlap.source_of == overlap.source_of[main]
    held = [(word, own) for word, own in zip(clause, holders, strict=True) if own.any()]
    for at, (word, own) in enumerate(held):
        # What a claim begins with is always a surprise, unless its sentence names something else.
        if own[main] or (word == claim[0] and not _names_another(overlap.texts[main], claim)):
            continue
        back = [
            after for after, its in held[at + 1 : at + 2] if its[main] and after.gain < _MIN_GAIN
        ]
        bar = _FROM_OTHER_SENTENCE if (own & same_source).any() else _FROM_OTHER_SOURCE
        if max(each.surprise for each in (word, *back)) >= bar:
            yield word


def _breaking_quotation(clause: Sequence[ScoredWord], overlap: WordOverlap) -> Iterator[ScoredWord]:
    """Yield each word of the sources that stands where the model was quoting something else.

    Skipping ahead within the quoted sentence only shortens it.
    """
    for at, word in enumerate(clause[_QUOTED_WORDS:], _QUOTED_WORDS):
        before = clause[at - _QUOTED_WORDS : at]
        is_against = word.surprise >= _FROM_OTHER_SENTENCE and word.gain < _MIN_GAIN
        if is_against and all(each.surprise < _EXPECTED for each in before):
            quoted = np.all([_holders(each, overlap) for each in before], axis=0)
            rests = (overlap.texts[x].partition(before[-1].text)[2] for x in np.flatnonzero(quoted))
            if _is_held(word, overlap) and not any(word.text in rest for rest in rests):
                yield word


def _names_another(sentence: str, claim: Sequence[ScoredWord]) -> bool:
    """Tell whether a sentence holds a name that the claim lacks."""
    said = {each for word in claim for each in stems_of(word.text)}
    names = (sentence[a:b] for a, b in breaks.words(sentence) if sentence[a].isupper())
    return any(stems_of(name) - said for name in names)
