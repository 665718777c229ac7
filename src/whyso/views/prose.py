"""An explanation in everyday words. Each sentence is a template over what the explanation holds."""

from dataclasses import astuple, dataclass
from unicodedata import category

from whyso.core.bodies import AnchorBody, CounterfactualBody, Selection, SufficientBody
from whyso.core.explanation import Explanation
from whyso.views.decisions import decision, flips
from whyso.views.names import is_signed, joined, label_name, noun, quoted, score_text, subject
from whyso.views.passage import strengths
from whyso.views.selection import change, goal, outcome
from whyso.views.sureness import cautions, sureness
from whyso.views.text import in_prose
from whyso.views.trials import reason_edit, without

_FOR, _AGAINST = 3, 2
_NOTABLE = 0.2  # As a share of the largest weight.
_MOST_NAMES = 6


@dataclass(frozen=True)
class Account:
    """Each part is a sentence or a few, or empty."""

    decision: str
    reasons: str
    change: str
    fairness: str
    sureness: str
    cautions: str

    def __str__(self) -> str:
        return " ".join(filter(None, astuple(self)))


def account(why: Explanation) -> Account:
    """Reasons that failed their checks are left out. What was really run is told all the same."""
    reasons = "" if why.trust.level == "unreliable" else _reasons(why)
    return Account(
        _decision(why), reasons, _change(why), _fairness(why), sureness(why), cautions(why)
    )


def text_file(why: Explanation, theme: str) -> bytes:
    """One paragraph, on one line."""
    return f"{account(why)}\n".encode()


def named_strengths(why: Explanation) -> list[float]:
    """For each word or region: 1 where the account names it as for, -1 as against, and else 0."""
    shares = strengths(why)
    if isinstance(why.body, Selection):
        return shares
    named = [] if why.trust.level == "unreliable" else [*_leading(why, 1), *_leading(why, -1)]
    return [(1.0 if share > 0 else -1.0) * (at in named) for at, share in enumerate(shares)]


def _names(why: Explanation) -> list[str]:
    """A lone comma in quotes is easily misread."""
    signs = (f.spans and all(category(c)[0] == "P" for c in f.text) for f in why.features)
    return [
        "the punctuation " * bool(is_sign) + name
        for is_sign, name in zip(signs, quoted(why), strict=True)
    ]


def _part(why: Explanation) -> str:
    """What one feature is, to someone who has not met tokens or spans."""
    one = noun(why)
    return (
        one if one in ("word", "character", "sentence", "line", "paragraph", "region") else "part"
    )


def _leading(why: Explanation, sign: int) -> list[int]:
    shares = [sign * share for share in strengths(why)]
    ranked = sorted(range(len(shares)), key=lambda at: -shares[at])
    most = _FOR if sign > 0 else _AGAINST * is_signed(why)
    return [at for at in ranked[:most] if shares[at] >= _NOTABLE]


def _decision(why: Explanation) -> str:
    made, target = decision(why, why.scores, quote=True), f"“{label_name(why, why.target)}”"
    score, bar = score_text(why, why.prediction[why.target]), why.model.threshold
    if why.model.task == "regression":
        return f"The system's result for this {subject(why)} is {score}" + (
            f", which is {made.name}." if made else "."
        )
    chances = why.model.output == "probability"
    if made is None:
        return (
            f"The system rates {target} as {score} likely."
            if chances
            else f"The system gives {target} a score of {score}."
        )
    text = f"The system's answer for this {subject(why)} is {made.name}."
    if chances:
        text += (
            f" It rates {'this' if made.name == made.label else made.label} as {made.score} likely"
        )
        needed = (
            made.label
            if why.model.task == "multi-label"
            else f"“{label_name(why, why.labels[-1])}”"
        )
        text += "." if bar is None else f", and answers {needed} from {score_text(why, bar)} up."
    return text


