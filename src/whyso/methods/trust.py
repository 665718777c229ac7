"""The three checks on an explanation, and the verdict that is drawn from them."""

from collections.abc import Sequence
from typing import NamedTuple

from whyso.core.game import Game
from whyso.core.records import Check, Level, ResultWarning, Trust
from whyso.core.surrogates import RuleList, Tree
from whyso.methods.base import Estimate, SearchResult
from whyso.methods.checks import (
    FITS,
    MATTERS,
    STABLE,
    measured_check,
    percent,
    skipped_check,
    stable_for_sure,
)
from whyso.methods.removal import Experiment
from whyso.methods.stability import expected_agreement

_UNSTABLE = "Another seed could put other features on top. Raise the budget, or use a larger unit."
_TOGETHER = (
    "The features act together, so one weight each tells only part of the story. Try the "
    'surrogate "tree", {}, or the method "occlusion" to see what each does in this very input.'
)
_TOO_SIMPLE = (
    "The surrogate is too simple for the model here. See whether a larger one fits, or try "
    "another surrogate or a larger unit."
)
_SPREAD_OUT = (
    "Taking out the top features did not move the model clearly more than taking out others. The "
    "evidence may be spread out or repeated, or they may cancel when removed together: compare "
    "the edits that were run, or try a larger unit."
)
_NOT_CAUSAL = (
    "Taking out the top features did not move the model clearly more than taking out others. "
    'Attention and gradients often miss what a model needs: compare with the method "lime".'
)
_BLAME = (
    "{} and {} act together, so one weight each tells only part of the story. Try the method "
    '"interactions", or the surrogate "tree".'
)
_BEYOND_PAIRS = (
    'More than two features act together. Try the method "anchor" or "counterfactual", or a larger '
    "unit."
)
_UNTESTED = "No check failed, but a part of the input could not be tested, and may matter more."
_RANDOM = Check("failed", None, STABLE, "the model gave different answers to the same input")
_FAULTS = {
    "incomplete": "they do not add up as they should",
    "unread-matters": "text that the model cannot read moves it too",
    "few-edits": "so few edits may have missed something",
    "fixed-intercept": "the fixed intercept distorts them",
}


class _Subject(NamedTuple):
    """How the prose refers to what was found."""

    this: str
    the: str
    it: str
    s: str  # What its verbs end in.


_WEIGHTS = _Subject("these weights", "the weights", "they", "")
_PAIRS = _Subject("these weights and pairs", "the weights and pairs", "they", "")
_SUBJECTS = {
    Tree: _Subject("this tree", "the tree", "it", "s"),
    RuleList: _Subject("these rules", "the rules", "they", ""),
}


def judge(
    game: Game, estimate: Estimate, removal: Experiment, warnings: Sequence[ResultWarning]
) -> Trust:
    """Make the checks that can be made, and say in plain words what they come to."""
    if estimate.decider:
        subject = _SUBJECTS[type(estimate.decider)]
    else:
        subject = _PAIRS if estimate.pairs else _WEIGHTS
    if game.moved:
        stable = _stable(game, estimate, subject)
        fits, matters = _fits(estimate, subject), _matters(removal, subject)
    else:
        reason = "the model's answer never moved"
        stable, fits, matters = (skipped_check(bar, reason) for bar in (STABLE, FITS, MATTERS))
    checks = {"stable": stable, "fits": fits, "matters": matters}
    larger = "fewer regions" if game.segments.picture else 'the unit "phrase" or a larger one'
    misfit = _TOO_SIMPLE if estimate.tradeoff else _TOGETHER.format(larger)
    if estimate.blamed:
        misfit = _BLAME.format(*(_named(game, index) for index in estimate.blamed))
    elif estimate.pairs is not None:
        misfit = (
            _BEYOND_PAIRS
            if estimate.stopped == "complete"
            else f"{_BEYOND_PAIRS} A larger budget may help too."
        )
    idle = _NOT_CAUSAL if estimate.inside else _SPREAD_OUT
    advice = {"stable": _UNSTABLE, "fits": misfit, "matters": idle}
    codes = {each.code for each in warnings}
    return Trust(stable, fits, matters, *_verdict(checks, advice, codes, subject))


def judge_account(
    game: Game, estimate: Estimate, removal: Experiment, warnings: Sequence[ResultWarning]
) -> Trust:
    """A model's own working is tested too: against its answer, and by experiment."""
    stable = measured_check(1.0, STABLE, "nothing was sampled, so every run gives these steps")
    how = "add up" if estimate.fit else "do not add up"
    fits = measured_check(estimate.fit or 0, 1.0, f"the steps {how} to the model's answer")
    checks = stable, fits, (matters := _matters(removal, _WEIGHTS))
    if not fits.passed:
        return Trust(*checks, "unreliable", "Do not rely on this: the model answers otherwise.")
    own = "This is the model's own working"
    if matters.passed is False:
        return Trust(
            *checks,
            "doubtful",
            f"{own}, but take the weights as a rough guide to edits: without the top words, "
            "other steps take over.",
        )
    if not estimate.values.any():
        return Trust(*checks, "reliable", f"{own}. Nothing that the text has adds to its answer.")
    if matters.passed is None:
        return Trust(*checks, "partly checked", f'{own}, but "matters" could not be checked.')
    return Trust(*checks, "reliable", f"{own}, and it passed all three checks.")


