"""How alike two sets of weights are, and an edit after which they should be."""

import numpy as np

from whyso.comparison.agreement import rank_correlation
from whyso.core.document import Document
from whyso.core.errors import InputError
from whyso.core.types import Floats
from whyso.evaluation.case import Item
from whyso.evaluation.faithfulness import ranking
from whyso.methods.stability import TOP

_TRIED = 12
_HARMLESS = 0.05


def correlation(one: Floats, other: Floats) -> float:
    """Weights with no order are like their equals, and unlike all others."""
    found = rank_correlation(one, other)
    return float(np.array_equal(one, other)) if found is None else found


def likeness(one: Floats, other: Floats) -> dict[str, float]:
    """Jaccard's index of the top features, which are at most half of all; and their order."""
    count = max(1, min(TOP, len(one) // 2))
    first, second = (set(ranking(np.abs(each).round(12))[:count].tolist()) for each in (one, other))
    return {"top": len(first & second) / len(first | second), "order": correlation(one, other)}


def harmless_edit(item: Item) -> tuple[Item, int]:
    """The input without a feature that the model all but ignores, and that feature."""
    game = item.game
    tried = np.random.default_rng(item.seed).permutation(game.size)[:_TRIED]
    masks = game.without(tried[:, None].tolist())
    scores = game(masks)
    room = 1 if game.output == "probability" else np.abs(game.intact).max()
    moves = np.abs(scores - game.intact).max(axis=1)
    for at in np.argsort(moves, kind="stable").tolist() if game.size > 2 else ():
        if moves[at] <= _HARMLESS * room and scores[at].argmax() == game.intact.argmax():
            edited = item.again(
                document=Document.of(game.segments.build(masks[[at]])[0]), number=None
            )
            rest = [
                f.text for f, kept in zip(item.segments.features, masks[at], strict=True) if kept
            ]
            if rest == [feature.text for feature in edited.segments.features]:
                return edited, int(tried[at])
    raise InputError(
        "No deletion that was tried leaves its prediction and its other features alone."
    )
