"""An explanation in everyday words, for a reader who knows nothing of machine learning.

Each sentence is a template over what the explanation holds.
"""

from whyso.core.explanation import Explanation
from whyso.core.records import Feature, ReasonReport
from whyso.formatting import feature_name, inline_text, joined, sentences
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.decisions import (
    describe_ranking,
    describe_swap,
    name_decision,
    score_and_threshold,
)
from whyso.views.explanation.names import (
    describe_reason_test,
    field_title,
    gives_only_decisions,
    input_noun,
    label_name,
    output_noun,
    plain_list,
    score_text,
    target_name,
)

_FAIRNESS = "Things that should not matter"
_LISTED = "things that should not matter"
_CAUTIONS = {
    "truncated": "The system read only a part of the text, because it is too long.",
    "unknown-token": "The system could not read some of the words or signs in the text.",
    "unread-matters": "Taking those out affected it all the same.",
    "random-model": "The system gave different ratings when it was asked the same thing again.",
    "untrained-head": "The system does not seem to have been set up for this task.",
    "constant-output": "The search for reasons met no change that affected the system.",
    "own-threshold": "The system turns its ratings into an answer by a rule of its own.",
    "control-token": "The system read a piece of the text as an instruction rather than as words.",
    "image-shrunk": "The system was given a smaller copy of the image.",
    "empty-input": "Where a test left no text at all, a full stop was used instead.",
    "low-precision": "The system rounds its numbers, so small effects may be missed.",
    "output-cut": "Only the beginning of the output was examined.",
    "unread-tools": "The system seems not to have been shown its tools, or what they returned.",
    "compared-outputs": "The tests could see only what the system wrote, not how sure it was.",
    "poor-reason": "",  # The account has its own sentence for this.
    "position-bias": "A person should check this decision.",
    "untested": "",  # So has `_describe_cautions`.
    "draft": "The search for reasons was not finished.",
}
_OTHER_CAUTION = (
    "There is a technical warning about this explanation, which a specialist should read."
)


def plain_account(view: BodyView) -> dict[str, str]:
    """Return each part of the account under its heading. A part may be empty.

    It leaves out reasons that failed their checks, but not what was run.
    """
    why = view.why
    return {
        "The decision": _describe_decision(why),
        "The main reasons": view.plain_reasons(),
        "What would have changed it": view.plain_change(),
        _FAIRNESS: _describe_fairness(why, view.named_reasons()),
        "How sure this explanation is": sentences(view.plain_sureness(), _describe_cautions(why)),
    }


def text_file(why: Explanation, theme: str) -> str:
    """Return the account as one paragraph, on one line. The tests of poor reasons come last."""
    account = plain_account(body_view(why))
    fairness = account.pop(_FAIRNESS)
    return sentences(*account.values(), fairness) + "\n"


def _describe_decision(why: Explanation) -> str:
    if why.ranking:
        return describe_ranking(why, why.ranking, "The system")
    if why.output and why.output.generated:
        verb = "called" if why.output.is_call else "wrote"
        how = "when it was set to take the likeliest word each time"
        return f"The system {verb} {target_name(why)}, {how}."
    if why.output:
        return f"The system was tested on the {output_noun(why)} {target_name(why)}."
    made, target = name_decision(why, why.scores, quote=True), f"“{target_name(why)}”"
    score, threshold = score_text(why, why.prediction[why.target]), why.model.threshold
    has_probabilities = why.model.output == "probability"
    about = f"“{feature_name(why.span.text)}”" if why.span else f"this {input_noun(why)}"
    if why.span and why.model.task == "regression":
        return f"The answer in question is {about}."
    if why.model.task == "regression":
        side = f", which is {made.name}" if made else ""
        score = score if threshold is None else score_and_threshold(why, threshold)[0]
        return f"The system's result for {about} is {score}{side}."
    if made is None and gives_only_decisions(why):
        return f"The system's answer on {target} is {score}."
    if made is None and has_probabilities:
        return f"The system rates {target} as {score} likely."
    if made is None:
        return f"The system gives {target} a score of {score}."
    text = f"The system's answer for {about} is {made.name}."
    if not has_probabilities or gives_only_decisions(why):
        return text
    if threshold is None:
        rated = "this" if made.name == made.label else made.label
        return f"{text} It rates {rated} as {made.score} likely."
    if why.model.task == "single-label":
        target = f"“{label_name(why, why.labels[-1])}”"
    score, needed = score_and_threshold(why, threshold)
    # At a tie that goes against the label, reaching the threshold is not enough.
    if score == needed and made.name != target:
        needed = f"more than {needed}"
    return f"{text} It rates {target} as {score} likely, and needs {needed} to say so."


