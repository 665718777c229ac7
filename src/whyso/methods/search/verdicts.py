"""The wording of the three checks on what a search found, and of their verdict."""

from whyso.core.bodies import AnchorBody
from whyso.core.decision import Decision
from whyso.core.errors import quote
from whyso.core.game import Game
from whyso.formatting import rounded_down
from whyso.methods.base import SearchChecks
from whyso.methods.checks import (
    STABLE_THRESHOLD,
    deterministic_check,
    measured_check,
    skipped_check,
)
from whyso.methods.search.smallest import SmallestSet

_PRECISION_SLACK = 0.05  # An anchor's lower bound may fall this far under what was asked for.


def judge_anchor(game: Game, body: AnchorBody, wanted: float, *, complete: bool) -> SearchChecks:
    """Return the checks on an anchor that should have the precision `wanted`."""
    if complete:
        stable = deterministic_check(game, "every subset was tried, so no smaller anchor exists")
    else:
        stable = skipped_check(
            STABLE_THRESHOLD, "another seed may find another anchor, or a smaller one"
        )
    stayed = f"the decision stayed in {rounded_down(body.precision)} of"
    if body.exact:
        fits = measured_check(body.precision, wanted, f"{stayed} all edits that hold the anchor")
    else:
        bound = rounded_down(body.lower_bound)
        detail = f"{stayed} {body.samples:,} fresh edits, so in at least {bound} of all"
        fits = measured_check(body.lower_bound, wanted - _PRECISION_SLACK, detail)
    if body.chosen:
        detail = f"with nothing held, it stayed in {rounded_down(body.baseline)}"
        matters = measured_check(body.lower_bound - body.baseline, 1e-9, detail)
    else:
        matters = skipped_check(1e-9, "nothing needs to be held")
    if not fits.passed:
        remedy = "Raise the budget, or use a larger unit."
        verdict = f"This anchor is not shown to reach a precision of {wanted:.0%}. {remedy}"
    elif len(body.chosen or ()) == game.size:
        verdict = "No smaller anchor was found than the whole input."
    elif matters.passed is False:
        verdict = "This anchor holds, but the decision mostly stays without it too."
    elif complete:
        verdict = "This anchor holds, and no smaller one does."
    else:
        verdict = "This anchor holds on fresh edits. There may be others."
    return SearchChecks(stable, fits, matters, verdict)


def judge_counterfactual(
    game: Game, found: SmallestSet, goal: Decision, *, other_words_may_do: bool
) -> SearchChecks:
    """Return the checks on a counterfactual. Untried replacements may allow a smaller one."""
    does = "flips the decision"
    if goal.rival is not None:
        does = "reverses the order of the two labels"
    elif goal.decision_rule.exclusive and goal.side > 0 and len(game.labels) > 2:
        does = f"gives {quote(game.labels[goal.label], 60)}"
    stable, fits, matters, verdict = judge_set(game, found, "change", does, "edit")
    if other_words_may_do:
        stable = skipped_check(
            STABLE_THRESHOLD, "other words than those tried may make a smaller change"
        )
        if found.stopped == "complete" and found.holds:
            verdict = f"This change {does}, and needs every edit. Other words may do it with fewer."
        elif found.stopped == "complete" and not found.works:
            verdict = f"No change that {does} was found. Try more candidates, or deleting."
    return SearchChecks(stable, fits, matters, verdict)


def judge_set(game: Game, found: SmallestSet, noun: str, does: str, part: str) -> SearchChecks:
    """Return the checks on a set that is called `noun`, should do `does`, and has `part`s."""
    is_proven = found.stopped == "complete"
    if not found.works:
        if is_proven:
            stable = deterministic_check(game, f"every {noun} of this kind was run")
            verdict = f"No {noun} of this kind {does}: every one was run."
        else:
            reason = f"not every {noun} was run, so another seed may find one"
            stable = skipped_check(STABLE_THRESHOLD, reason)
            verdict = f"No {noun} that {does} was found, but there may be one. Try a larger budget."
        skipped = skipped_check(1.0, f"there is no {noun} to check")
        return SearchChecks(stable, skipped, skipped, verdict)
    every = f"every smaller {noun} was run"
    if is_proven:
        stable = deterministic_check(game, f"{every}, so no seed can find one")
    else:
        stable = skipped_check(STABLE_THRESHOLD, f"not {every}, so another seed may find one")
    outcome = does if found.holds else "fails"
    fits = measured_check(found.holds, 1.0, f"run again on its own, it {outcome}")
    without_each = f"it was run without each {part}"
    if not found.is_minimal:
        matters = skipped_check(1.0, f"the budget or the time ran out before {without_each}")
    elif found.members.any():
        matters = measured_check(1.0, 1.0, f"{without_each}, and needs them all")
    else:
        matters = measured_check(1.0, 1.0, f"it has no {part} to spare")
    this = f"This {noun} {does}"
    if not found.holds:
        verdict = f"Do not rely on this {noun}: it is so close to the line that rounding decides."
    elif not found.is_minimal:
        verdict = f"{this}, but a part of it may be needless. Give it more calls or time."
    elif is_proven:
        verdict = f"{this}, and there is no smaller one."
    else:
        verdict = f"{this}, and needs every {part}. A larger budget may find a smaller one."
    return SearchChecks(stable, fits, matters, verdict)
