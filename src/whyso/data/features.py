"""The names of labels that Hugging Face data sets store as numbers."""

import json
from typing import Any

from whyso.data.rows import Row


def with_label_names(rows: list[Row], source: Any) -> list[Row]:
    """The rows with each ClassLabel's name in its column, and its number in COLUMN_number.

    Args:
        source: What the rows came from. An Arrow table or a `datasets.Dataset` may have names.
    """
    names = {column: own for column, kind in _features(source).items() if (own := _names(kind))}
    return [_named(row, names) for row in rows] if names else rows


def _features(source: Any) -> dict[str, Any]:
    features = getattr(getattr(source, "info", None), "features", None)
    schema = getattr(features, "arrow_schema", None) or getattr(source, "schema", None)
    try:
        return dict(json.loads(getattr(schema, "metadata", {})[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def _names(feature: Any) -> list[Any] | None:
    """Those of a ClassLabel, or of a list of them."""
    if isinstance(feature, list) and feature:
        return _names(feature[0])
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
        return [*feature["names"]]
    return _names(feature.get("feature"))


def _named(row: Row, names: dict[str, list[Any]]) -> Row:
    values = dict(row.values)
    for column in (column for column in names if column in row.values):
        values.setdefault(f"{column}_number", values[column])
        try:
            values[column] = _name(values[column], names[column])
        except IndexError:
            return Row(row.place, row.values, f"its number in {column!r} has no name")
    return Row(row.place, values, row.fault, row.raw)


def _name(cell: Any, names: list[Any]) -> Any:
    """A negative number stands for no label."""
    if isinstance(cell, list):
        return [_name(each, names) for each in cell]
    if type(cell) is not int:
        return cell
    return names[cell] if cell >= 0 else None
