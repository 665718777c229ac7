"""From whatever data the user has to examples."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from whyso.core.errors import FileError, InputError, brief
from whyso.core.files import expand
from whyso.core.types import Label
from whyso.data import corpora
from whyso.data.examples import Columns, Example, examples_of
from whyso.data.tables import as_row, read_rows


def read_examples(
    data: Any, text: Columns = None, label: str | None = None, encoding: str | None = None
) -> list[Example]:
    """A file, a data frame, or a list of texts, pairs or mappings."""
    folder = None
    if isinstance(data, str | os.PathLike):
        path = expand(data)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on long names)
            raise FileError(
                f"{brief(str(path), 200)} is a folder. Name a file, such as its val.jsonl."
            )
        rows, folder = read_rows(path, encoding), path.parent
    else:
        items = (
            data.to_dict("records") if hasattr(data, "columns") and hasattr(data, "iloc") else data
        )
        if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
            raise InputError(
                f"The data must be a file, a data frame or a list of rows, not {brief(data)}."
            )
        items = [*items]
        if items and all(isinstance(item, Example) for item in items):
            return items
        rows = [as_row(f"row {number}", item) for number, item in enumerate(items)]
    if not rows:
        raise InputError("The data has no rows. Give at least one text.")
    if folder and text is None and corpora.is_eraser(rows):
        return corpora.from_eraser(rows, Path(folder), encoding)
    if text is None and corpora.is_esnli(rows):
        return corpora.from_esnli(rows)
    return examples_of(rows, text, label)


def label_column(given: object, labels: Sequence[Label]) -> int | None:
    """Which of a model's labels a row's is: by name in any case, or else by position."""
    text = str(given).strip().casefold()
    text = text.removesuffix(".0") if text.removesuffix(".0").isdecimal() else text
    names = [str(label).casefold() for label in labels]
    if text in names:
        return names.index(text)
    by_name = all(not name.isdecimal() for name in names)
    return int(text) if by_name and text.isdecimal() and int(text) < len(labels) else None
