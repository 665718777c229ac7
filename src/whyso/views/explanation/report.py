"""The report, the table and the plot of an explanation. They say only what it holds."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from whyso.core.errors import Error, require
from whyso.core.explanation import Explanation
from whyso.core.records import Evidence, ReasonReport, Trust
from whyso.formatting import (
    counted,
    feature_name,
    inline_text,
    joined,
    number,
    one_line,
    sentences,
    warning_texts,
)
from whyso.views import palette
from whyso.views.blocks import (
    Block,
    Checklist,
    Columns,
    LabelScore,
    LabelScores,
    Only,
    Panel,
    Paragraph,
    Report,
    SizeChart,
    Subheading,
    Table,
    VerdictBox,
    warning_boxes,
)
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.decisions import (
    describe_prediction,
    describe_swap,
    flips,
    name_decision,
    passage_scores,
)
from whyso.views.explanation.names import (
    describe_reason_test,
    describe_removal,
    gives_only_decisions,
    has_groups,
    label_name,
    list_features,
    removal_name,
    score_name,
    score_text,
    without,
)
from whyso.views.explanation.output import source_blocks

if TYPE_CHECKING:
    from matplotlib.axes import Axes


TOP_LABELS = 5
_METHODS = {
    "lime": "LIME",
    "lime-paper": "LIME as in the paper",
    "lime-package": "LIME as in the lime package",
    "occlusion": "Leave-one-out",
    "gradient-x-input": "Gradient × input",
    "exact": "The model's own working",
    "alti": "ALTI",
    "shapley": "Shapley values",
    "sufficient": "Sufficient set",
}
_USUAL_SETTINGS = {"proximity": ("cosine",), "fidelity": ("squared-error", "blended-loss")}
_REMOVALS = {"delete": "deleting", "erase": "deleting", "fill": "filling in", "mean": "averaging"}
_STOPS = {
    "stable": ", until stable",
    "seconds": ", until time ran out",
    "interrupted": ", until interrupted",
}
_NOTES = {"random-removed": " (at random, to compare)", "nearest": " (the nearest miss)"}
_MAX_QUOTED = 120  # The characters of an edited input that is quoted whole.
_MAX_TESTS = 12


def build_report(why: Explanation) -> Report:
    """Return the prediction, the coloured input, what was found, the verdict and the evidence."""
    view, prediction, trust = body_view(why), describe_prediction(why), _trust_blocks(why.trust)
    beside = Only(["page", "picture"], [Subheading("How far to believe it"), *trust])
    blocks = [
        *warning_boxes(why.warnings),
        Panel([*view.input_blocks()]),
        *view.wide_blocks(),
        Columns([[*view.main_blocks(), *_size_blocks(view)], [beside]], widths=(6, 5)),
        *view.later_blocks(),
        *source_blocks(why),
        *_evidence_blocks(view),
        Only(["terminal"], trust),  # There, the last lines are those that stay in sight.
    ]
    text = one_line(" ".join(str(field.value) for field in why.fields)[:4_000], 2_000)
    return Report(
        view.question(),
        blocks,
        _footer(why),
        subtitle=prediction,
        aside=_label_scores(why),
        description=f"{prediction} Text: {text} Verdict: {verdict_text(why.trust)}",
    )


def verdict_text(trust: Trust) -> str:
    """Return the verdict as it is shown."""
    return one_line(trust.verdict, 1_000)


def _trust_blocks(trust: Trust) -> list[Block]:
    checks = {"Stable": trust.stable, "Fits": trust.fits, "Matters": trust.matters}
    items = [
        (name, check.status, f"{check.status}: {one_line(check.detail)}.")
        for name, check in checks.items()
    ]
    return [VerdictBox(verdict_text(trust), trust.level, trust.level), Checklist(items)]


def _label_scores(why: Explanation) -> LabelScores | None:
    if why.output or len(why.labels) < 2:
        return None
    if why.ranking:
        own = zip(why.labels, passage_scores(why.ranking), strict=True)
        return LabelScores(
            [LabelScore(label_name(why, x), y, None, x == why.target) for x, y in own], 0
        )
    ranked = sorted(why.prediction.items(), key=lambda pair: pair[1], reverse=True)
    has_bars = why.model.output == "probability" and not gives_only_decisions(why)
    scores = [
        LabelScore(
            label_name(why, label),
            score_text(why, score),
            min(max(score, 0), 1) if has_bars else None,
            label == why.target,
        )
        for rank, (label, score) in enumerate(ranked)
        if rank < TOP_LABELS or label in (why.target, why.versus)
    ]
    return LabelScores(scores, len(why.labels) - len(scores))


def _footer(why: Explanation) -> str:
    run = why.run
    calls = counted(why.calls, "call") + _STOPS.get(run.stopped, "")
    parts = [one_line(why.model.name, 100), _describe_method(why), calls]
    if run.precision not in (None, why.model.precision):
        parts.append(f"edits in {one_line(run.precision)}")
    return " · ".join([*parts, f"seed={run.seed}"])


def _describe_method(why: Explanation) -> str:
    """Return the method, each choice that differs from the usual, and how the input was edited."""
    run = why.run
    parts = [_METHODS.get(run.method) or run.method.replace("-", " ").capitalize()]
    for setting, usual in _USUAL_SETTINGS.items():
        if setting in run.settings and run.settings[setting] not in usual:
            parts.append(f"{setting} {run.settings[setting]}")
    unit = "group of words" if has_groups(why) else run.unit
    edits = f"{_REMOVALS.get(removal_name(why), 'masking')} by {unit}"
    parts.append(f"checked by {edits}" if why.inside or why.account else edits)
    return one_line(", ".join(parts), 300)


def _evidence_blocks(view: BodyView) -> Iterator[Block]:
    """Yield the evidence, the swap of a judge's candidates, and the tests of poor reasons."""
    why, unit = view.why, score_name(view.why)
    if why.evidence:
        rows = [_edit_row(why, _describe_edit(view, edit), edit.scores) for edit in why.evidence]
        if why.contrast:
            largest = max(map(abs, (why.contrast.value, *why.contrast.evidence)))
            for row, value in zip(rows, why.contrast.evidence, strict=True):
                row.append(number(value, largest))
        yield Subheading("Edits that were run", unit + " · contrast" * bool(why.contrast))
        yield Table([], rows, figures_first=True)
    if swap := why.swap:
        yield Subheading("Order of the candidates")
        yield Paragraph(describe_swap(why, swap))
    if report := why.poor_reasons:
        tests = sorted(report.tests, key=lambda test: test.survived is not False)[:_MAX_TESTS]
        rows = [_edit_row(why, f"With {describe_reason_test(why, t)}", t.scores) for t in tests]
        yield Subheading("Poor reasons", unit if rows else "")
        yield Table([], rows, figures_first=True)
        yield Paragraph(_describe_reason_report(report), "bold")


