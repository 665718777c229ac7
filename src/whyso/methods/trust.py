"""The wording of the three checks on an estimate, and of the verdict that is drawn from them."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from whyso.core.bodies import Account, Internals
from whyso.core.game import Game
from whyso.core.records import Check, Level, ResultWarning, Trust
from whyso.core.surrogates import RuleList, Tree
from whyso.formatting import rounded_down
from whyso.methods.base import Estimate, SearchChecks
from whyso.methods.checks import (
    FITS_THRESHOLD,
    MATTERS_THRESHOLD,
    MAX_WORD_SHARE,
    STABLE_THRESHOLD,
    deterministic_check,
    measured_check,
    skipped_check,
)
from whyso.methods.removal import RemovalTest
from whyso.methods.stability import expected_agreement

_UNSTABLE = "Another seed could put other features on top. Raise the budget, or use a larger unit."
_FEATURES_INTERACT = (
    "The features act together, so one weight each tells only part of the story. Try the "
    'surrogate "tree", {}, or the method "occlusion" to see what each does in this very input.'
)
_PAIR_INTERACTS = (
    "{} and {} act together, so one weight each tells only part of the story. Try the method "
    '"interactions", or the surrogate "tree".'
)
_BEYOND_PAIRS = (
    'More than two features act together. Try the method "anchor" or "counterfactual", or a larger '
    "unit."
)
_TOO_SIMPLE = (
    "The surrogate is too simple for the model here. See whether a larger one fits, or try "
    "another surrogate or a larger unit."
)
_NO_EFFECT = (
    "Taking out the top features did not move the model clearly more than taking out others."
)
_SPREAD_OUT = (
    "The evidence may be spread out or repeated, or they may cancel when removed together: compare "
    "the edits that were run, or try a larger unit."
)
_TOO_MANY_WORDS = "The evidence is spread over much of the text, so no few passages explain it."
_ADVICE_ON_GROUPS = {
    "stable": "Another seed could put other groups of words on top. Raise the budget.",
    "fits": (
        "The passages act together in ways that weights and pairs cannot show. Try the method "
        '"counterfactual" or "sufficient", with the unit "sentence".'
    ),
}
_NOT_CAUSAL = (
    'Attention and gradients often miss what a model needs: compare with the method "lime".'
)
_UNTESTED = "No check failed, but a part of the input could not be tested, and may matter more."
RANDOM_MODEL = Check(
    "failed", None, STABLE_THRESHOLD, "the model gave different answers to the same input"
)
# The warnings that make an estimate doubtful, by code.
_DOUBTS = {
    "incomplete": "they do not add up as they should",
    "unread-matters": "text that the model cannot read moves it too",
    "few-edits": "so few edits may have missed something",
    "fixed-intercept": "the fixed intercept distorts them",
}
_SKIPPED_REMOVALS = {
    "draft": "this is only a draft",
    "no weights": "no feature has any weight",
    "no controls": "there is no other feature to compare with",
    "no calls": "the budget left too few calls for it",
}


class Phrasing(NamedTuple):
    """How the sentences refer to what was found."""

    this: str = "these weights"
    the: str = "the weights"
    pronoun: str = "they"
    verb_ending: str = ""
    top_features: str = "top features"
    why_no_effect: str = _SPREAD_OUT


_DECIDING = "features that decide this input"
# By the type of an estimate's detail.
_PHRASINGS: dict[type, Phrasing] = {
    Tree: Phrasing("this tree", "the tree", "it", "s", top_features=_DECIDING),
    RuleList: Phrasing("these rules", "the rules", top_features=_DECIDING),
    tuple: Phrasing("these weights and pairs", "the weights and pairs"),
    Internals: Phrasing(why_no_effect=_NOT_CAUSAL),
}


def judge_estimate(
    game: Game, estimate: Estimate, removal: RemovalTest, warnings: Sequence[ResultWarning]
) -> Trust:
    """Return the three checks on an estimate, and their verdict in plain words."""
    if isinstance(estimate.detail, Account):
        return _judge_account(estimate, removal)
    words = _PHRASINGS[type(estimate.detail)] if estimate.detail else Phrasing()
    if game.moved:
        stable = _check_stable(game, estimate, words)
        fits, matters = _check_fits(estimate, words), _check_matters(removal, words)
    else:
        reason = "the model's answer never moved"
        stable, fits, matters = (
            skipped_check(bar, reason)
            for bar in (STABLE_THRESHOLD, FITS_THRESHOLD, MATTERS_THRESHOLD)
        )
    checks = {"stable": stable, "fits": fits, "matters": matters}
    advice = {
        "stable": _UNSTABLE,
        "fits": _advice_on_fit(game, estimate),
        "matters": f"{_NO_EFFECT} {words.why_no_effect}",
    }
    if game.segments.has_groups:
        advice |= _ADVICE_ON_GROUPS
        if removal.word_share > MAX_WORD_SHARE:
            advice["matters"] = _TOO_MANY_WORDS
    codes = {each.code for each in warnings}
    return Trust(stable, fits, matters, *verdict_of(checks, advice, codes, words))


def judge_search(checks: SearchChecks, warnings: Sequence[ResultWarning]) -> Trust:
    """Return a search's own checks and verdict, unless a fault of the model overrides them."""
    stable, fits, matters, verdict = checks
    codes = {each.code for each in warnings}
    outcomes = [stable.passed, fits.passed, matters.passed]
    level: Level = "unreliable"
    if "random-model" in codes:
        stable, verdict = RANDOM_MODEL, "Do not rely on this: the model answers at random."
    elif "constant-output" in codes:
        verdict = "This says nothing: no edit that was tried moved the model."
    elif False in outcomes:
        level = "doubtful" if outcomes.count(False) == 1 else "unreliable"
    elif "untested" in codes:
        level, verdict = "partly checked", f"{verdict} A part was not tested."
    else:
        level = "partly checked" if None in outcomes else "reliable"
    return Trust(stable, fits, matters, level, verdict)


