"""The report of an explanation. It says only what the explanation holds, and calls no model."""

from whyso.core.explanation import Explanation
from whyso.core.records import Trust
from whyso.formatting import counted, one_line
from whyso.views.blocks import (
    Block,
    Checklist,
    ChecklistItem,
    Columns,
    LabelScore,
    LabelScores,
    Only,
    Panel,
    Report,
    Subheading,
    VerdictBox,
    warning_boxes,
)
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.decisions import describe_prediction
from whyso.views.explanation.evidence import evidence_blocks
from whyso.views.explanation.highlights import input_blocks
from whyso.views.explanation.names import (
    gives_only_decisions,
    label_name,
    removal_name,
    score_text,
)
from whyso.views.explanation.sizes import size_blocks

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


def build_report(why: Explanation) -> Report:
    """Return the prediction, the coloured input, what was found, the verdict and the evidence."""
    view, prediction, trust = body_view(why), describe_prediction(why), _trust_blocks(why.trust)
    beside = Only(["page", "picture"], [Subheading("How far to believe it"), *trust])
    blocks = [
        *warning_boxes(why.warnings),
        Panel([*input_blocks(view)]),
        *view.wide_blocks(),
        Columns([[*view.main_blocks(), *size_blocks(why)], [beside]], widths=(6, 5)),
        *view.output_blocks(),
        *evidence_blocks(view),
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
        ChecklistItem(name, check.status, f"{check.status}: {one_line(check.detail)}.")
        for name, check in checks.items()
    ]
    return [VerdictBox(verdict_text(trust), trust.level, trust.level), Checklist(items)]


def _label_scores(why: Explanation) -> LabelScores | None:
    if why.output or len(why.labels) < 2:
        return None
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
    edits = f"{_REMOVALS.get(removal_name(why), 'masking')} by {run.unit}"
    parts.append(f"checked by {edits}" if why.inside or why.account else edits)
    return one_line(", ".join(parts), 300)
