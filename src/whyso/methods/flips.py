"""A short search for a removal that changes the decision, guided by the weights."""

import numpy as np

from whyso.core.context import RunContext
from whyso.core.decision import Decision
from whyso.core.game import Game
from whyso.core.types import Floats, Masks

MOST_CALLS = 12
_FITTED = 128  # The latest edits, which hold those of the checks.


def smallest_flip(
    game: Game, run: RunContext, decision: Decision, support: Floats, calls: int
) -> Masks | None:
    """The mask of the fewest removals known to change the decision, after some more calls.

    `support` is how far each feature supports the decision. The search removes the strongest
    features, as few as will do, and then puts back those that the change does not need.
    """
    limit = run.calls + calls

    def flips(removed: list[int]) -> bool | None:
        """None where the answer would take a call too many."""
        mask = game.without([removed])
        if run.calls >= limit and not game.knows(mask)[0]:
            return None
        return bool(decision.margins(game(mask))[0] < 0)

    ranked = [at for at in np.argsort(-support, kind="stable").tolist() if support[at] > 0]
    known = _fewest_removed(game, decision)
    # The first `low` features are not enough, and `high` would be no better than what is known.
    low, high = 0, len(ranked) + 1 if known is None else min(len(known), len(ranked) + 1)
    count, step = _expected_count(game, decision, support, ranked), 1
    while high - low > 1:
        count = min(max(count, low + 1), high - 1)
        if (flipped := flips(ranked[:count])) is None:
            break
        low, high = (low, count) if flipped else (count, high)
        # Move away from the first guess in doubling steps, and then bisect.
        step = min(step, max((high - low) // 2, 1))
        count, step = count - step if flipped else count + step, 2 * step

    if (removed := _fewest_removed(game, decision)) is None:
        return None
    for weakest in sorted(removed, key=lambda at: support[at]):
        fewer = [at for at in removed if at != weakest]
        if fewer and (flipped := flips(fewer)) is None:
            break
        removed = fewer if fewer and flipped else removed
    mask = game.without([removed])
    return mask[0] if decision.margins(game.confirm(mask))[0] < 0 else None


def _expected_count(game: Game, decision: Decision, support: Floats, ranked: list[int]) -> int:
    """How many of the strongest features a line through the latest edits says it takes."""
    margins = decision.margins(game.seen)
    lost = ~game.masks[-_FITTED:] @ support
    slope = lost @ (margins[0] - margins[-_FITTED:]) / (lost @ lost or 1)
    return 1 + int(np.count_nonzero(slope * np.cumsum(support[ranked]) <= margins[0]))


def _fewest_removed(game: Game, decision: Decision) -> list[int] | None:
    """Of the edits that were run and changed the decision, the smallest and then the clearest."""
    margins, masks = decision.margins(game.seen), game.masks
    best = np.lexsort((margins, -masks.sum(axis=1), margins >= 0))[0]
    return np.flatnonzero(~masks[best]).tolist() if margins[best] < 0 else None