def _judge_account(estimate: Estimate, removal: RemovalTest) -> Trust:
    """Judge a model's own working: against its answer, and by the removal test."""
    stable = measured_check(
        1.0, STABLE_THRESHOLD, "nothing was sampled, so every run gives these steps"
    )
    fit = estimate.diagnostics.fit or 0
    verb = "add up" if fit else "do not add up"
    fits = measured_check(fit, 1.0, f"the steps {verb} to the model's answer")
    matters = _check_matters(removal, Phrasing())
    checks, own = (stable, fits, matters), "This is the model's own working"
    if not fits.passed:
        return Trust(*checks, "unreliable", "Do not rely on this: the model answers otherwise.")
    if matters.passed is False:
        caveat = "without the top words, other steps take over"
        verdict = f"{own}, but take the weights as a rough guide to edits: {caveat}."
        return Trust(*checks, "doubtful", verdict)
    if not estimate.values.any():
        return Trust(*checks, "reliable", f"{own}. Nothing that the text has adds to its answer.")
    if matters.passed is None:
        return Trust(*checks, "partly checked", f'{own}, but "matters" could not be checked.')
    return Trust(*checks, "reliable", f"{own}, and it passed all three checks.")


def _advice_on_fit(game: Game, estimate: Estimate) -> str:
    if pair := estimate.diagnostics.blamed_pair:
        return _PAIR_INTERACTS.format(*(_quote_feature(game, index) for index in pair))
    if isinstance(estimate.detail, tuple):
        is_complete = estimate.stopped == "complete"
        return _BEYOND_PAIRS if is_complete else f"{_BEYOND_PAIRS} A larger budget may help too."
    if estimate.diagnostics.tradeoff:
        return _TOO_SIMPLE
    larger = "fewer regions" if game.segments.picture else 'the unit "phrase" or a larger one'
    return _FEATURES_INTERACT.format(larger)


