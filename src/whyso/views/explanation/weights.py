"""An explanation's weights as they are shown: which get a bar, and how strong a colour."""

from itertools import repeat

from whyso.core.bodies import Selection
from whyso.core.explanation import Explanation
from whyso.core.main_reasons import Z95, relative_weights
from whyso.views.chart import TOP_FEATURES, BarSpec
from whyso.views.explanation.names import (
    distinct_texts,
    is_exact,
    is_ranking,
    is_signed,
    whereabouts,
)


def entries(why: Explanation) -> list[BarSpec]:
    """Every feature, in reading order."""
    if isinstance(why.body, Selection):
        return []
    stderr = None if is_exact(why) else why.stderr
    reaches = [None] * len(why.features) if stderr is None else (Z95 * stderr).tolist()
    texts = distinct_texts(why, 48)
    return list(
        map(BarSpec, texts, why.weights.tolist(), reaches, whereabouts(why), repeat(is_signed(why)))
    )


def top_indices(why: Explanation) -> list[int]:
    """The features that get a bar."""
    if isinstance(why.body, Selection):
        return []
    return [each.index for each in why.top(TOP_FEATURES) if each.weight]


def strengths(why: Explanation) -> list[float]:
    """Each word's or region's weight, with its share of its phrases', beside the largest."""
    if isinstance(why.body, Selection):
        chosen = set(why.body.chosen or ())
        return [float(index in chosen) for index in range(len(why.features))]
    shares = relative_weights(why.weights, why.stderr, why.features, is_ranking=is_ranking(why))
    return list(shares.tolist())
