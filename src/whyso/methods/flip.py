"""A short search for the fewest removals that change the decision, to show as evidence."""

import numpy as np

from whyso.core.context import RunContext
from whyso.core.decision import Decision
from whyso.core.game import Game
from whyso.core.masks import per_word
from whyso.core.types import Floats
from whyso.methods.base import Estimate

_MAX_FLIP_CALLS = 12  # More may find a smaller flip, but every explanation pays for them.
_FITTED_EDITS = 128  # A flip is first guessed from the latest edits, which hold the checks'.


def word_weights(game: Game, estimate: Estimate, label: int) -> Floats:
    """Return a label's weights with each phrase's shared among its words; if unsigned, sizes."""
    weights = per_word(estimate.row(label)[0], (*game.segments.features, *estimate.phrases))
    return weights if estimate.is_signed else np.abs(weights)


def find_flip(game: Game, estimate: Estimate, run: RunContext) -> tuple[int, ...] | None:
    """Return the fewest removals found to change the decision, with the calls left over.

    The search removes the features that support the decision most, as few as will do, and then
    puts back those that the change does not need.
    """
    if game.decision_rule is None or game.noise:
        return None
    decision = game.decision_rule.decision(game.intact, game.target)
    label, sign = decision.label, decision.side
    if label not in estimate.targets or label == game.versus:
        label, sign = game.target, -1
    support = word_weights(game, estimate, label) * (sign if estimate.is_signed else 1)
    calls = 0 if estimate.stopped == "seconds" else run.calls_left
    limit = run.calls + min(calls, _MAX_FLIP_CALLS)

    def flips(removed: list[int]) -> bool | None:
        """Tell whether a removal changes the decision, or None if no call is left for it."""
        mask = game.without([removed])
        is_late = run.deadline is not None and run.seconds_left() + run.check_seconds <= 0
        if (run.calls >= limit or is_late) and not game.knows(mask)[0]:
            return None
        return bool(decision.margins(game(mask))[0] < 0)

    ranked = np.argsort(-support, kind="stable")[: np.count_nonzero(support > 0)].tolist()
    known = _smallest_known_flip(game, decision)
    # The first `low` features are not enough, and `high` would be no better than what is known.
    low, high = 0, len(ranked) + 1 if known is None else min(len(known), len(ranked) + 1)
    count, step = _guess_count(game, decision, support, ranked), 1
    while high - low > 1:
        count = min(max(count, low + 1), high - 1)
        if (flipped := flips(ranked[:count])) is None:
            break
        low, high = (low, count) if flipped else (count, high)
        # Move away from the first guess in doubling steps, and then bisect.
        step = min(step, max((high - low) // 2, 1))
        count += -step if flipped else step
        step *= 2

    if (removed := _smallest_known_flip(game, decision)) is None:
        return None
    for weakest in sorted(removed, key=lambda at: support[at]):
        fewer = [at for at in removed if at != weakest]
        if not fewer or (flipped := flips(fewer)) is None:
            break
        if flipped:
            removed = fewer
    is_confirmed = decision.margins(game.confirm(game.without([removed])))[0] < 0
    return tuple(removed) if is_confirmed else None


def _guess_count(game: Game, decision: Decision, support: Floats, ranked: list[int]) -> int:
    """Return how many of the strongest features it takes, by a line through the latest edits."""
    margins = decision.margins(game.scores)
    lost = ~game.masks[-_FITTED_EDITS:] @ support
    slope = lost @ (margins[0] - margins[-_FITTED_EDITS:]) / (lost @ lost or 1)
    return 1 + int(np.count_nonzero(slope * np.cumsum(support[ranked]) <= margins[0]))


def _smallest_known_flip(game: Game, decision: Decision) -> list[int] | None:
    """Return the smallest removal so far that changed the decision; of several, the clearest."""
    margins, masks = decision.margins(game.scores), game.masks
    best = np.lexsort((margins, -masks.sum(axis=1), margins >= 0))[0]
    return np.flatnonzero(~masks[best]).tolist() if margins[best] < 0 else None
