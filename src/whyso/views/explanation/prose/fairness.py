"""The tests of poor reasons in everyday words."""

from whyso.core.explanation import Explanation
from whyso.core.records import ReasonReport
from whyso.views.explanation.names import score_text
from whyso.views.explanation.trials import reason_edit
from whyso.views.text import in_prose, joined

_LISTED = "things that should not matter"


def fairness(why: Explanation, report: ReasonReport) -> str:
    untested = f"This could not be tested: {_named(report.untested)}." * bool(report.untested)
    if report.tests:
        return f"{_outcome(why, report)} {untested}".strip()
    return untested or f"None of the listed {_LISTED} was found in what the system read."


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
    if was == now:
        return f"In every test of {_LISTED}, the result stayed at {was}."
    edit = reason_edit(why, test, 3)
    return f"In tests of {_LISTED}, the result moved furthest with {edit}: to {now}."


def _named(texts: tuple[str, ...]) -> str:
    return joined([f"“{in_prose(text, 24)}”" for text in dict.fromkeys(texts)], 4)
