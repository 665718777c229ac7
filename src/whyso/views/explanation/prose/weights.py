"""The reasons that weights give, and the edits that back them."""

import numpy as np

from whyso.core.explanation import Explanation
from whyso.core.main_reasons import NOTABLE, main_reasons, word_strengths
from whyso.core.phrases import per_word
from whyso.core.records import Evidence
from whyso.formatting import joined, sentences
from whyso.views.explanation.decisions import flips, name_decision
from whyso.views.explanation.edits import without
from whyso.views.explanation.names import (
    gives_only_decisions,
    is_signed,
    rival_name,
    score_text,
    target_name,
)
from whyso.views.explanation.prose.words import plain_list, plain_names, plain_noun

_UNSETTLED = ("random-model", "poor-reason", "unread-matters")  # Each may have changed the answer.
_REPLIES = {0.0: "something else", 1.0: "this output"}


def leading(why: Explanation, sign: int) -> list[int]:
    """Return the features to name. Of weights that fit poorly, only those that an edit bore out."""
    if why.trust.level == "unreliable" or (sign < 0 and not is_signed(why)):
        return []
    shares = word_strengths(why)
    if why.trust.fits.passed is False:
        tested = next((edit.removed for edit in why.evidence if edit.kind == "top-removed"), ())
        shares *= np.isin(np.arange(len(shares)), tested)
    return main_reasons(shares, sign)


def edit_to_tell(why: Explanation) -> Evidence | None:
    """Return the smallest edit that changed the answer, or else one that removed the reasons."""
    reasons = {*leading(why, 1)}
    flipped = [edit for edit in why.evidence if flips(why, edit.scores)]
    tried = [edit for edit in why.evidence if edit.kind in ("top-removed", "one-removed")]
    covering = [edit for edit in tried if reasons and reasons <= {*edit.removed}]
    return min(flipped or covering or tried[:1], key=lambda edit: len(edit.removed), default=None)


def strongest_first(why: Explanation, features: tuple[int, ...]) -> list[int]:
    """Return these features, ordered by the size of their weights."""
    sizes = np.abs(per_word(why.weights, why.features))
    shares = (sizes / (sizes.max() or 1)).round(6)  # Equal weights stay in reading order.
    return sorted(sorted(features), key=lambda at: -shares[at])


def describe_reasons(why: Explanation, blamed: tuple[int, int] | None) -> str:
    """Return what counted for and against. `blamed` is a pair that explains a poor fit."""
    names = plain_names(why)
    up, down = (joined([names[at] for at in leading(why, sign)]) for sign in (1, -1))
    if not is_signed(why):
        looked = "was most sensitive to" if why.scale == "gradient" else "paid most attention to"
        return f"It {looked} {up}, which does not show what counted for or against." if up else ""
    aim = f"“{target_name(why)}”"
    if why.output:
        aim = "this output"
    elif rival := rival_name(why):
        aim += f" rather than “{rival}”"
    raised = f"counted most for {aim}"
    lowered = "counted against it" if up else f"counted most against {aim}"
    if why.model.task == "regression":
        aim, raised, lowered = "the result", "raised the result most", "lowered the result most"
    parts = [
        f"What {verb} was {named}." for verb, named in ((raised, up), (lowered, down)) if named
    ]
    lacking = [step for step in why.account.steps if not step.features] if why.account else []
    if abs(sum(step.amount for step in lacking)) > NOTABLE * abs(why.weights).max():
        parts.append("It also counted that certain words were missing from the text.")
    if blamed:
        parts.append(f"The effect of {names[blamed[0]]} depended on {names[blamed[1]]}.")
    if why.trust.level != "unreliable":
        parts = parts or [f"No single {plain_noun(why)} stood out as a reason."]
        for pair in (why.pairs or ())[:1]:
            both = f"{names[pair.first.index]} and {names[pair.second.index]}"
            amount = "more" if pair.weight > 0 else "less"
            parts.append(f"Together, {both} did {amount} for {aim} than they did apart.")
    return sentences(*parts)


def describe_change(why: Explanation) -> str:
    """Return what happened in the edit to tell of."""
    if (edit := edit_to_tell(why)) is None:
        return ""
    start = f"In a test {without(why, plain_list(why, strongest_first(why, edit.removed)))}"
    if flips(why, edit.scores) and (after := name_decision(why, edit.scores, quote=True)):
        return f"{start}, the answer changed to {after.name}."
    text = f"{start}, {_describe_move(why, edit.scores[why.labels.index(why.target)])}."
    is_unsettled = any(warning.code in _UNSETTLED for warning in why.warnings)
    # It would mislead where leaving out the reasons themselves was never tried.
    has_tried = {*leading(why, 1)} <= {*edit.removed}
    if name_decision(why, why.scores) and has_tried and not is_unsettled:
        text += " No change that was tried led to another answer."
    return text


def _describe_move(why: Explanation, score: float) -> str:
    """Return how the target's score moved, in an edit that did not change the answer."""
    if why.output and why.model.output == "score":  # That score is whyso's, and not the system's.
        return f"the system wrote {_REPLIES.get(score, 'some of the same words')}"
    if gives_only_decisions(why):
        return "the answer stayed the same"
    what = "the result" if why.model.task == "regression" else f"its rating of “{target_name(why)}”"
    if why.output:
        what = "its rating of this output"
    was, now = score_text(why, why.prediction[why.target]), score_text(why, score)
    return f"{what} stayed at {was}" if was == now else f"{what} went from {was} to {now}"
