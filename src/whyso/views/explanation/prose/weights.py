"""The reasons that weights give, and the edits that back them."""

from whyso.core.bodies import Weights
from whyso.core.explanation import Explanation
from whyso.views.explanation.decisions import decision, flips
from whyso.views.explanation.names import is_signed, label_name, score_text
from whyso.views.explanation.prose.words import MOST_NAMES, names_of, part_of
from whyso.views.explanation.trials import without
from whyso.views.explanation.weights import strengths
from whyso.views.text import joined

_FOR, _AGAINST = 3, 2
_NOTABLE = 0.2  # As a share of the largest weight.


def leading(why: Explanation, sign: int) -> list[int]:
    """The features to name. Of weights that fit poorly, only those that an edit bore out."""
    shares = [sign * share for share in strengths(why)]
    ranked = sorted(range(len(shares)), key=lambda at: -shares[at])
    if why.trust.fits.passed is False:
        tested = {at for edit in why.evidence if edit.kind == "top-removed" for at in edit.removed}
        ranked = [at for at in ranked if at in tested]
    most = _FOR if sign > 0 else _AGAINST * is_signed(why)
    return [
        at for at in ranked[:most] if shares[at] >= _NOTABLE and why.trust.level != "unreliable"
    ]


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
    if abs(sum(step.amount for step in lacking)) > _NOTABLE * abs(why.weights).max():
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
    flipped = [edit for edit in why.evidence if flips(why, edit.scores)]
    tried = [edit for edit in why.evidence if edit.kind == "top-removed"]
    if not flipped + tried:
        return ""
    edit = min(flipped or tried, key=lambda each: len(each.removed))
    start = f"In a test {without(why, edit.removed, names_of(why), MOST_NAMES)}"
    if flipped and (after := decision(why, edit.scores, quote=True)):
        return f"{start}, the answer changed to {after.name}."
    was, now = (score_text(why, s[why.labels.index(why.target)]) for s in (why.scores, edit.scores))
    regression = why.model.task == "regression"
    what = "the result" if regression else f"its rating of “{label_name(why, why.target)}”"
    what = "its rating of this output" if why.output else what
    moved = f"stayed at {was}" if was == now else f"went from {was} to {now}"
    unsettled = any(each.code in ("random-model", "poor-reason") for each in why.warnings)
    none = decision(why, why.scores) is not None and not unsettled
    return f"{start}, {what} {moved}." + " No change that was tried led to another answer." * none