def _reasons(why: Explanation) -> str:
    body, one, names = why.body, _part(why), _names(why)
    if isinstance(body, Selection):
        return _chosen(why, joined([names[at] for at in body.chosen or ()], _MOST_NAMES))
    up, down = (joined([names[at] for at in _leading(why, sign)]) for sign in (1, -1))
    if not is_signed(why):
        looked = "was most sensitive to" if why.scale == "gradient" else "paid most attention to"
        return f"It {looked} {up}, which does not show what counted for or against." * bool(up)
    aim = f"“{label_name(why, why.target)}”"
    aim += "" if why.versus is None else f" rather than “{label_name(why, why.versus)}”"
    raised, lowered = (
        f"counted most for {aim}",
        f"counted {'against it' if up else f'most against {aim}'}",
    )
    if why.model.task == "regression":
        aim, raised, lowered = "the result", "raised the result most", "lowered the result most"
    sentences = [
        f"What {verb} was {listed}." for verb, listed in ((raised, up), (lowered, down)) if listed
    ]
    sentences = sentences or [f"No single {one} stood out as a reason."]
    for pair in (why.pairs or ())[:1]:
        both = f"{names[pair.first.index]} and {names[pair.second.index]}"
        amount = "more" if pair.weight > 0 else "less"
        sentences.append(f"Together, {both} did {amount} for {aim} than they did apart.")
    return " ".join(sentences)


def _chosen(why: Explanation, listed: str) -> str:
    body, one = why.body, _part(why)
    same = (
        "the same answer"
        if why.versus is None
        else f"“{label_name(why, why.target)}” more weight than “{label_name(why, why.versus)}”"
    )
    if isinstance(body, AnchorBody):
        rate = (
            "every time"
            if body.precision == 1
            else f"{int(100 * body.precision + 1e-6)} times out of 100"
        )
        kept = f"kept {listed} and left out other" if listed else "left out"
        return f"In tests that {kept} {one}s at random, the system gave {same} {rate}."
    if isinstance(body, SufficientBody) and body.chosen is not None:
        left = f"only {listed}" if listed else f"every {one} left out"
        return f"In a test with {left}, the system still gave {same}."
    if isinstance(body, CounterfactualBody) and listed:
        return f"The answer hinges on {listed}."
    return ""


def _change(why: Explanation) -> str:
    body, names = why.body, _names(why)
    if isinstance(body, CounterfactualBody):
        if body.chosen is None:
            wanted = goal(why)
            wanted = f"“{wanted}”" if wanted else "another answer"
            return f"None of the changes that were tried led to {wanted}."
        made = outcome(why, quote=True).name
        return f"{change(why, body, _MOST_NAMES)} changed the answer to {made} when this was tried."
    if isinstance(body, Selection):
        return "This explanation did not look for a change that would lead to another answer."
    flipped = [edit for edit in why.evidence if flips(why, edit.scores)]
    tried = [edit for edit in why.evidence if edit.kind == "top-removed"]
    if not flipped + tried:
        return ""
    edit = min(flipped or tried, key=lambda each: len(each.removed))
    start = f"In a test {without(why, edit.removed, names, _MOST_NAMES)}"
    if flipped and (after := decision(why, edit.scores, quote=True)):
        return f"{start}, the answer changed to {after.name}."
    was, now = (score_text(why, s[why.labels.index(why.target)]) for s in (why.scores, edit.scores))
    what = (
        "the result"
        if why.model.task == "regression"
        else f"its rating of “{label_name(why, why.target)}”"
    )
    moved = f"stayed at {was}" if was == now else f"went from {was} to {now}"
    settled = decision(why, why.scores) and all(w.code != "random-model" for w in why.warnings)
    return f"{start}, {what} {moved}." + " No change that was tried led to another answer." * bool(
        settled
    )


def _fairness(why: Explanation) -> str:
    if (report := why.poor_reasons) is None:
        return ""
    listed = "things that should not matter"
    if not report.tests:
        return f"None of the listed {listed} was found in the {subject(why)}."
    failed = [test for test in report.tests if test.survived is False]
    if failed:
        test = min(failed, key=lambda each: len(each.found))
        return (
            f"The answer depends on something that should not matter: it changed with "
            f"{reason_edit(test, 3)}. A person should check this decision."
        )
    if report.survives:
        texts = dict.fromkeys(f.text for test in report.tests for f in test.found)
        names = joined([f"“{in_prose(text, 24)}”" for text in texts], 4)
        return f"The answer stayed the same in every test of {listed} ({names})."
    column = why.labels.index(why.target)
    test = max(report.tests, key=lambda each: abs(each.scores[column] - why.scores[column]))
    return (
        f"In tests of {listed}, the result moved furthest with {reason_edit(test, 3)}: to "
        f"{score_text(why, test.scores[column])}."
    )
