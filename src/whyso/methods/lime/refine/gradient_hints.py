"""Hints from gradients, for a model that has them."""

from math import ceil

import numpy as np

from whyso.core.game import Game
from whyso.methods.lime.linear.choice import has_short_excerpts
from whyso.methods.lime.refine.hints import HintBudget, Hints, boundary_and_lead, normalised

# The shares of the words that go between two gradients. Small steps keep the first order true.
_STEPS = (0.015, 0.015, 0.02, 0.025, 0.03, 0.035, 0.04, 0.05, 0.06)
_TOLERANCE = 0.02  # How far the gradient's own pass may lie from the model's answer.
_ALONE_WEIGHT = 0.4  # That of each word's value on its own, beside 1 for the gradients.
_MAX_ALONE = 2_500


def hints_from_gradients(game: Game, budget: HintBudget) -> Hints | None:
    """Average the gradients along a path that keeps removing words of the side that leads.

    A sure model's gradient shows only a few of its reasons, so the path goes to where it is unsure.
    Returns None for a model without gradients, or whose pass for them gives another answer.
    """
    gradients, mask = game.gradients(), np.ones(game.size, dtype=bool)
    if not (gradients and (found := gradients.at(mask)) and found[1].any()):
        return None
    boundary, lead = boundary_and_lead(game)
    if abs(found[0] - boundary - lead) > _TOLERANCE * max(abs(boundary + lead), 1):
        return None
    side = 1 if lead >= 0 else -1
    sums, counts, decisive = np.zeros(game.size), np.zeros(game.size), game.size
    for share in (*_STEPS, 0):
        value, slopes = found
        sums[mask] += normalised(side * slopes[mask])
        counts += mask
        leading = 1 if side * (value - boundary) >= 0 else -1
        if leading < 0:
            decisive = min(decisive, int((~mask).sum()))
        strongest = np.argsort(np.where(mask, -leading * sums / counts, np.inf), kind="stable")
        mask[strongest[: ceil(share * game.size)]] = False
        if not (share and budget.calls and (found := gradients.at(mask))):
            break
    support = normalised(sums / counts)
    if game.size <= min(budget.calls, _MAX_ALONE) and has_short_excerpts(game.segments):
        alone = budget.values(game, np.eye(game.size, dtype=bool))
        if len(alone) == game.size:
            support += _ALONE_WEIGHT * side * normalised(alone - np.median(alone))
    return Hints(support, decisive)
