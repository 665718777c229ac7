"""How far two explanations of one input agree."""

import numpy as np
from scipy import stats

from whyso.core.bodies import Weights
from whyso.core.explanation import Explanation
from whyso.core.phrases import per_word
from whyso.core.records import Feature, same_label
from whyso.core.types import Floats
from whyso.methods.stability import top_features
from whyso.units import breaks


def agreement(one: Explanation, other: Explanation) -> tuple[float | None, float | None]:
    """The share of the leading features in common, and the rank correlation of the weights.

    Signs count only where both have them, for the same label.
    """
    alike = _parts(one) == _parts(other)
    if not alike and one.image:
        return None, None
    rows = [_row(why) if alike else _by_word(why) for why in (one, other)]
    weighed = [isinstance(why.body, Weights) for why in (one, other)]
    signed = all(weighed) and all(why.inside is None or why.inside.signed for why in (one, other))
    if not (signed and same_label(one.target, other.target)):
        rows = [np.abs(row) for row in rows]
    first, second = (
        {
            (at, row[at] > 0)
            for at in (top_features(np.abs(row)) if has_weights else np.flatnonzero(row))
        }
        for row, has_weights in zip(rows, weighed, strict=True)
    )
    overlap = len(first & second) / min(len(first), len(second)) if first and second else None
    # Rounded, or the dust in weights that are equal would set their order.
    left, right = (np.round(row / (np.abs(row).max() or 1), 9) for row in rows)
    if not (all(weighed) and np.ptp(left) and np.ptp(right)):
        return overlap, None
    return overlap, float(np.clip(stats.spearmanr(left, right).statistic, -1, 1))


def _parts(why: Explanation) -> list[Feature]:
    return [feature for feature in why.features if not feature.parts]


def _row(why: Explanation) -> Floats:
    if isinstance(why.body, Weights):
        return per_word(why.weights, why.features)
    return np.isin(np.arange(len(why.features)), why.body.chosen or ()).astype(float)


def _by_word(why: Explanation) -> Floats:
    """For inputs that were cut in different ways: each weight, spread over its characters."""
    weighted, found = [*zip(_parts(why), _row(why), strict=True)], []
    for field in why.fields:
        own = [(feature, weight) for feature, weight in weighted if feature.field == field.name]
        if not isinstance(field.value, str):
            found.append(sum(weight for _, weight in own))
            continue
        spread = np.zeros(len(field.value))
        for feature, weight in own:
            spans = feature.spans or ((0, len(spread)),)
            for start, end in spans:
                spread[start:end] = weight / max(1, sum(b - a for a, b in spans))
        found += [spread[start:end].sum() for start, end in breaks.words(field.value)]
    return np.array(found, dtype=float)
