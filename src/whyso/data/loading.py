"""The entry point: from whatever data the user has to examples."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from whyso.core.errors import SettingError
from whyso.core.files import expand, split_part
from whyso.data.examples import Example, TextColumns, examples_from_rows, named_text_columns
from whyso.data.formats.corpora import corpus_examples, with_glue_names
from whyso.data.formats.detection import read_rows
from whyso.data.formats.doccano import from_doccano
from whyso.data.formats.label_studio import from_label_studio
from whyso.data.formats.objects import rows_from_object
from whyso.data.nested import unwrap_rows, with_nested_columns
from whyso.data.rows import DataRow, find_column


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
    rows = load_rows(data, named_text_columns(text), encoding, label)
    folder = _folder_of(expand(data)) if isinstance(data, str | os.PathLike) else None
    examples = corpus_examples(rows, folder, encoding) if text is None else None
    if examples is None:
        return examples_from_rows(rows, text, label)
    if not label:
        return examples
    columns = dict.fromkeys(key for row in rows for key in row.values)
    column = str(find_column(columns, [label], needed=True))
    return [replace(each, label=each.values.get(column)) for each in examples]


def load_rows(
    data: Any, texts: Sequence[str], encoding: str | None, label: str | None = None
) -> list[DataRow]:
    """Read the rows of the same kinds of data, before any column is chosen.

    `texts` and `label` are the columns that the user named, which may be paths such as data.text.
    """
    if isinstance(data, str | os.PathLike):
        rows = read_rows(expand(data), encoding, texts)
    else:
        rows = rows_from_object(data, texts)
    rows = from_doccano(from_label_studio(rows, texts, label))
    rows = unwrap_rows(with_nested_columns(rows, [*texts, str(label or "")]), texts)
    return rows if texts else with_glue_names(rows)


def _folder_of(path: Path) -> Path:
    """Return the folder that holds the data's files."""
    path = split_part(path)[0]
    return path if path.is_dir() else path.parent
