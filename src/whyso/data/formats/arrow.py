"""Parquet files, and the names of labels that Hugging Face keeps in an Arrow table's schema."""

import json
from typing import Any

from whyso.core.errors import FileError, cause, require
from whyso.data.rows import DataRow, check_distinct_columns

PARQUET_SIGNATURE = b"PAR1"


def from_parquet(data: bytes, name: str) -> list[DataRow]:
    """Read the rows of a Parquet file."""
    require("tables", "Reading Parquet", "pyarrow")
    from pyarrow import BufferReader, parquet

    try:
        table = parquet.ParquetFile(BufferReader(data)).read()
        items = table.to_pylist()
    except Exception as error:
        raise FileError(f"Cannot open {name} as Parquet ({cause(error)}). Restore it.") from None
    check_distinct_columns(table.column_names, name)
    rows = [DataRow(f"item {number}", item) for number, item in enumerate(items, 1)]
    return with_label_names(rows, table)


def with_label_names(rows: list[DataRow], source: Any) -> list[DataRow]:
    """Put each ClassLabel's name in its column, and its number in COLUMN_number.

    `source` is what the rows came from. An Arrow table or a `datasets.Dataset` may have names.
    """
    names = {
        column: own for column, kind in _features(source).items() if (own := _class_names(kind))
    }
    return [_row_with_names(row, names) for row in rows] if names else rows


def _features(source: Any) -> dict[str, Any]:
    features = getattr(getattr(source, "info", None), "features", None)
    schema = getattr(features, "arrow_schema", None) or getattr(source, "schema", None)
    try:
        return dict(json.loads(getattr(schema, "metadata", {})[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def _class_names(feature: Any) -> list[Any] | None:
    """Return the names of a ClassLabel, or of a list of them."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
        return [*feature["names"]]
    return _class_names(feature.get("feature"))


def _row_with_names(row: DataRow, names: dict[str, list[Any]]) -> DataRow:
    values = dict(row.values)
    for column in (column for column in names if column in row.values):
        values.setdefault(f"{column}_number", values[column])
        try:
            values[column] = _class_name(values[column], names[column])
        except IndexError:
            return DataRow(row.place, row.values, f"its number in {column!r} has no name")
    return DataRow(row.place, values, row.fault, row.raw)


def _class_name(cell: Any, names: list[Any]) -> Any:
    """Return the name of a number, or of each in a list. A negative one is no label."""
    if isinstance(cell, list):
        return [_class_name(each, names) for each in cell]
    if type(cell) is not int:
        return cell
    return names[cell] if cell >= 0 else None
