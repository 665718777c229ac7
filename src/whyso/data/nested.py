"""Columns for the values inside a row's nested objects, named by their paths, as in data.text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.data.cell_types import is_timestamp, mostly
from whyso.data.rows import (
    LABEL_COLUMNS,
    SAMPLE_ROWS,
    DataRow,
    column_names,
    find_column,
    names_text_column,
)

_MAX_DEPTH = 5
_MAX_KEYS = 100  # A larger object is a table of its own, such as a weight for each word.


def with_nested_columns(rows: Sequence[DataRow], named: Iterable[str]) -> list[DataRow]:
    """Add a column for each value in a nested object, and for each `named` path into a list."""
    paths = [name for name in named if "." in name]
    return [_with_nested(row, paths) for row in rows]


def top_level(columns: Sequence[str]) -> list[str]:
    """Return the columns that are not inside another."""
    every = {*columns}
    return [each for each in columns if "." not in each or each.partition(".")[0] not in every]


def unwrap_rows(rows: Sequence[DataRow], text_columns: Sequence[str]) -> list[DataRow]:
    """Lift the cells of rows that lie inside one key, as in {"row": {"text": …, "label": …}}."""
    columns = column_names(rows)
    outer = top_level(columns)
    if len(outer) == len(columns) or names_text_column(outer, text_columns):
        return [*rows]
    nested = {c for c in {*columns} - {*outer} if not find_column(c.split(".")[:1], LABEL_COLUMNS)}
    if text_columns:
        texts = [column for column in text_columns if column in nested]
    elif any(_may_be_text(rows, column) for column in outer):
        texts = []
    else:
        texts = [each for each in nested if names_text_column([each.rpartition(".")[2]], ())]
    if len(parents := {column.rpartition(".")[0] for column in texts}) != 1:
        return [*rows]
    parent = parents.pop()
    inner = (value_at(row.values, parent) for row in rows)
    return [
        replace(row, values={str(key): cell for key, cell in own.items()} | row.values)
        if isinstance(own, Mapping)
        else row
        for row, own in zip(rows, inner, strict=True)
    ]


def _may_be_text(rows: Sequence[DataRow], column: str) -> bool:
    """Tell whether a column may hold texts, also in a script that has no spaces."""
    cells = [cell for row in rows[:SAMPLE_ROWS] if isinstance(cell := row.values.get(column), str)]
    is_text = mostly(
        lambda cell: (" " in cell or not cell.isascii()) and not is_timestamp(cell), cells
    )
    return is_text and not find_column([column], LABEL_COLUMNS)


def value_at(value: Any, path: str) -> Any:
    """Return the value at a path such as turns.0.text, or None where there is none."""
    for key in path.split("."):
        if isinstance(value, Mapping):
            value = value.get(key)
        elif isinstance(value, list | tuple | np.ndarray) and key.isdecimal() and len(key) < 10:
            value = value[int(key)] if int(key) < len(value) else None
        else:
            return None
    return value


def _with_nested(row: DataRow, paths: Sequence[str]) -> DataRow:
    found = {
        path: leaf
        for key, cell in row.values.items()
        if isinstance(cell, dict)
        for path, leaf in _leaves(cell, key, 1)
    }
    found |= {path: cell for path in paths if (cell := value_at(row.values, path)) is not None}
    if not found:
        return row
    return replace(row, values=row.values | {k: v for k, v in found.items() if k not in row.values})


def _leaves(cell: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if not isinstance(cell, dict):
        yield path, cell
    elif depth <= _MAX_DEPTH and len(cell) <= _MAX_KEYS:
        for key, inner in cell.items():
            yield from _leaves(inner, f"{path}.{key}", depth + 1)
