"""The edits that were run, as rows to read."""

from collections.abc import Sequence
from dataclasses import dataclass

from whyso.core.bodies import CounterfactualBody, Selection, SufficientBody
from whyso.core.explanation import Explanation
from whyso.core.records import Evidence, ReasonReport, ReasonTest, Value
from whyso.formatting import counted, feature_name, in_prose, joined
from whyso.views.explanation.decisions import decision, flips
from whyso.views.explanation.names import quantity, quoted, removal, score_text

_LEFT_OUT = {"mask": "masked", "fill": "replaced", "mean": "averaged out"}
_NOTES = {"random-removed": " (at random, to compare)", "nearest": " (the nearest miss)"}
_SHORT_TEXT = 120
_MOST_NAMES = 12
_MOST_TESTS = 12


@dataclass(frozen=True)
class Trial:
    edit: str
    outcome: str


@dataclass(frozen=True)
class Trials:
    title: str
    unit: str  # What the outcomes are.
    rows: list[Trial]
    caption: str = ""


def trials(why: Explanation) -> list[Trials]:
    """The evidence, and the tests of poor reasons."""
    unit, names = quantity(why), quoted(why)
    rows = [_trial(why, _edit_text(why, edit, names), edit.scores) for edit in why.evidence]
    tables = [Trials("Edits that were run", unit, rows)] * bool(rows)
    if report := why.poor_reasons:
        tests = sorted(report.tests, key=lambda test: test.survived is not False)[:_MOST_TESTS]
        rows = [_trial(why, f"With {reason_edit(why, test)}", test.scores) for test in tests]
        tables.append(Trials("Poor reasons", unit, rows, _reasons_caption(report)))
    return tables


def without(
    why: Explanation, removed: Sequence[int], names: Sequence[str], most: int = _MOST_NAMES
) -> str:
    """As in "without “a” and “b”", for the way that this explanation leaves things out."""
    way = _LEFT_OUT.get(removal(why))
    listed = _listed(why, removed, names, most)
    return f"with {listed} {way}" if way else f"without {listed}"


def left_out(why: Explanation) -> str:
    """What became of a feature that an edit did not keep."""
    return _LEFT_OUT.get(removal(why), "left out")


def reason_edit(why: Explanation, test: ReasonTest, most: int = 6) -> str:
    """As in "“he” changed to “she”"."""
    gone, changed = [], []
    for at, feature in enumerate(test.found):
        new = (
            test.replacements[at]
            if test.replacements
            else why.run.stand_ins.get(str(feature.field))
        )
        name = f"“{feature_name(feature.text, 30)}”"
        if new is None:
            gone.append(name)
        else:
            changed.append(f"{name} changed to “{feature_name(str(new), 30)}”")
    removed = [f"{joined([*dict.fromkeys(gone)], most)} {left_out(why)}"] * bool(gone)
    return joined([*removed, *dict.fromkeys(changed)], most)


def _listed(why: Explanation, chosen: Sequence[int], names: Sequence[str], most: int) -> str:
    if why.image and len(chosen) > 1:
        return f"regions {joined([*map(str, chosen)], most)}"
    return joined([names[index] for index in chosen], most) or "nothing"


def _edit_text(why: Explanation, edit: Evidence, names: list[str]) -> str:
    words = {index for index, feature in enumerate(why.features) if not feature.parts}
    kept = sorted(words - set(edit.removed))
    keeps = edit.kind in ("top-kept", "held", "broken") or isinstance(why.body, SufficientBody)
    if (
        edit.kind in ("held", "broken")
        and not why.image
        and 0 < len(_whole(edit.values)) <= _SHORT_TEXT
    ):
        return f"For example, “{in_prose(_whole(edit.values), _SHORT_TEXT)}”"
    if keeps or (
        len(edit.removed) > _MOST_NAMES
        and len(kept) < len(edit.removed)
        and not isinstance(why.body, CounterfactualBody)
    ):
        text = (
            f"with only {_listed(why, kept, names, _MOST_NAMES)}" if kept else "with nothing kept"
        )
    else:
        text = without(why, edit.removed, names)
    text += " (and the fixed text)" * (
        text.startswith(("with only", "with nothing")) and bool(why.run.fixed)
    )
    filled = removal(why) == "fill"
    shown = filled or (isinstance(why.body, Selection) and edit.kind == "found" and not keeps)
    if shown and not why.image and len(whole := _whole(edit.values)) <= _SHORT_TEXT:
        text += f", as in “{in_prose(whole, _SHORT_TEXT)}”"
    return text[0].upper() + text[1:] + _NOTES.get(edit.kind, "")


def _whole(values: Sequence[Value]) -> str:
    return " / ".join(map(str, values))


def _trial(why: Explanation, text: str, scores: Sequence[float]) -> Trial:
    if flips(why, scores) and (made := decision(why, scores)):
        text += f": flips to {made.name}"
    return Trial(text, score_text(why, scores[why.labels.index(why.target)]))


def _reasons_caption(report: ReasonReport) -> str:
    count, failed = len(report.tests), sum(test.survived is False for test in report.tests)
    if not count:
        text = (
            "" if report.untested else "None of those that were listed is in what the model reads."
        )
    elif report.tests[0].survived is None:
        text = "The model has no decision to survive. For a verdict, declare its threshold."
    elif failed:
        text = f"The decision changes in {failed:,} of {counted(count, 'test')}."
    else:
        text = f"The decision survives {f'all {count:,} tests' if count > 1 else 'this test'}."
    text += f" {_MOST_TESTS} are shown." * (count > _MOST_TESTS)
    absent, untested = (
        joined([f"“{feature_name(name, 30)}”" for name in each], 6)
        for each in (report.absent, report.untested)
    )
    text += f" Not tested, since it equals its stand-in: {untested}." * bool(untested)
    return (text + f" Not found: {absent}." * bool(absent)).strip()
