"""The edits that were run, and the tests of poor reasons, as tables."""

from collections.abc import Iterator, Sequence

from whyso.core.explanation import Explanation
from whyso.core.records import Evidence, ReasonReport
from whyso.formatting import counted, feature_name, inline_text, joined, sentences
from whyso.views.blocks import Block, Paragraph, Subheading, Table
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.decisions import flips, name_decision
from whyso.views.explanation.edits import describe_reason_test, list_features, without
from whyso.views.explanation.names import quoted_names, removal_name, score_name, score_text

_NOTES = {"random-removed": " (at random, to compare)", "nearest": " (the nearest miss)"}
_MAX_QUOTED = 120  # The characters of an edited input that is quoted whole.
_MAX_TESTS = 12


def evidence_blocks(view: BodyView) -> Iterator[Block]:
    """Yield a table of the evidence, and one of the tests of poor reasons."""
    why = view.why
    unit, names = score_name(why), quoted_names(why)
    if why.evidence:
        rows = [_row(why, _describe_edit(view, edit, names), edit.scores) for edit in why.evidence]
        yield Subheading("Edits that were run", unit)
        yield Table([], rows, figures_first=True)
    if report := why.poor_reasons:
        tests = sorted(report.tests, key=lambda test: test.survived is not False)[:_MAX_TESTS]
        rows = [_row(why, f"With {describe_reason_test(why, t)}", t.scores) for t in tests]
        yield Subheading("Poor reasons", unit if rows else "")
        yield Table([], rows, figures_first=True)
        yield Paragraph(describe_reason_report(report), "bold")


def describe_reason_report(report: ReasonReport) -> str:
    """Return what the tests of poor reasons came to, and which reasons were not tested."""
    count, failed = len(report.tests), sum(test.survived is False for test in report.tests)
    if not count and report.untested:
        outcome = ""
    elif not count:
        outcome = "None of those that were listed is in what the model reads."
    elif report.tests[0].survived is None:
        outcome = "The model has no decision to survive. For a verdict, declare its threshold."
    elif failed:
        outcome = f"The decision changes in {failed:,} of {counted(count, 'test')}."
    else:
        outcome = f"The decision survives {f'all {count:,} tests' if count > 1 else 'this test'}."
    absent, untested = (
        joined([f"“{feature_name(name, 30)}”" for name in names], 6)
        for names in (report.absent, report.untested)
    )
    return sentences(
        outcome,
        f"{_MAX_TESTS} are shown." if count > _MAX_TESTS else "",
        f"Not tested, since it equals its stand-in: {untested}." if untested else "",
        f"Not found: {absent}." if absent else "",
    )


def _describe_edit(view: BodyView, edit: Evidence, names: list[str]) -> str:
    why = view.why
    edited = " / ".join(map(str, edit.values))
    is_quotable = not why.image and len(edited) <= _MAX_QUOTED
    if edit.kind in ("held", "broken") and is_quotable and edited:
        return f"For example, “{inline_text(edited, _MAX_QUOTED)}”"
    words = {index for index, feature in enumerate(why.features) if not feature.parts}
    kept = sorted(words - set(edit.removed))
    if edit.kind in ("top-kept", "held", "broken") or view.names_kept_features(edit, len(kept)):
        text = f"with only {list_features(why, kept, names)}" if kept else "with nothing kept"
        if why.run.fixed:
            text += " (and the fixed text)"
    else:
        text = without(why, list_features(why, edit.removed, names))
    is_change = edit.kind == "found" and bool(view.replacements)
    if is_quotable and (is_change or removal_name(why) == "fill"):
        text += f", as in “{inline_text(edited, _MAX_QUOTED)}”"
    return text[0].upper() + text[1:] + _NOTES.get(edit.kind, "")


def _row(why: Explanation, edit: str, scores: Sequence[float]) -> list[str]:
    if flips(why, scores) and (made := name_decision(why, scores)):
        edit += f": flips to {made.name}"
    return [edit, score_text(why, scores[why.labels.index(why.target)])]
