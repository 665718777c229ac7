"""What everyday words call the parts of an input."""

from collections import Counter
from collections.abc import Sequence
from unicodedata import category

from whyso.core.explanation import Explanation
from whyso.formatting import feature_name, joined, ordinal
from whyso.views.explanation.names import distinct_texts, field_title, noun, quoted

MOST_NAMES = 6
_NAMES_OF_MANY = 3
_LONGEST_NAME = 56


def names_of(why: Explanation) -> list[str]:
    """Each feature, named so that a reader can find it in the input."""
    if why.image:
        return quoted(why)
    totals = Counter((feature.field, feature.text) for feature in why.features)
    seen: Counter[object] = Counter()
    names = []
    for feature, text in zip(why.features, distinct_texts(why, _LONGEST_NAME), strict=True):
        seen[key := (feature.field, feature.text)] += 1
        words = [ordinal(seen[key])] if totals[key] > 1 else []
        # A lone comma in quotes is easily misread.
        if feature.spans and all(category(character)[0] == "P" for character in feature.text):
            words.append("punctuation mark" if words else "punctuation")
        name = " ".join(["the"] * bool(words) + words + [f"“{feature_name(text, _LONGEST_NAME)}”"])
        if why.run.unit.endswith("bag") and len(feature.spans) > 1:
            name = f"every {name.removeprefix('the ')}"
        if len(why.fields) > 1 and feature.spans:
            kind = "the field " * isinstance(feature.field, str)
            name += f" (in {kind}{field_title(feature.field)})"
        names.append(name)
    return names


def listed(why: Explanation, features: Sequence[int]) -> str:
    """Some features, in the order given. Of many, their number and the first few."""
    names = names_of(why)
    if len(features) <= MOST_NAMES:
        return joined([names[at] for at in features])
    total = sum(not feature.parts for feature in why.features)
    some = joined([names[at] for at in features[:_NAMES_OF_MANY]])
    return f"{len(features):,} of the {total:,} {part_of(why)}s (among them {some})"


def part_of(why: Explanation) -> str:
    """What one feature is, to someone who has not met tokens or spans."""
    one = noun(why)
    return (
        one if one in ("word", "character", "sentence", "line", "paragraph", "region") else "part"
    )
