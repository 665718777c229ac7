"""Rows as CSV in which no spreadsheet finds a formula."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from whyso.core.types import Span
from whyso.formatting import sanitize

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_csv(rows: list[dict[str, Any]]) -> bytes:
    """With every column that any row has."""
    output = io.StringIO()
    columns = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(output, columns, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow({name: csv_cell("", name) for name in columns})  # A name can hold a text too.
    writer.writerows({name: csv_cell(name, value) for name, value in row.items()} for row in rows)
    text = output.getvalue()
    # Without the mark, Excel reads anything beyond ASCII in the system's legacy encoding.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def spans_text(spans: Sequence[Span]) -> str:
    return " ".join(f"[{start},{end})" for start, end in spans)


def csv_cell(name: str, value: Any) -> object:
    """One that no spreadsheet runs as a formula."""
    if name.endswith("spans") and isinstance(value, tuple):
        return spans_text(value)
    if not isinstance(value, str):
        return value
    text = sanitize(value)
    formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith("\t")
    return f"'{text}" if formula else text
