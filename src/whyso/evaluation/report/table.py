"""An evaluation as rows, for CSV and for a data frame."""

from typing import Any

from msgspec.structs import asdict

from whyso.evaluation.result import Evaluation
from whyso.views.table import as_csv


def rows(evaluation: Evaluation) -> list[dict[str, Any]]:
    """One per method and measure."""
    return [
        {
            "method": name,
            "measure": measure,
            **asdict(score),
            "calls": result.calls,
            "seconds": result.seconds,
        }
        for name, result in evaluation.results.items()
        for measure, score in result.scores.items()
    ]


def csv_file(evaluation: Evaluation, theme: str) -> bytes:
    return as_csv(rows(evaluation))
