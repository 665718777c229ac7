"""A comparison as rows: those of each explanation, one after another."""

from typing import Any

from whyso.comparison.result import Comparison
from whyso.views.explanation.table import csv_rows, feature_rows
from whyso.views.table import as_csv


def rows(comparison: Comparison) -> list[dict[str, Any]]:
    named = comparison.explanations.items()
    return [{"explanation": name} | row for name, why in named for row in feature_rows(why)]


def csv_file(comparison: Comparison, theme: str) -> bytes:
    named = comparison.explanations.items()
    return as_csv([{"explanation": name} | row for name, why in named for row in csv_rows(why)])
