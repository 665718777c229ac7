"""Parquet and Arrow files, and the names of labels that Hugging Face keeps in their schema."""

import json
from typing import Any

from whyso.core.errors import FileError, cause, require
from whyso.data.rows import DataRow, check_distinct_columns

_PARQUET, _ARROW_FILE, _ARROW_STREAM = SIGNATURES = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")


def from_arrow(data: bytes, name: str) -> list[DataRow]:
    """Read the rows of a Parquet file, or of an Arrow file or stream."""
    kind = "Parquet" if data.startswith(_PARQUET) else "Arrow"
    require("tables", f"Reading {kind}", "pyarrow")
    from pyarrow import BufferReader, ipc, parquet

    try:
        if data.startswith(_PARQUET):
            table = parquet.ParquetFile(BufferReader(data)).read()
        else:
            table = (ipc.open_file if data.startswith(_ARROW_FILE) else ipc.open_stream)(
                data
            ).read_all()
            table.validate(full=True)  # These formats are mapped as they are, with no checks.
        items = table.to_pylist()
    except Exception as error:
        raise FileError(f"Cannot open {name} as {kind} ({cause(error)}). Restore it.") from None
    check_distinct_columns(table.column_names, name)
    rows = [DataRow(f"item {number}", item) for number, item in enumerate(items, 1)]
    return with_label_names(rows, table)


def with_label_names(rows: list[DataRow], source: Any) -> list[DataRow]:
    """Put each ClassLabel's name in its column, and its number in COLUMN_number.

    `source` is what the rows came from. An Arrow table or a `datasets.Dataset` may have names.
    """
    features = {column: kind for column, kind in _features(source).items() if _has_names(kind)}
    return [_row_with_names(row, features) for row in rows] if features else rows


def _features(source: Any) -> dict[str, Any]:
    features = getattr(getattr(source, "info", None), "features", None)
    schema = getattr(features, "arrow_schema", None) or getattr(source, "schema", None)
    try:
        return dict(json.loads(getattr(schema, "metadata", {})[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def _has_names(feature: Any) -> bool:
    """Tell whether a feature is a ClassLabel, or holds one at any depth."""
    if isinstance(feature, dict):
        return feature.get("_type") == "ClassLabel" or any(map(_has_names, feature.values()))
    return isinstance(feature, list) and any(map(_has_names, feature))


def _row_with_names(row: DataRow, features: dict[str, Any]) -> DataRow:
    values = dict(row.values)
    for column in (column for column in features if column in row.values):
        values.setdefault(f"{column}_number", values[column])
        try:
            values[column] = _with_names(values[column], features[column])
        except IndexError:
            return DataRow(row.place, row.values, f"its number in {column!r} has no name")
    return DataRow(row.place, values, row.fault, row.raw)


def _with_names(cell: Any, feature: Any) -> Any:
    """Return a cell with the name of each class in place of its number. A negative one is None."""
    if isinstance(feature, list) and feature:
        return _with_names(cell, feature[0])
    if not isinstance(feature, dict):
        return cell
    if "_type" in feature and "feature" in feature:  # A list of that feature.
        return _with_names(cell, feature["feature"])
    if isinstance(cell, list):
        return [_with_names(each, feature) for each in cell]
    if isinstance(cell, dict):
        return {key: _with_names(each, feature.get(key)) for key, each in cell.items()}
    if type(cell) is not int or not isinstance(names := feature.get("names"), list):
        return cell
    return names[cell] if cell >= 0 else None
