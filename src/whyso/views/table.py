"""An explanation as data: rows, CSV and JSON."""

import csv
import io
from typing import Any

from whyso.core.explanation import Explanation
from whyso.core.storage import to_json
from whyso.views.summary import summarise
from whyso.views.text import inert

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def feature_rows(why: Explanation) -> list[dict[str, Any]]:
    """One row per feature, in reading order."""
    ranked = enumerate(why.top(len(why.features)), 1)
    return [
        {
            "text": each.text,
            "weight": each.weight,
            "stderr": each.stderr,
            "rank": rank,
            "field": each.field,
            "spans": each.spans,
            **({"box": each.region.box} if each.region else {}),
        }
        for rank, each in sorted(ranked, key=lambda pair: pair[1].index)
    ]


def json_file(why: Explanation, theme: str) -> bytes:
    """The form that `whyso.load` opens."""
    return to_json(why).encode()


def csv_file(why: Explanation, theme: str) -> bytes:
    """One row per feature. The long texts, which are the same for all, stand in the first only."""
    summary = summarise(why)
    every = {
        "target": why.target,
        "versus": why.versus,
        "score": why.prediction[why.target],
        "scale": why.scale,
        "trust": why.trust.level,
    }
    first = {
        "prediction": summary.answer,
        "verdict": summary.verdict,
        "meaning": f"A positive weight {summary.supports}. " * summary.signed + summary.meaning,
        "surrogate": summary.outline.as_text() if summary.outline else "",
        "warnings": " ".join(summary.warnings),
        "input": "\n".join(str(field.value) for field in why.fields),
    }
    rows = [
        {**row, "spans": " ".join(f"[{start},{end})" for start, end in row["spans"]), **every}
        for row in feature_rows(why)
    ]
    rows[0] |= first
    output = io.StringIO()
    writer = csv.DictWriter(output, rows[0], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    text = output.getvalue()
    # Without the mark, Excel reads anything beyond ASCII in the system's legacy encoding.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = inert(value)
    formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith("\t")
    return f"'{text}" if formula else text
