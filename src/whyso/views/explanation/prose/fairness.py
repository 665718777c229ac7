"""The tests of poor reasons in everyday words."""

from whyso.core.explanation import Explanation
from whyso.core.records import Feature, ReasonReport
from whyso.formatting import inline_text, joined, sentences
from whyso.views.explanation.edits import describe_reason_test
from whyso.views.explanation.names import gives_only_decisions, score_text
from whyso.views.explanation.prose.words import plain_list

_LISTED = "things that should not matter"


def describe_fairness(why: Explanation, report: ReasonReport, reasons: list[int]) -> str:
    """Return what the tests showed, and whether one of the named `reasons` is a poor one."""
    untested = f"This could not be tested: {_named(report.untested)}." if report.untested else ""
    if not report.tests:
        return untested or f"None of the listed {_LISTED} was found in what the system read."
    outcome = sentences(_outcome(why, report), untested)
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


def _outcome(why: Explanation, report: ReasonReport) -> str:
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
