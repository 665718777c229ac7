"""Converting weights in the forms that other tools give to one number per feature."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from whyso.comparison.agreement import feature_values, features_without_phrases
from whyso.core.errors import InputError, quote
from whyso.core.explanation import Explanation
from whyso.core.records import Feature
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Floats
from whyso.units.matching import find_word
from whyso.units.project import project

_FORMS = (
    "Give a number for each feature, a mapping from words to weights, (token, weight) pairs, "
    "or (start, end, weight) spans."
)

_Texts: TypeAlias = Mapping[FieldName, str]
_WeightedSpans: TypeAlias = list[tuple[Feature, float]]


def align_weights(given: Any, segments: Segments) -> Floats:
    """Return one weight per feature. What does not fit the text is refused, never dropped."""
    texts = segments.document.texts
    if isinstance(given, Explanation):
        if given.input != segments.document.input:
            raise InputError("The explanation is of another input. Give them in the rows' order.")
        features, values = features_without_phrases(given), feature_values(given)
        if features == [*segments.features]:
            return values
        weighted = [*zip(features, values.tolist(), strict=True)]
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
            return _check_finite(np.array(items, dtype=float))
        weighted = _locate(items, texts, ordered=not isinstance(given, Mapping))
    return _check_finite(project(weighted, segments.features, texts))


def _check_finite(weights: Floats) -> Floats:
    if not np.isfinite(weights).all():
        raise InputError("A weight is NaN or infinite. Give finite numbers.")
    return weights


def _locate(items: Sequence[Any], texts: _Texts, *, ordered: bool) -> _WeightedSpans:
    """Find where in the texts each weight belongs. Only `ordered` items can be tokens."""
    for item in items:
        if not (
            isinstance(item, list | tuple) and 1 < len(item) < 5 and isinstance(item[-1], Real)
        ):
            raise InputError(f"{quote(item)} is not a weight. {_FORMS}")
    if not all(len(item) == 2 and isinstance(item[0], str) for item in items):
        return [(_read_span(place, texts), float(weight)) for *place, weight in items]
    tokens = _locate_tokens(items, texts) if ordered else []
    return tokens or _locate_words(items, texts)


def _read_span(place: list[Any], texts: _Texts) -> Feature:
    field = [*texts] if len(texts) == 1 and len(place) == 2 else []
    match [*field, *place]:
        case [str() | int() as name, Integral() as first, Integral() as last] if name in texts:
            if 0 <= (start := int(first)) <= (end := int(last)) <= len(texts[name]):
                return Feature("", name, ((start, end),))
    raise InputError(
        f"{quote(place)} is not a span of the text. Give (start, end, weight), or for a "
        "pair of texts (0 or 1, start, end, weight)."
    )


def _locate_tokens(items: Sequence[Any], texts: _Texts) -> _WeightedSpans:
    """Return an empty list unless the tokens spell the whole input, spaces and case aside."""
    places = [(name, at) for name in texts for at, c in enumerate(texts[name]) if not c.isspace()]
    found, done = [], 0
    for token, weight in items:
        letters = "".join(token.split())
        own = places[done : done + len(letters)]
        done += len(letters)
        if "".join(texts[name][at] for name, at in own).lower() != letters.lower():
            return []
        if own:
            field = own[0][0]
            spans = tuple((at, at + 1) for name, at in own if name == field)
            found.append((Feature("", field, spans), float(weight)))
    return found if done == len(places) else []


def _locate_words(items: Sequence[Any], texts: _Texts) -> _WeightedSpans:
    """Share each word's weight among its occurrences: those in the same case, if there are any."""
    found = []
    for word, weight in items:
        places = [(name, span) for name in texts for span in find_word(word, texts[name])]
        if not (word.strip() and places):
            raise InputError(
                f"The weights name {quote(word)}, which the text does not hold. {_FORMS}"
            )
        same_case = [(name, span) for name, span in places if texts[name][slice(*span)] == word]
        places = same_case or places
        found += [
            (Feature("", name, (span,)), float(weight) / len(places)) for name, span in places
        ]
    return found