def _describe_reason_report(report: ReasonReport) -> str:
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


def _describe_edit(view: BodyView, edit: Evidence) -> str:
    why, names = view.why, view.quoted_names
    edited = " / ".join(map(str, edit.values))
    is_quotable = not why.image and len(edited) <= _MAX_QUOTED
    if edit.kind in ("held", "broken") and is_quotable and edited:
        return f"For example, “{inline_text(edited, _MAX_QUOTED)}”"
    words = {index for index, feature in enumerate(why.features) if not feature.parts}
    kept = sorted(words - set(edit.removed))
    if edit.words:
        text = without(why, counted(len(edit.words), "word"))
    elif edit.kind in ("top-kept", "held", "broken") or view.names_kept_features(edit, len(kept)):
        text = f"with only {list_features(why, kept, names)}" if kept else "with nothing kept"
        if why.run.fixed:
            text += " (and the fixed text)"
    else:
        text = describe_removal(why, edit.removed, lambda some: list_features(why, some, names))
    is_change = edit.kind == "found" and bool(view.replacements)
    if is_quotable and (is_change or removal_name(why) == "fill"):
        text += f", as in “{inline_text(edited, _MAX_QUOTED)}”"
    return text[0].upper() + text[1:] + _NOTES.get(edit.kind, "")


