"""The three checks on an explanation, and the verdict that is drawn from them."""

from collections.abc import Sequence

from whyso.core.objective import Objective
from whyso.core.records import Check, Level, Notice, Trust
from whyso.methods.base import Estimate
from whyso.methods.removal import Removal
from whyso.methods.stability import expected_agreement

# Set on real sentences: see docs/benchmarks.md.
STABLE = 0.9
FITS = 0.5
MATTERS = 0.8

_ADVICE = {
    "stable": "Another seed could rank other features on top. Raise the budget, or use a larger "
    "unit.",
    "fits": "The features act together, so one weight each tells only part of the story. Try a "
    'larger unit ("sentence", or your own spans around phrases), or the method "occlusion" to '
    "see what each does in this very text.",
    "matters": "Taking out the top features did not move the model clearly more than taking out "
    "others. The evidence may be spread out or repeated, or they may cancel when removed together: "
    "compare the edits that were run, or try a larger unit.",
}


def judge(
    objective: Objective, estimate: Estimate, removal: Removal, warnings: Sequence[Notice]
) -> Trust:
    """Make the checks that can be made, and say in plain words what they come to."""
    if objective.moved:
        stable, fits, matters = _stable(objective, estimate), _fits(estimate), _matters(removal)
    else:
        reason = "the model's answer never moved"
        stable, fits, matters = (_skipped(bar, reason) for bar in (STABLE, FITS, MATTERS))
    checks = {"stable": stable, "fits": fits, "matters": matters}
    return Trust(stable, fits, matters, *_verdict(checks, {each.code for each in warnings}))


def _verdict(checks: dict[str, Check], codes: set[str]) -> tuple[Level, str]:
    if "random-model" in codes:
        return "unreliable", "Do not rely on these weights: the model answers at random."
    if "constant-output" in codes:
        return "unreliable", "These weights say nothing: no edit that was tried moved the model."
    failed = [name for name, check in checks.items() if check.passed is False]
    skipped = [name for name, check in checks.items() if check.passed is None]
    advice = " ".join(_ADVICE[name] for name in failed)
    if len(failed) > 1 or (failed and len(skipped) == 2):
        return "unreliable", f"Do not rely on these weights. {advice}"
    if failed:
        return "doubtful", f"Take these weights as a rough guide. {advice}"
    if "untrained-head" in codes:
        return (
            "doubtful",
            "No check failed, but these weights describe a model that seems untrained.",
        )
    if skipped:
        names = " and ".join(f'"{name}"' for name in skipped)
        return "partly checked", f"No check failed, but {names} could not be checked."
    return "reliable", "You can rely on these weights: they passed all three checks."


def _stable(objective: Objective, estimate: Estimate) -> Check:
    if objective.game.noise:
        return Check("failed", None, STABLE, "the model gave different answers to the same input")
    if estimate.stopped == "complete" and not objective.game.repeated:
        return _skipped(STABLE, "the budget left no call to see if the model answers at random")
    if estimate.stderr is None:
        return _made(1.0, STABLE, "nothing was sampled, so every run gives these weights")
    if estimate.stopped == "complete":
        return _made(1.0, STABLE, "every subset was tried, so every run gives these weights")
    row = objective.target
    share = expected_agreement(estimate.values[row], estimate.stderr[row])
    return _made(share, STABLE, f"another seed would keep {_percent(share)} of the top features")


def _fits(estimate: Estimate) -> Check:
    if estimate.fit is None:
        return _skipped(FITS, "this method does not predict other edits")
    edits = "all edits" if estimate.stopped == "complete" else "held-out edits"
    share = _percent(max(estimate.fit, 0))
    return _made(estimate.fit, FITS, f"the weights predict {share} of the variation on {edits}")


def _matters(removal: Removal) -> Check:
    if removal.obstacle:
        return _skipped(MATTERS, removal.obstacle)
    top = "the top feature" if removal.count == 1 else f"the top {removal.count}"
    if not removal.moved:
        return _made(0.0, MATTERS, f"removing {top} did not move the model as the weights say")
    return _made(
        removal.beaten / removal.controls,
        MATTERS,
        f"removing {top} moved the model at least as far as {removal.beaten} of "
        f"{removal.controls} random removal{'s' * (removal.controls > 1)}",
    )


def _made(figure: float, threshold: float, detail: str) -> Check:
    return Check("passed" if figure >= threshold else "failed", figure, threshold, detail)


def _skipped(threshold: float, reason: str) -> Check:
    return Check("not checked", None, threshold, reason)


def _percent(share: float) -> str:
    # Rounded down, so that a figure just under its threshold never reads as reaching it.
    return f"{int(100 * share + 1e-6)}%"
