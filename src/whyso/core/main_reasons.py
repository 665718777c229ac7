"""Choosing the features that an explanation names as its main reasons."""

from typing import TYPE_CHECKING

import numpy as np

from whyso.core.masks import per_word
from whyso.core.records import Feature
from whyso.core.types import Floats

if TYPE_CHECKING:
    from whyso.core.explanation import Explanation

Z95 = 1.96  # Standard errors to each side, in a 95% interval.
MOST_FOR, MOST_AGAINST = 3, 2
TOP_COUNT = 5  # The most top features.
NOTABLE = 0.2  # As a share of the largest weight.


def is_ranking(why: "Explanation") -> bool:
    """Tell whether the weights are from so few edits that they only rank the features."""
    return why.run.estimator == "excerpts" and why.stderr is not None and bool(why.stderr.any())


def feature_strengths(why: "Explanation") -> Floats:
    """Return the `relative_weights` of an explanation's words or groups."""
    return relative_weights(why.weights, why.stderr, why.features, is_ranking=is_ranking(why))


def word_strengths(why: "Explanation") -> Floats:
    """Return `feature_strengths`, but for each group that of one of its words."""
    strengths = feature_strengths(why)
    counts = [len(each.spans) if each.group else 1 for each in why.features[: len(strengths)]]
    shared = strengths / counts
    return np.asarray(shared * abs(strengths).max() / (abs(shared).max() or 1))


def relative_weights(
    weights: Floats, stderr: Floats | None, features: tuple[Feature, ...], *, is_ranking: bool
) -> Floats:
    """Return each word's weight, with its part of its phrases', as a share of the largest.

    A weight whose interval holds zero may be noise, and counts as 0. Where the weights only rank
    the features, the strongest eighth count all the same. A pool of words
    counts only among the leading few.
    """
    clear = abs(weights) > (0 if stderr is None else Z95 * stderr)
    if is_ranking:
        clear |= abs(weights) >= sorted(abs(weights))[-len(weights) // 8]
    is_pool = np.array([each.group == "pool" for each in features])
    clear &= ~is_pool | (abs(weights) >= np.sort(abs(weights))[-TOP_COUNT:][0])
    largest = abs(per_word(weights, features)).max() or 1
    return np.asarray(per_word(clear * weights, features) / largest).clip(-1, 1)


def main_reasons(shares: Floats, sign: int) -> list[int]:
    """Return the few features that count most for the target (`sign` 1) or against it (-1)."""
    ranked = np.argsort(-sign * shares, kind="stable")[: MOST_FOR if sign > 0 else MOST_AGAINST]
    return [at for at in ranked.tolist() if sign * shares[at] >= NOTABLE]