def _quote_feature(game: Game, index: int) -> str:
    features = game.segments.features
    text = features[index].text
    alike = [at for at, feature in enumerate(features) if feature.text == text]
    note = f" ({alike.index(index) + 1} of {len(alike)})" if len(alike) > 1 else ""
    return f"“{text if len(text) <= 40 else text[:39] + '…'}”{note}"


def verdict_of(
    checks: dict[str, Check], advice: dict[str, str], codes: set[str], words: Phrasing
) -> tuple[Level, str]:
    """Return the level and the verdict of some checks, with the `advice` for each that failed."""
    this = words.this
    if "random-model" in codes:
        return "unreliable", f"Do not rely on {this}: the model answers at random."
    if "constant-output" in codes:
        reason = "no edit that was tried moved the model"
        return "unreliable", f"{this.capitalize()} say{words.verb_ending} nothing: {reason}."
    failed = [name for name, check in checks.items() if check.passed is False]
    skipped = [name for name, check in checks.items() if check.passed is None]
    remedies = " ".join(advice[name] for name in failed)
    if len(failed) > 1 or (failed and len(skipped) == 2):
        return "unreliable", f"Do not rely on {this}. {remedies}"
    if failed:
        return "doubtful", f"Take {this} as a rough guide. {remedies}"
    for code, doubt in _DOUBTS.items():
        if code in codes:
            return "doubtful", f"Take {this} as a rough guide: {doubt}."
    if skipped:
        names = " and ".join(f'"{name}"' for name in skipped)
        return "partly checked", f"No check failed, but {names} could not be checked."
    if "untested" in codes:
        return "partly checked", _UNTESTED
    return "reliable", f"You can rely on {this}: {words.pronoun} passed all three checks."


def _check_stable(game: Game, estimate: Estimate, words: Phrasing) -> Check:
    weights, stderr = estimate.row(game.target)
    if game.noise:
        return RANDOM_MODEL
    if estimate.stopped == "complete":
        is_fitted = stderr is not None or estimate.diagnostics.fit is not None
        how = "every subset was tried" if is_fitted else "nothing was sampled"
        return deterministic_check(game, f"{how}, so every run gives {words.this}")
    share = estimate.diagnostics.agreement
    if share is None:
        if stderr is None:
            return skipped_check(STABLE_THRESHOLD, "this method gives no standard errors")
        share = expected_agreement(weights, stderr)
    detail = f"another seed would keep {rounded_down(share)} of the {words.top_features}"
    return measured_check(share, STABLE_THRESHOLD, detail)


def _check_fits(estimate: Estimate, words: Phrasing) -> Check:
    if (fit := estimate.diagnostics.fit) is None:
        return skipped_check(FITS_THRESHOLD, "this method does not predict other edits")
    edits = "all edits" if estimate.stopped == "complete" else "held-out edits"
    share = rounded_down(max(fit, 0))
    detail = f"{words.the} predict{words.verb_ending} {share} of the variation on {edits}"
    return measured_check(fit, FITS_THRESHOLD, detail)


def _check_matters(removal: RemovalTest, words: Phrasing) -> Check:
    if removal.word_share > MAX_WORD_SHARE:
        share = f"{ceil(100 * removal.word_share)}%"
        detail = f"the top features hold {share} of the words, which is more than a quarter"
        return measured_check(0.0, MATTERS_THRESHOLD, detail)
    if removal.skipped:
        return skipped_check(MATTERS_THRESHOLD, _SKIPPED_REMOVALS[removal.skipped])
    top = "the top feature" if removal.count == 1 else f"the top {removal.count}"
    if not removal.moved:
        detail = f"removing {top} did not move the model as {words.the} say{words.verb_ending}"
        return measured_check(0.0, MATTERS_THRESHOLD, detail)
    noun = "removals" if removal.controls > 1 else "removal"
    beaten = f"{removal.beaten} of {removal.controls} random {noun}"
    beaten += " of as many words" * bool(removal.word_share)
    detail = f"removing {top} moved the model at least as far as {beaten}"
    return measured_check(removal.beaten / removal.controls, MATTERS_THRESHOLD, detail)
