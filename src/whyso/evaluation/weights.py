"""Weights in the forms that other tools give them, as one number per feature."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from whyso.comparison.agreement import parts_of, row_of
from whyso.core.errors import InputError, quote
from whyso.core.explanation import Explanation
from whyso.core.records import Feature
from whyso.core.segments import Segments
from whyso.core.types import Floats
from whyso.units.matching import find_word
from whyso.units.project import project

_FORMS = (
    "Give a number for each feature, a mapping from words to weights, (token, weight) pairs, "
    "or (start, end, weight) spans."
)


def weights_for(given: Any, segments: Segments) -> Floats:
    """Anything that does not fit the text is refused, never dropped."""
    if isinstance(given, Explanation):
        if given.input != segments.document.input:
            raise InputError("The explanation is of another input. Give them in the rows' order.")
        if parts_of(given) == [*segments.features]:
            return row_of(given)
        weighted = [*zip(parts_of(given), row_of(given).tolist(), strict=True)]
    else:
        given = given.tolist() if hasattr(given, "tolist") else given
        items = [*given.items()] if isinstance(given, Mapping) else given
        if not isinstance(items, list | tuple):
            raise InputError(f"{quote(given)} is not a set of weights. {_FORMS}")
        if items and all(isinstance(item, Real) for item in items):
            if len(items) != len(segments):
                raise InputError(
                    f"There are {len(items):,} weights for {len(segments):,} features. {_FORMS}"
                )
            return _finite(np.array(items, dtype=float))
        weighted = [*_placed(items, segments, in_order=not isinstance(given, Mapping))]
    return _finite(project(weighted, segments.features, segments.document.texts))


def _finite(weights: Floats) -> Floats:
    if not np.isfinite(weights).all():
        raise InputError("A weight is NaN or infinite. Give finite numbers.")
    return weights


def _placed(
    items: Sequence[Any], segments: Segments, *, in_order: bool
) -> Iterator[tuple[Feature, float]]:
    texts = segments.document.texts
    for item in items:
        if not (
            isinstance(item, list | tuple) and 2 <= len(item) <= 4 and isinstance(item[-1], Real)
        ):
            raise InputError(f"{quote(item)} is not a weight. {_FORMS}")
    if all(len(item) == 2 and isinstance(item[0], str) for item in items):
        yield from (in_order and _tokens(items, segments)) or _words(items, segments)
        return
    for *place, weight in items:
        whole: list[Any] = [next(iter(texts)) if len(texts) == 1 else None, *place]
        name, *span = whole[-3:] if len(place) > 1 else whole
        sound = len(span) == 2 and all(isinstance(bound, Integral) for bound in span)
        if not (
            sound
            and isinstance(name, str | int)
            and name in texts
            and 0 <= span[0] <= span[1] <= len(texts[name])
        ):
            raise InputError(
                f"{quote(place)} is not a span of the text. Give (start, end, weight), or for a "
                "pair of texts (0 or 1, start, end, weight)."
            )
        yield Feature("", name, ((int(span[0]), int(span[1])),)), float(weight)


def _tokens(items: Sequence[Any], segments: Segments) -> list[tuple[Feature, float]]:
    """Empty unless the tokens spell the whole input, white space and letter case aside."""
    texts = segments.document.texts
    places = [(name, at) for name in texts for at, c in enumerate(texts[name]) if not c.isspace()]
    found, done = [], 0
    for token, weight in items:
        letters = "".join(token.split())
        own, done = places[done : done + len(letters)], done + len(letters)
        if "".join(texts[name][at] for name, at in own).lower() != letters.lower():
            return []
        if own:
            spans = tuple((at, at + 1) for name, at in own if name == own[0][0])
            found.append((Feature("", own[0][0], spans), float(weight)))
    return found if done == len(places) else []


def _words(items: Sequence[Any], segments: Segments) -> Iterator[tuple[Feature, float]]:
    """A word's weight is shared among its occurrences, in the same letter case if it has any."""
    texts = segments.document.texts
    for word, weight in items:
        every = (
            [(name, span) for name in texts for span in find_word(word, texts[name])]
            if word.strip()
            else []
        )
        places = [
            (name, span) for name, span in every if texts[name][slice(*span)] == word
        ] or every
        if not places:
            raise InputError(
                f"The weights name {quote(word)}, which the text does not hold. {_FORMS}"
            )
        yield from (
            (Feature("", name, (span,)), float(weight) / len(places)) for name, span in places
        )
