"""The reasons that weights give, and the edits that back them."""

import numpy as np

from whyso.core.bodies import Weights
from whyso.core.explanation import Explanation
from whyso.core.main_reasons import NOTABLE, main_reasons
from whyso.core.phrases import per_word
from whyso.core.records import Evidence
from whyso.formatting import joined
from whyso.views.explanation.decisions import decision, flips
from whyso.views.explanation.names import gives_only_decisions, is_signed, label_name, score_text
from whyso.views.explanation.prose.words import listed, names_of, part_of
from whyso.views.explanation.trials import left_out
from whyso.views.explanation.weights import strengths

_UNSETTLED = ("random-model", "poor-reason", "unread-matters")  # Each may have changed the answer.
_REPLIES = {0.0: "something else", 1.0: "this output"}


def leading(why: Explanation, sign: int) -> list[int]:
    """The features to name. Of weights that fit poorly, only those that an edit bore out."""
    if why.trust.level == "unreliable" or (sign < 0 and not is_signed(why)):
        return []
    shares = np.array(strengths(why))
    if why.trust.fits.passed is False:
        tested = next((edit.removed for edit in why.evidence if edit.kind == "top-removed"), ())
        shares *= np.isin(np.arange(len(shares)), tested)
    return main_reasons(shares, sign)


def told_edit(why: Explanation) -> Evidence | None:
    """The edit to tell of: the smallest that changed the answer, or else one of the reasons."""
    flipped = [edit for edit in why.evidence if flips(why, edit.scores)]
    tried = [edit for edit in why.evidence if edit.kind in ("top-removed", "one-removed")]
    covering = [edit for edit in tried if {*leading(why, 1)} <= {*edit.removed}]
    candidates = flipped or (covering if leading(why, 1) else []) or tried[:1]
    return min(candidates, key=lambda edit: len(edit.removed), default=None)


def strongest_first(why: Explanation, features: tuple[int, ...]) -> list[int]:
    """These features, by the size of their weights."""
    sizes = np.abs(per_word(why.weights, why.features))
    shares = (sizes / (sizes.max() or 1)).round(6)  # Equal weights stay in reading order.
    return sorted(sorted(features), key=lambda at: -shares[at])


def reasons(why: Explanation, body: Weights) -> str:
    names = names_of(why)
    up, down = (joined([names[at] for at in leading(why, sign)]) for sign in (1, -1))
    if not is_signed(why):
        looked = "was most sensitive to" if why.scale == "gradient" else "paid most attention to"
        return f"It {looked} {up}, which does not show what counted for or against." * bool(up)
    aim = f"“{label_name(why, why.target)}”"
    aim += "" if why.versus is None else f" rather than “{label_name(why, why.versus)}”"
    aim = "this output" if why.output else aim
    raised, lowered = (
        f"counted most for {aim}",
        "counted against it" if up else f"counted most against {aim}",
    )
    if why.model.task == "regression":
        aim, raised, lowered = "the result", "raised the result most", "lowered the result most"
    sentences = [
        f"What {verb} was {named}." for verb, named in ((raised, up), (lowered, down)) if named
    ]
    lacking = [step for step in why.account.steps if not step.features] if why.account else []
    if abs(sum(step.amount for step in lacking)) > NOTABLE * abs(why.weights).max():
        sentences.append("It also counted that certain words were missing from the text.")
    if body.blamed:
        first, second = (names[at] for at in body.blamed)
        sentences.append(f"The effect of {first} depended on {second}.")
    if why.trust.level != "unreliable":
        sentences = sentences or [f"No single {part_of(why)} stood out as a reason."]
        for pair in (why.pairs or ())[:1]:
            both = f"{names[pair.first.index]} and {names[pair.second.index]}"
            amount = "more" if pair.weight > 0 else "less"
            sentences.append(f"Together, {both} did {amount} for {aim} than they did apart.")
    return " ".join(sentences)


def change(why: Explanation) -> str:
    """What happened in the edit that is told of."""
    if (edit := told_edit(why)) is None:
        return ""
    gone, way = listed(why, strongest_first(why, edit.removed)), left_out(why)
    start = f"In a test without {gone}" if way == "left out" else f"In a test with {gone} {way}"
    if flips(why, edit.scores) and (after := decision(why, edit.scores, quote=True)):
        return f"{start}, the answer changed to {after.name}."
    was, now = (score_text(why, s[why.labels.index(why.target)]) for s in (why.scores, edit.scores))
    regression = why.model.task == "regression"
    what = "the result" if regression else f"its rating of “{label_name(why, why.target)}”"
    what = "its rating of this output" if why.output else what
    moved = f"{what} stayed at {was}" if was == now else f"{what} went from {was} to {now}"
    if gives_only_decisions(why):
        moved = "the answer stayed the same"
    if why.output and why.model.output == "score":  # That score is whyso's, and not the system's.
        came_back = edit.scores[why.labels.index(why.target)]
        moved = f"the system wrote {_REPLIES.get(came_back, 'some of the same words')}"
    unsettled = any(each.code in _UNSETTLED for each in why.warnings)
    # It would mislead where leaving out the reasons themselves was never tried.
    has_tried = {*leading(why, 1)} <= {*edit.removed}
    none = decision(why, why.scores) is not None and has_tried and not unsettled
    return f"{start}, {moved}." + " No change that was tried led to another answer." * none