def _edit_row(why: Explanation, edit: str, scores: Sequence[float]) -> list[str]:
    if flips(why, scores) and (made := name_decision(why, scores)):
        edit += f": flips to {made.name}"
    return [edit, score_text(why, scores[why.labels.index(why.target)])]


def _size_blocks(view: BodyView) -> Iterator[Block]:
    """Yield a chart of the fit at each size, where the surrogate's size was limited."""
    why = view.why
    if not why.tradeoff:
        return
    fits = {point.size: min(max(point.fit, 0), 1) for point in why.tradeoff}
    yield Subheading(f"Fit by number of {view.size_noun}")
    yield SizeChart(fits, _chosen_size(why))
    yield Paragraph(
        f"The share of the variation that it predicts on {_measured_edits(why)}. "
        f"This explanation may have up to {_chosen_size(why)}.",
        "muted",
    )


def plot_tradeoff(why: Explanation, ax: "Axes | None") -> "Axes":
    """Plot fidelity against size. Text and ground take the colours of the user's own style."""
    if not why.tradeoff:
        raise Error(
            "This explanation's size was not limited, so there is no trade to plot. Explain "
            'with whyso.Lime(complexity=5), or with the surrogate "tree" or "rules".'
        )
    require("plot", "A plot", "matplotlib")
    from matplotlib import pyplot, ticker

    if ax is None:
        _, ax = pyplot.subplots(figsize=(6, 3.6), layout="constrained")
    sizes = [point.size for point in why.tradeoff]
    fits = [point.fit for point in why.tradeoff]
    saved = [1 - point.loss for point in why.tradeoff]
    chosen, edits = _chosen_size(why), _measured_edits(why)
    ax.plot(sizes, fits, "o-", color=palette.SUPPORTS, label=f"R² on {edits}", zorder=3)
    ax.plot(sizes, saved, "s--", color=palette.OPPOSES, markersize=4, label="loss saved in fitting")
    ax.axvline(chosen, color=palette.GREY, linestyle=":", label=f"chosen: {chosen}")
    ax.set(xlabel=f"most {body_view(why).size_noun}", ylabel="fidelity")
    ax.set_ylim(min(0, *fits) - 0.04, 1.04)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax


def _measured_edits(why: Explanation) -> str:
    return "all edits" if why.run.stopped == "complete" else "held-out edits"


def _chosen_size(why: Explanation) -> int:
    return next(point.size for point in why.tradeoff if point.chosen)


def feature_rows(why: Explanation) -> list[dict[str, Any]]:
    """Return a row per feature, in reading order, and for interactions a row per pair."""
    return body_view(why).rows()


def csv_rows(why: Explanation) -> list[dict[str, Any]]:
    """Return the feature rows with what they mean. The long texts stand in the first row only."""
    view = body_view(why)
    every = {
        "target": why.target,
        "versus": why.versus,
        "score": why.prediction[why.target],
        "scale": view.scale,
        "trust": why.trust.level,
    }
    rows = [row | every for row in view.rows()]
    rows[0] |= {
        "prediction": describe_prediction(why),
        "verdict": verdict_text(why.trust),
        "meaning": view.meaning_of_rows(),
        "surrogate": view.outline_text(),
        "warnings": " ".join(warning_texts(why.warnings)),
    }
    if why.swap:
        rows[0]["swap"] = describe_swap(why, why.swap)
    if why.poor_reasons:
        rows[0]["poor_reasons"] = _describe_reason_report(why.poor_reasons)
    rows[0]["input"] = "\n".join(str(field.value) for field in why.fields)
    return rows
