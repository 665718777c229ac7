"""doccano's exports: labels joined by #, and spans, which become rationales."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from whyso.data.rows import RATIONALE_COLUMNS, DataRow, column_names, find_column

_JOINT = re.compile(r"(?<=.)#(?=[^#])")  # Not the one in "C#".


def from_doccano(rows: Sequence[DataRow]) -> list[DataRow]:
    """Return the rows with a list of labels and `rationales`. Other data comes back as it is."""
    columns = column_names(rows)
    spans = next((key for key in ("label", "labels") if _holds_spans(rows, key)), None)
    if "entities" in columns and ("cats" in columns or "relations" in columns):
        spans = "entities"
    if spans and not find_column(columns, RATIONALE_COLUMNS):
        return [_with_rationales(row, spans) for row in rows]
    label = find_column(columns, ["label"]) if find_column(columns, ["id"]) else None
    if label and _has_joined_labels(rows, label, is_sure=bool(find_column(columns, ["Comments"]))):
        return [_with_label_list(row, label) for row in rows]
    return [*rows]


def _is_span(item: Any) -> bool:
    return isinstance(item, list | tuple) and [*map(type, item)] == [int, int, str]


def _holds_spans(rows: Sequence[DataRow], column: str) -> bool:
    cells = (row.values.get(column) for row in rows)
    first = next((cell for cell in cells if isinstance(cell, list) and cell), None)
    return first is not None and all(map(_is_span, first))


def _with_rationales(row: DataRow, column: str) -> DataRow:
    values = dict(row.values)
    values["spans"] = spans = values.pop(column, None)
    values["rationales"] = [*map(_bounds, spans)] if isinstance(spans, list) else spans
    if "cats" in values:
        values.setdefault("label", values["cats"])
    return replace(row, values=values)


def _bounds(span: Any) -> Any:
    if isinstance(span, dict):
        return [span.get("start_offset"), span.get("end_offset")]
    return span[:2] if _is_span(span) else span


def _has_joined_labels(rows: Sequence[DataRow], column: str, *, is_sure: bool) -> bool:
    """Tell whether # joins labels, and is no part of a name such as SERVICE#GENERAL."""
    cells = {cell for row in rows if isinstance(cell := row.values.get(column), str)}
    joined = [parts for cell in cells if len(parts := _JOINT.split(cell)) > 1]
    is_borne_out = is_sure or any(part in cells for parts in joined for part in parts)
    return bool(joined) and is_borne_out and all(parts == sorted(parts) for parts in joined)


def _with_label_list(row: DataRow, column: str) -> DataRow:
    if not isinstance(cell := row.values.get(column), str):
        return row
    return replace(row, values=row.values | {column: _JOINT.split(cell) if cell else []})
