"""The entry point: from whatever data the user has to examples."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from whyso.core.errors import InputError, SettingError, quote
from whyso.core.files import expand
from whyso.data.examples import Example, TextColumns, examples_from_rows, named_text_columns
from whyso.data.formats.arrow import with_label_names
from whyso.data.formats.corpora import corpus_examples
from whyso.data.formats.detection import read_rows
from whyso.data.formats.json_rows import rows_from_items
from whyso.data.rows import DataRow, check_distinct_columns, find_column


def read_examples(
    data: Any, text: TextColumns = None, label: str | None = None, encoding: str | None = None
) -> list[Example]:
    """Read examples from a path, a data frame, or a list of texts, pairs, mappings or examples.

    A column that is not named is found by its usual names, and likewise an encoding is detected.
    """
    named = [*text, label] if isinstance(text, list | tuple) else [text, label]
    if not all(isinstance(each, str | int | None) for each in named):
        raise SettingError(
            "`text` and `label` are the names of columns, not their values. Pass the whole table "
            "as the data."
        )
    items = data if isinstance(data, list | tuple) else ()
    if items and all(isinstance(item, Example) for item in items):
        return [*items]
    rows = load_rows(data, named_text_columns(text), encoding)
    folder = expand(data).parent if isinstance(data, str | os.PathLike) else None
    examples = corpus_examples(rows, folder, encoding) if text is None else None
    if examples is None:
        return examples_from_rows(rows, text, label)
    if not label:
        return examples
    columns = dict.fromkeys(key for row in rows for key in row.values)
    column = str(find_column(columns, [label], needed=True))
    return [replace(each, label=each.values.get(column)) for each in examples]


def load_rows(data: Any, texts: Sequence[str], encoding: str | None) -> list[DataRow]:
    """Read the rows of the same kinds of data, before any column is chosen."""
    if isinstance(data, str | os.PathLike):
        return read_rows(expand(data), encoding, texts)
    items = _frame_records(data)
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InputError(
            f"The data must be a file, a data frame or a list of rows, not {quote(data)}."
        )
    placed = [(f"row {number}", item) for number, item in enumerate(items)]
    if not placed:
        raise InputError("The data has no rows. Give at least one text.")
    return with_label_names(rows_from_items(placed, "The data", texts), data)


def _frame_records(data: Any) -> Any:
    """Return the rows of a pandas, polars or Arrow table, and anything else as it is."""
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        check_distinct_columns(data.columns, "The data frame")
        return data.astype(object).where(data.notna(), None).to_dict("records")
    if hasattr(data, "schema") and hasattr(data, "column_names"):
        check_distinct_columns(data.column_names, "The table")
    convert = getattr(data, "to_dicts", None) or getattr(data, "to_pylist", None)
    return convert() if convert else data
