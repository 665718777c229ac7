"""An explanation as rows, for CSV and for a data frame."""

from typing import Any

from whyso.core.explanation import Explanation
from whyso.formatting import warning_texts
from whyso.views.csv import as_csv
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.decisions import describe_prediction
from whyso.views.explanation.evidence import describe_reason_report
from whyso.views.explanation.report import verdict_text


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
    if why.poor_reasons:
        rows[0]["poor_reasons"] = describe_reason_report(why.poor_reasons)
    rows[0]["input"] = "\n".join(str(field.value) for field in why.fields)
    return rows


def csv_file(why: Explanation, theme: str) -> bytes:
    """Return the content of an explanation's .csv file."""
    return as_csv(csv_rows(why))
