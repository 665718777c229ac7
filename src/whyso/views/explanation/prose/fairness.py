"""The tests of poor reasons in everyday words."""

from whyso.core.explanation import Explanation
from whyso.core.records import Feature, ReasonReport
from whyso.formatting import in_prose, joined
from whyso.views.explanation.names import gives_only_decisions, score_text
from whyso.views.explanation.prose.words import listed
from whyso.views.explanation.trials import reason_edit

_LISTED = "things that should not matter"


def fairness(why: Explanation, report: ReasonReport, reasons: list[int]) -> str:
    """What the tests showed, and whether one of the named `reasons` is itself a poor one."""
    untested = f"This could not be tested: {_named(report.untested)}." * bool(report.untested)
    if not report.tests:
        return untested or f"None of the listed {_LISTED} was found in what the system read."
    sentences = [_outcome(why, report), untested]
    found = {feature for test in report.tests for feature in test.found}
    poor = [at for at in reasons if any(_overlap(why.features[at], each) for each in found)]
    if poor and report.survives is not False:
        is_whole = all(any(_within(why.features[at], each) for each in found) for at in poor)
        which = "main reasons include" if is_whole else "main reasons involve"
        sentences = [
            f"The {which} something that should not matter: {listed(why, poor)}.",
            *sentences,
            "A person should check this decision." * is_whole,
        ]
    return " ".join(filter(None, sentences))


def _overlap(one: Feature, other: Feature) -> bool:
    """A feature with no spans is its whole field."""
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
            f"{reason_edit(why, test, 3)}. A person should check this decision."
        )
    if report.tests[0].survived:
        named = _named(tuple(feature.text for test in report.tests for feature in test.found))
        return f"The answer stayed the same in every test of {_LISTED} ({named})."
    column = why.labels.index(why.target)
    test = max(report.tests, key=lambda each: abs(each.scores[column] - why.scores[column]))
    was, now = (score_text(why, scores[column]) for scores in (why.scores, test.scores))
    if gives_only_decisions(why) and was != now:
        return f"In tests of {_LISTED}, the answer changed with {reason_edit(why, test, 3)}."
    if was == now:
        return f"In every test of {_LISTED}, the result stayed at {was}."
    edit = reason_edit(why, test, 3)
    return f"In tests of {_LISTED}, the result moved furthest with {edit}: to {now}."


def _named(texts: tuple[str, ...]) -> str:
    return joined([f"“{in_prose(text, 24)}”" for text in dict.fromkeys(texts)], 4)
