"""Data in memory: lists, data frames, Arrow tables, and the objects of Hugging Face `datasets`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from whyso.core.errors import InputError, quote, quote_all
from whyso.data.cell_types import is_categorical
from whyso.data.formats.arrow import with_label_names
from whyso.data.formats.json_rows import rows_from_items
from whyso.data.frames import is_table, table_rows
from whyso.data.rows import DataRow, names_text_column
from whyso.data.splits import is_split_name


def rows_from_object(data: Any, text_columns: Sequence[str]) -> list[DataRow]:
    """Read the rows of anything but a path."""
    if isinstance(data, Mapping) and _holds_splits(data, text_columns):
        if len(data) > 1:
            example = next((key for key in data if "test" in str(key)), next(iter(data)))
            raise InputError(
                f"The data holds several splits: {quote_all(data)}. Pass one of them, as in "
                f"data[{quote(example)}]."
            )
        return rows_from_object(next(iter(data.values())), text_columns)
    items = _records(data)
    if isinstance(items, Mapping | bytes | str) or not isinstance(items, Iterable):
        raise InputError(
            f"The data must be a file, a data frame or a list of rows, not {quote(data)}."
        )
    placed = [(f"row {number}", item) for number, item in enumerate(items)]
    if not placed:
        raise InputError("The data has no rows. Give at least one text.")
    return with_label_names(rows_from_items(placed, "The data", text_columns), data)


def _holds_splits(data: Mapping[Any, Any], text_columns: Sequence[str]) -> bool:
    if data and all(map(_is_dataset, data.values())):
        return True
    keys = [*map(str, data)]
    return any(map(is_split_name, keys)) and not names_text_column(keys, text_columns)


def _is_dataset(data: Any) -> bool:
    return hasattr(data, "with_format") and hasattr(data, "features")


def _records(data: Any) -> Any:
    """Return the rows of a table or of a mapping of columns, and anything else as it is."""
    if _is_dataset(data):
        # As tensors or arrays, the labels would be no plain numbers. A transform is the user's.
        is_transformed = getattr(data, "format", {}).get("type") == "custom"
        return data if is_transformed else data.with_format(None)
    if _is_texts_and_labels(data):
        data = {"text": data[0], "label": data[1]}
    if isinstance(data, Mapping) and data and all(map(_is_column, data.values())):
        if len(lengths := {len(column) for column in data.values()}) > 1:
            raise InputError(
                f"The columns {quote_all(data)} have {quote_all(sorted(lengths))} values. Give "
                "each a value for every row."
            )
        columns = [each.tolist() if hasattr(each, "tolist") else each for each in data.values()]
        return [dict(zip(data, cells, strict=True)) for cells in zip(*columns, strict=True)]
    return table_rows(data) if is_table(data) else data


def _is_texts_and_labels(data: Any) -> bool:
    """Tell whether these are the two arguments of `fit`, rather than two rows."""
    if not (isinstance(data, tuple) and len(data) == 2 and all(map(_is_column, data))):
        return False
    are_texts = not is_table(data[0]) and all(isinstance(each, str) for each in data[0])
    return are_texts and len(data[1]) > 2 and is_categorical([*map(str, data[1])])


def _is_column(values: Any) -> bool:
    return isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0
