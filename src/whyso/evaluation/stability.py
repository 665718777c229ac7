"""The similarity of two sets of weights, and an edit that should not change them."""

from dataclasses import replace
from itertools import compress

import numpy as np

from whyso.comparison.agreement import rank_correlation
from whyso.core.errors import InputError
from whyso.core.types import Floats
from whyso.data.examples import Example
from whyso.evaluation.faithfulness import ranking
from whyso.evaluation.instance import Instance
from whyso.methods.stability import TOP_COUNT

_DELETIONS_TRIED = 12
_MAX_SCORE_CHANGE = 0.05


def correlations(first: Floats, second: Floats) -> dict[str, float]:
    """Return the rank correlations of the weights, and of their sizes."""
    sizes = _correlation(np.abs(first), np.abs(second))
    return {"signed": _correlation(first, second), "sizes": sizes}


def similarity(first: Floats, second: Floats) -> dict[str, float]:
    """Return the Jaccard index of the top features (at most half), and the rank correlation."""
    count = max(1, min(TOP_COUNT, len(first) // 2))
    a, b = (set(ranking(np.abs(weights).round(12))[:count]) for weights in (first, second))
    return {"top": len(a & b) / len(a | b), "order": _correlation(first, second)}


def harmless_edit(instance: Instance) -> tuple[Example, int]:
    """Return the row without a feature that the model all but ignores, and that feature's index."""
    game, texts = instance.game, [feature.text for feature in instance.segments.features]
    tried = np.random.default_rng(instance.seed).permutation(game.size)[:_DELETIONS_TRIED]
    masks = game.without(tried[:, None].tolist())
    scores = game(masks)
    scale = 1 if game.output == "probability" else np.abs(game.intact).max()
    changes = np.abs(scores - game.intact).max(axis=1)
    same_label = scores.argmax(axis=1) == game.intact.argmax()
    harmless = (changes <= _MAX_SCORE_CHANGE * scale) & same_label
    for at in np.argsort(changes, kind="stable").tolist():
        if harmless[at] and game.size > 2:
            edited = replace(instance.example, input=game.segments.build(masks[[at]])[0])
            remaining = instance.variant(example=edited).segments.features
            if [feature.text for feature in remaining] == [*compress(texts, masks[at])]:
                return edited, int(tried[at])
    raise InputError(
        "No deletion that was tried leaves its prediction and its other features alone."
    )


def _correlation(first: Floats, second: Floats) -> float:
    # Constant weights have no order. They count as like their equals, and unlike all others.
    found = rank_correlation(first, second)
    return float(np.array_equal(first, second)) if found is None else found
