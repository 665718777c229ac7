"""The three checks on a claim's citations, and their verdict."""

import numpy as np

from whyso.citations.attribution import ClaimAttribution, stability
from whyso.citations.game import ClaimGame
from whyso.core.records import Check, Trust
from whyso.formatting import counted, rounded_down
from whyso.methods.checks import (
    FITS_THRESHOLD,
    MATTERS_THRESHOLD,
    STABLE_THRESHOLD,
    measured_check,
    skipped_check,
)
from whyso.methods.trust import RANDOM_MODEL, Phrasing, verdict_of

_CONTROLS = 4
_MIN_DROP = 0.1  # Of the claim's gain.
_PHRASING = Phrasing("these citations")
_ADVICE = {
    "stable": "Another seed could cite other sentences. Raise the budget.",
    "fits": "The sentences act together, so one weight each tells only part of the story.",
    "matters": "The claim hardly needs them: other sentences lead to it too. Raise the budget.",
}


def judge_citations(
    game: ClaimGame, claim: int, found: ClaimAttribution, *, is_random: bool
) -> Trust:
    """Check a claim's citations. That may take a few calls, where some are left."""
    if is_random:
        stable = RANDOM_MODEL
    elif found.is_exact:
        stable = measured_check(1.0, STABLE_THRESHOLD, "every subset of the sentences was tried")
    else:
        share = stability(found.weights)
        detail = f"another seed would keep {rounded_down(share)} of the top sentences"
        stable = measured_check(share, STABLE_THRESHOLD, detail)
    edits = "all edits" if found.is_exact else "held-out edits"
    detail = f"the weights predict {rounded_down(max(found.fit, 0))} of the variation on {edits}"
    fits = measured_check(found.fit, FITS_THRESHOLD, detail)
    matters = _check_matters(game, claim, [each.sentence for each in found.cited])
    codes = {"random-model"} if is_random else {"few-edits"} if found.untested else set()
    checks = {"stable": stable, "fits": fits, "matters": matters}
    level, verdict = verdict_of(checks, _ADVICE, codes, _PHRASING)
    if not found.cited:
        level, verdict = "unreliable", "It rests on the sources, but no one sentence was confirmed."
    return Trust(stable, fits, matters, level, verdict)


def _check_matters(game: ClaimGame, claim: int, cited: list[int]) -> Check:
    """Compare leaving out the cited sentences with the edits that kept them all."""
    if not cited:
        return measured_check(0.0, MATTERS_THRESHOLD, "no sentence could be confirmed")
    if game.cost(removal := game.without(cited)) > game.run.calls_left:
        return skipped_check(MATTERS_THRESHOLD, "the budget left too few calls for it")
    left = game.shares(removal)[0, claim]
    if 1 - left < _MIN_DROP:
        return measured_check(0.0, MATTERS_THRESHOLD, "without them, the claim is about as likely")
    if len(cited) == game.size:
        return measured_check(1.0, MATTERS_THRESHOLD, "the claim falls without them")
    others = np.setdiff1d(np.arange(game.size), cited)
    fewest = min(len(cited), len(others))

    def controls() -> np.ndarray:
        masks = game.game.masks
        return np.asarray(masks[masks[:, cited].all(axis=1) & ((~masks).sum(axis=1) >= fewest)])

    for _ in range(min(_CONTROLS - len(controls()), game.run.calls_left)):
        count = max(fewest, len(others) // 2)
        game(game.without(game.run.check_rng.choice(others, count, replace=False).tolist()))
    if not len(controls()):
        return skipped_check(MATTERS_THRESHOLD, "the budget left too few calls for it")
    is_beaten = game.shares(controls())[:, claim] > left
    detail = (
        f"removing them lowered the claim further than {is_beaten.sum()} of "
        f"{counted(len(is_beaten), 'removal')} of other sentences"
    )
    return measured_check(is_beaten.mean(), MATTERS_THRESHOLD, detail)
