"""What everyday words call the parts of an input."""

from unicodedata import category

from whyso.core.explanation import Explanation
from whyso.views.explanation.names import noun, quoted

MOST_NAMES = 6


def names_of(why: Explanation) -> list[str]:
    """A lone comma in quotes is easily misread."""
    signs = (f.spans and all(category(c)[0] == "P" for c in f.text) for f in why.features)
    return [
        "the punctuation " * bool(is_sign) + name
        for is_sign, name in zip(signs, quoted(why), strict=True)
    ]


def part_of(why: Explanation) -> str:
    """What one feature is, to someone who has not met tokens or spans."""
    one = noun(why)
    return (
        one if one in ("word", "character", "sentence", "line", "paragraph", "region") else "part"
    )
