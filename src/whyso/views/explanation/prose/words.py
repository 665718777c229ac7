"""What everyday words call the parts of an input."""

from collections.abc import Sequence
from unicodedata import category

from whyso.core.explanation import Explanation
from whyso.formatting import feature_name, joined, ordinal
from whyso.views.explanation.names import (
    distinct_texts,
    feature_noun,
    field_title,
    occurrences,
    quoted_names,
)

MAX_PLAIN_NAMES = 6
_NAMES_OF_MANY = 3
_MAX_NAME_LENGTH = 56
_EVERYDAY_NOUNS = ("word", "character", "sentence", "line", "paragraph", "region")


def plain_names(why: Explanation) -> list[str]:
    """Return each feature, named so that a reader can find it in the input."""
    if why.image:
        return quoted_names(why)
    names, texts = [], distinct_texts(why, _MAX_NAME_LENGTH)
    for feature, text, (place, total) in zip(why.features, texts, occurrences(why), strict=True):
        words = [ordinal(place)] if total > 1 else []
        # A lone comma in quotes is easily misread.
        if feature.spans and all(category(character)[0] == "P" for character in feature.text):
            words.append("punctuation mark" if words else "punctuation")
        if why.run.unit.endswith("bag") and len(feature.spans) > 1:
            words.insert(0, "every")
        elif words:
            words.insert(0, "the")
        words.append(f"“{feature_name(text, _MAX_NAME_LENGTH)}”")
        if len(why.fields) > 1 and feature.spans:
            kind = "the field " if isinstance(feature.field, str) else ""
            words.append(f"(in {kind}{field_title(feature.field)})")
        names.append(" ".join(words))
    return names


def plain_list(why: Explanation, features: Sequence[int]) -> str:
    """Return some features in the order given. Of many, their number and the first few."""
    names = plain_names(why)
    if len(features) <= MAX_PLAIN_NAMES:
        return joined([names[at] for at in features])
    total = sum(not feature.parts for feature in why.features)
    some = joined([names[at] for at in features[:_NAMES_OF_MANY]])
    return f"{len(features):,} of the {total:,} {plain_noun(why)}s (among them {some})"


def plain_noun(why: Explanation) -> str:
    """Return what one feature is, to someone who has not met tokens or spans."""
    noun = feature_noun(why)
    return noun if noun in _EVERYDAY_NOUNS else "part"