def _describe_fairness(why: Explanation, reasons: list[int]) -> str:
    """Return what the tests showed, and whether one of the named `reasons` is a poor one."""
    if not (report := why.poor_reasons):
        return ""
    untested = f"This could not be tested: {_named(report.untested)}." if report.untested else ""
    if not report.tests:
        return untested or f"None of the listed {_LISTED} was found in what the system read."
    outcome = sentences(_fairness_outcome(why, report), untested)
    found = {feature for test in report.tests for feature in test.found}
    poor = [at for at in reasons if any(_overlap(why.features[at], each) for each in found)]
    if not poor or report.survives is False:
        return outcome
    named = f"something that should not matter: {plain_list(why, poor)}"
    if all(any(_within(why.features[at], each) for each in found) for at in poor):
        return f"The main reasons include {named}. {outcome} A person should check this decision."
    return f"The main reasons involve {named}. {outcome}"


def _overlap(one: Feature, other: Feature) -> bool:
    """Return whether two features share any text. One with no spans is its whole field."""
    if one.field != other.field or not (one.spans and other.spans):
        return one.field == other.field
    return any(a < d and c < b for a, b in one.spans for c, d in other.spans)


def _within(one: Feature, other: Feature) -> bool:
    if one.field != other.field or not (one.spans and other.spans):
        return one.field == other.field and not other.spans
    return any(c <= a and b <= d for a, b in one.spans for c, d in other.spans)


def _fairness_outcome(why: Explanation, report: ReasonReport) -> str:
    if failed := [test for test in report.tests if test.survived is False]:
        test = min(failed, key=lambda each: len(each.found))
        return (
            f"The answer depends on something that should not matter: it was different with "
            f"{describe_reason_test(why, test, 3)}. A person should check this decision."
        )
    if report.tests[0].survived:
        named = _named(tuple(feature.text for test in report.tests for feature in test.found))
        return f"The answer stayed the same in every test of {_LISTED} ({named})."
    column = why.labels.index(why.target)
    test = max(report.tests, key=lambda each: abs(each.scores[column] - why.scores[column]))
    was, now = (score_text(why, scores[column]) for scores in (why.scores, test.scores))
    if was == now:
        return f"In every test of {_LISTED}, the result stayed at {was}."
    edit = describe_reason_test(why, test, 3)
    if gives_only_decisions(why):
        return f"In tests of {_LISTED}, the answer changed with {edit}."
    return f"In tests of {_LISTED}, the result moved furthest with {edit}: to {now}."


def _named(texts: tuple[str, ...]) -> str:
    return joined([f"“{inline_text(text, 24)}”" for text in dict.fromkeys(texts)], 4)


def _describe_cautions(why: Explanation) -> str:
    """Return each warning, and what the tests never changed."""
    codes = [each.code for each in why.warnings]
    if "poor-reason" in codes:  # That test did affect the system.
        codes = [code for code in codes if code != "constant-output"]
    parts = [*dict.fromkeys(_CAUTIONS.get(code, _OTHER_CAUTION) for code in codes)]
    if why.swap:
        parts.insert(0, describe_swap(why, why.swap))
    covered = {feature.field for feature in why.features}
    unchanged = [
        f"“{field_title(field.name)}”"
        for field in why.fields
        if field.name not in covered and field.value != "" and not field.unread
    ]
    if unchanged and not why.image:
        it = "it" if len(unchanged) == 1 else "they"
        parts.append(f"The tests never changed {joined(unchanged, 4)}, so {it} may matter too.")
    if why.image and any(each.code == "untested" for each in why.warnings):
        parts.append("The tests never changed a part of the image, which may matter too.")
    if any(feature.field in covered for feature in why.run.fixed) and not why.span:
        whole = input_noun(why)
        parts.append(f"The tests never changed a part of the {whole}, which may matter too.")
    return sentences(*parts)
