"""An explanation as rows, for CSV and for a data frame."""

from typing import Any

from whyso.core.bodies import CounterfactualBody, Selection
from whyso.core.explanation import Explanation
from whyso.core.records import Feature
from whyso.views.explanation.summary import summarise
from whyso.views.table import as_csv


def feature_rows(why: Explanation) -> list[dict[str, Any]]:
    """One row per feature, in reading order; then, for interactions, one per pair."""
    body = why.body
    if isinstance(body, Selection):
        chosen = body.chosen or ()
        if isinstance(body, CounterfactualBody):
            new = dict(zip(chosen, body.replacements, strict=True))
            return [
                _row(f, chosen=at in new, replacement=new.get(at))
                for at, f in enumerate(why.features)
            ]
        return [_row(feature, chosen=at in chosen) for at, feature in enumerate(why.features)]
    ranked = sorted(enumerate(why.top(len(why.features)), 1), key=lambda pair: pair[1].index)
    rows = [_row(f, weight=f.weight, stderr=f.stderr, rank=rank) for rank, f in ranked]
    if why.output and why.target not in why.targets:
        names = [f"output: {word}" for word in why.targets]
        rows = [
            row | dict(zip(names, own, strict=True))
            for row, own in zip(rows, why.values.T.tolist(), strict=True)
        ]
    if why.pairs is None:
        return rows
    paired = [
        _row(pair.first, weight=pair.weight, stderr=pair.stderr, rank=rank) | _partner(pair.second)
        for rank, pair in enumerate(why.pairs, 1)
    ]
    return [row | _partner(None) for row in rows] + paired


def _row(feature: Feature, **figures: Any) -> dict[str, Any]:
    box = {"box": feature.region.box} if feature.region else {}
    return {"text": feature.text, **figures, "field": feature.field, "spans": feature.spans, **box}


def _partner(feature: Feature | None) -> dict[str, Any]:
    return {f"partner_{name}": getattr(feature, name, None) for name in ("text", "field", "spans")}


def csv_file(why: Explanation, theme: str) -> bytes:
    return as_csv(csv_rows(why))


def csv_rows(why: Explanation) -> list[dict[str, Any]]:
    """One row per feature. The long texts, which are the same for all, stand in the first only."""
    summary = summarise(why)
    sign = f"A positive weight {summary.supports}." * summary.signed
    every = {
        "target": why.target,
        "versus": why.versus,
        "score": why.prediction[why.target],
        "scale": None if summary.statement else why.scale,
        "trust": why.trust.level,
    }
    first = {
        "prediction": summary.answer,
        "verdict": summary.verdict,
        "meaning": f"{summary.statement or sign} {summary.meaning}".strip(),
        "surrogate": summary.outline.as_text() if summary.outline else "",
        "warnings": " ".join(summary.warnings),
        **({"poor_reasons": summary.trials[-1].caption} if why.poor_reasons else {}),
        "input": "\n".join(str(field.value) for field in why.fields),
    }
    rows = [row | every for row in feature_rows(why)]
    rows[0] |= first
    return rows