def judge_finding(finding: SearchResult, warnings: Sequence[ResultWarning]) -> Trust:
    """A search makes its own checks. What is wrong with the model overrides its verdict."""
    checks = finding.checks
    codes, outcomes = {each.code for each in warnings}, [check.passed for check in checks]
    if "random-model" in codes:
        verdict = "Do not rely on this: the model answers at random."
        return Trust(_RANDOM, checks.fits, checks.matters, "unreliable", verdict)
    if "constant-output" in codes:
        return Trust(
            *checks, "unreliable", "This says nothing: no edit that was tried moved the model."
        )
    if False in outcomes:
        return Trust(
            *checks, "doubtful" if outcomes.count(False) == 1 else "unreliable", finding.verdict
        )
    if "untested" in codes:
        return Trust(*checks, "partly checked", f"{finding.verdict} A part was not tested.")
    return Trust(*checks, "partly checked" if None in outcomes else "reliable", finding.verdict)


def _named(game: Game, index: int) -> str:
    features = game.segments.features
    text = features[index].text
    alike = [at for at, feature in enumerate(features) if feature.text == text]
    note = f" ({alike.index(index) + 1} of {len(alike)})" * (len(alike) > 1)
    return f"“{text if len(text) <= 40 else text[:39] + '…'}”{note}"


def _verdict(
    checks: dict[str, Check], advice: dict[str, str], codes: set[str], subject: _Subject
) -> tuple[Level, str]:
    this, s = subject.this, subject.s
    if "random-model" in codes:
        return "unreliable", f"Do not rely on {this}: the model answers at random."
    if "constant-output" in codes:
        reason = "no edit that was tried moved the model"
        return "unreliable", f"{this.capitalize()} say{s} nothing: {reason}."
    failed = [name for name, check in checks.items() if check.passed is False]
    unmade = [name for name, check in checks.items() if check.passed is None]
    ways_out = " ".join(advice[name] for name in failed)
    if len(failed) > 1 or (failed and len(unmade) == 2):
        return "unreliable", f"Do not rely on {this}. {ways_out}"
    if failed:
        return "doubtful", f"Take {this} as a rough guide. {ways_out}"
    for code, fault in _FAULTS.items():
        if code in codes:
            return "doubtful", f"Take {this} as a rough guide: {fault}."
    if unmade:
        names = " and ".join(f'"{name}"' for name in unmade)
        return "partly checked", f"No check failed, but {names} could not be checked."
    if "untested" in codes:
        return "partly checked", _UNTESTED
    return "reliable", f"You can rely on {this}: {subject.it} passed all three checks."


def _stable(game: Game, estimate: Estimate, subject: _Subject) -> Check:
    weights, stderr = estimate.row(game.target)
    if game.noise:
        return _RANDOM
    if estimate.stopped == "complete":
        how = (
            "nothing was sampled"
            if stderr is None and estimate.fit is None
            else "every subset was tried"
        )
        return stable_for_sure(game, f"{how}, so every run gives {subject.this}")
    share = estimate.agreement
    if share is None:
        share = 1.0 if stderr is None else expected_agreement(weights, stderr)
    which = "features that decide this input" if estimate.decider else "top features"
    return measured_check(share, STABLE, f"another seed would keep {percent(share)} of the {which}")


def _fits(estimate: Estimate, subject: _Subject) -> Check:
    if estimate.fit is None:
        return skipped_check(FITS, "this method does not predict other edits")
    edits = "all edits" if estimate.stopped == "complete" else "held-out edits"
    share = percent(max(estimate.fit, 0))
    detail = f"{subject.the} predict{subject.s} {share} of the variation on {edits}"
    return measured_check(estimate.fit, FITS, detail)


def _matters(removal: Experiment, subject: _Subject) -> Check:
    if removal.obstacle:
        return skipped_check(MATTERS, removal.obstacle)
    top = "the top feature" if removal.count == 1 else f"the top {removal.count}"
    if not removal.moved:
        detail = f"removing {top} did not move the model as {subject.the} say{subject.s}"
        return measured_check(0.0, MATTERS, detail)
    return measured_check(
        removal.beaten / removal.controls,
        MATTERS,
        f"removing {top} moved the model at least as far as {removal.beaten} of "
        f"{removal.controls} random removal{'s' * (removal.controls > 1)}",
    )
