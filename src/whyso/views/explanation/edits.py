"""The words for an edit: what it left out, and in which way."""

from collections.abc import Sequence

from whyso.core.explanation import Explanation
from whyso.core.records import ReasonTest
from whyso.formatting import feature_name, joined
from whyso.views.explanation.names import removal_name

MAX_EDIT_NAMES = 12
_PARTICIPLES = {"mask": "masked", "fill": "replaced", "mean": "averaged out"}


def left_out(why: Explanation) -> str:
    """Return what became of a feature that an edit did not keep, such as "masked"."""
    return _PARTICIPLES.get(removal_name(why), "left out")


def without(why: Explanation, listed: str) -> str:
    """Return "without “a”", or "with “a” masked" and so on for another way of removal."""
    way = _PARTICIPLES.get(removal_name(why))
    return f"with {listed} {way}" if way else f"without {listed}"


def list_features(why: Explanation, features: Sequence[int], names: Sequence[str]) -> str:
    """Return some features as a list in a sentence."""
    if why.image and len(features) > 1:
        return f"regions {joined([*map(str, features)], MAX_EDIT_NAMES)}"
    return joined([names[index] for index in features], MAX_EDIT_NAMES) or "nothing"


def describe_reason_test(why: Explanation, test: ReasonTest, limit: int = 6) -> str:
    """Return the edit of a test of poor reasons, as in "“he” changed to “she”"."""
    gone, changed = [], []
    for at, feature in enumerate(test.found):
        stand_in = why.run.stand_ins.get(str(feature.field))
        new = test.replacements[at] if test.replacements else stand_in
        name = f"“{feature_name(feature.text, 30)}”"
        if new is None:
            gone.append(name)
        else:
            changed.append(f"{name} changed to “{feature_name(str(new), 30)}”")
    if gone:
        changed.insert(0, f"{joined([*dict.fromkeys(gone)], limit)} {left_out(why)}")
    return joined([*dict.fromkeys(changed)], limit)
