"""From whatever data the user has to examples."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from whyso.core.errors import InputError, SettingError, quote
from whyso.core.files import expand
from whyso.data import corpora
from whyso.data.examples import Columns, Example, examples_of, names_in
from whyso.data.features import with_label_names
from whyso.data.records import rows_of_items
from whyso.data.rows import Row, check_distinct, find_column
from whyso.data.tables import read_rows


def read_examples(
    data: Any, text: Columns = None, label: str | None = None, encoding: str | None = None
) -> list[Example]:
    """A file, a folder, a data frame, or a list of texts, pairs or mappings."""
    columns = [*text, label] if isinstance(text, list | tuple) else [text, label]
    if not all(isinstance(each, str | int | None) for each in columns):
        raise SettingError(
            "`text` and `label` are the names of columns, not their values. Pass the whole table "
            "as the data."
        )
    items = data if isinstance(data, list | tuple) else ()
    if items and all(isinstance(item, Example) for item in items):
        return [*items]
    rows = rows_in(data, names_in(text), encoding)
    folder = expand(data).parent if isinstance(data, str | os.PathLike) else None
    if folder and text is None and corpora.is_eraser(rows):
        return _relabelled(corpora.from_eraser(rows, folder, encoding), label)
    if text is None and corpora.is_esnli(rows):
        return _relabelled(corpora.from_esnli(rows), label)
    return examples_of(rows, text, label)


def rows_in(data: Any, texts: Sequence[str], encoding: str | None) -> list[Row]:
    """The same, before any column is chosen."""
    if isinstance(data, str | os.PathLike):
        return read_rows(expand(data), encoding, texts)
    items = _records(data)
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise InputError(
            f"The data must be a file, a data frame or a list of rows, not {quote(data)}."
        )
    placed = [(f"row {number}", item) for number, item in enumerate(items)]
    if not placed:
        raise InputError("The data has no rows. Give at least one text.")
    return with_label_names(rows_of_items(placed, "The data", texts), data)


def _relabelled(examples: list[Example], label: str | None) -> list[Example]:
    """With the labels of the column that the user named, in place of the corpus's own."""
    if not label:
        return examples
    columns = dict.fromkeys(key for each in examples for key in each.values)
    column = str(find_column(columns, [label], needed=True))
    return [replace(each, label=each.values.get(column)) for each in examples]


def _records(data: Any) -> Any:
    """The rows of a frame from pandas, polars or Arrow. Anything else stays as it is."""
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        check_distinct(data.columns, "The data frame")
        return data.astype(object).where(data.notna(), None).to_dict("records")
    if hasattr(data, "schema") and hasattr(data, "column_names"):
        check_distinct(data.column_names, "The table")
    convert = getattr(data, "to_dicts", None) or getattr(data, "to_pylist", None)
    return convert() if convert else data
