"""JSON and JSON Lines, and the Python lists that are read like them.

The standard library parses them, since msgspec does not report a repeated key.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from whyso.core.errors import FileError, InputError, quote_all
from whyso.data.cell_types import is_categorical, is_usual_label, mostly
from whyso.data.formats.label_studio import is_task
from whyso.data.nested import value_at
from whyso.data.rows import (
    LABEL_COLUMNS,
    PAIR_COLUMNS,
    TEXT_COLUMNS,
    DataRow,
    all_text,
    check_distinct_columns,
    find_column,
    names_text_column,
    parse_json,
)
from whyso.data.splits import choose_split, is_split_name, rows_of_split
from whyso.data.text_files import nonblank_lines

_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')


class _RepeatedKeyObject(dict[str, Any]):
    """A JSON object that has a key twice, with the values that the last one hides."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        self.keys_twice = quote_all(k for k, n in Counter(k for k, _ in pairs).items() if n > 1)


def _object_from_pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    same = len(plain) == len(pairs) or all(plain[key] == value for key, value in pairs)
    return plain if same else _RepeatedKeyObject(pairs)


_decode = json.JSONDecoder(object_pairs_hook=_object_from_pairs).decode


def is_json(text: str, *, named: bool) -> bool:
    """Tell whether a text is JSON. If its file is `named` as another format, it must parse."""
    if not _JSON_START.match(text):
        return False
    for part in (next(nonblank_lines(text))[1], text) if named else ():
        with suppress(ValueError, RecursionError):
            parse_json(part)
            return True
    return not named


def from_json_text(
    text: str, name: str, text_columns: Sequence[str], split: str | None
) -> list[DataRow]:
    """Read the rows of a JSON or a JSON Lines file, or of one split in it."""
    try:
        document = parse_json(text, _decode)
    except (ValueError, RecursionError) as error:
        lines = [_parse_line(f"line {number}", line) for number, line in nonblank_lines(text)]
        broken = sum(
            isinstance(i, DataRow) or not isinstance(i, dict | list | str) for _, i in lines
        )
        if text.lstrip().startswith(("[{", "[\n")) or 2 * broken > len(lines):
            raise FileError(
                f"{name} is neither JSON nor JSON Lines ({error}). Correct it."
            ) from None
        return rows_of_split(rows_from_items(lines, name, text_columns), split, name)
    header: Sequence[str] = ()
    try:
        splits = _find_splits(document, name, text_columns)
    except RecursionError:
        raise FileError(f"{name} is nested too deeply. Give a list of rows.") from None
    if splits:
        document, split = splits[choose_split(splits, split, name)], None
        header = () if text_columns else _labelled_pairs([*splits.values()])
    items = _items(document, name, text_columns)
    placed = [(f"item {number}", item) for number, item in enumerate(items, 1)]
    if header:
        return [_row(place, item, header) for place, item in placed]
    return rows_of_split(rows_from_items(placed, name, text_columns), split, name)


def _find_splits(document: object, name: str, text_columns: Sequence[str]) -> dict[str, Any]:
    """Return the sets of rows in an object, by path. Empty where it is a row or a table itself."""
    if not isinstance(document, dict) or _is_row(document, text_columns):
        return {}
    _check_keys(document, name)
    filled = {key: own for key, own in document.items() if own and isinstance(own, list | dict)}
    flat = {key: len(own) for key, own in filled.items() if not _is_table(own)}
    is_one_row = {key for key, own in filled.items() if isinstance(own, dict) and _is_row(own, ())}
    named = {key for key in filled if is_split_name(key)} - is_one_row
    # Beside a column of the same length, "is_test" is a column too.
    is_even = flat.keys() & named and flat.keys() - named and len({*flat.values()}) == 1
    if is_even or names_text_column(flat, text_columns):
        return {}
    if named:
        return {key: own for key, own in filled.items() if key in named or _is_table(own)}
    if _items(document, name, text_columns) != [document]:
        return {}
    splits = {key: own for key, own in filled.items() if _is_table(own)}
    for key, own in filled.items():
        if isinstance(own, dict) and key not in is_one_row:
            inner = _find_splits(own, name, text_columns)
            splits |= {f"{key}.{path}": rows for path, rows in inner.items()}
            if not inner and _items(own, name, text_columns) != [own]:
                splits[key] = own
    return splits


def _is_table(value: object) -> bool:
    """Tell whether a value is a list of rows: objects, or lists with a text in them."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) or (isinstance(first, list) and str in map(type, first))


def _labelled_pairs(splits: Sequence[Any]) -> Sequence[str]:
    """Return the names of two sides, if in all splits one is prose and the other a few words."""
    rows = [row for split in splits if isinstance(split, list) for row in split]
    pairs = [row for row in rows if isinstance(row, list) and len(row) == 2]
    if 2 * len(pairs) <= len(rows) or _is_header(pairs[0], ()):
        return ()
    for at, header in ((1, ("text", "label")), (0, ("label", "text"))):
        labels, texts = ([str(pair[side]) for pair in pairs] for side in (at, 1 - at))
        are_names = all(re.fullmatch(r"[\w./-]+", label) for label in labels)
        are_answers = {*map(str.casefold, labels)} <= {"yes", "no"}
        if are_names and is_categorical(labels) and not are_answers and mostly(_has_space, texts):
            return header
    return ()


def _has_space(cell: str) -> bool:
    return " " in cell


def rows_from_items(
    items: Sequence[tuple[str, Any]], name: str, text_columns: Sequence[str]
) -> list[DataRow]:
    """Return a row for each text, mapping or list, which comes with its place.

    Lists are pairs of texts, unless the first is a header or they hold a text and its label.
    """
    lists = [item for _, item in items if isinstance(item, list | tuple)]
    header: Sequence[str] = ()
    if lists and lists[0] is items[0][1] and _is_header(lists[0], text_columns):
        header, items = lists[0], items[1:]
        check_distinct_columns(header, name)
    elif lists and not text_columns and 2 * len(lists) > len(items):
        header = _text_and_label([each for each in lists if len(each) == 2], name)
    return [_row(place, item, header) for place, item in items]


def _is_header(cells: Sequence[Any], text_columns: Sequence[str]) -> bool:
    named = all(isinstance(cell, str) for cell in cells) and names_text_column(cells, text_columns)
    return named and bool(
        text_columns or find_column(cells, [*LABEL_COLUMNS, "text_pair", "hypothesis"])
    )


def _text_and_label(pairs: Sequence[Sequence[Any]], name: str) -> Sequence[str]:
    """Return the names of the pairs' two sides where one is a label, and else none."""
    for at, header in ((1, ("text", "label")), (0, ("label", "text"))):
        column = [pair[at] for pair in pairs]
        if column and all(_is_label(cell) for cell in column):
            return header
    for at, option in ((1, "--text text --label text_pair"), (0, "--text text_pair --label text")):
        column = [str(pair[at]) for pair in pairs]
        if len({*column}) > 1 and is_categorical(column) and all(map(str.isidentifier, column)):
            labels = quote_all(sorted({*column}), 5)
            raise InputError(
                f"{name} holds pairs, of which one side may be labels: {labels}. "
                f"If so, give {option}. For pairs of texts, give --text text --text text_pair. "
                "In Python, these are text= and label=."
            )
    return ()


def _is_label(cell: object) -> bool:
    """Tell whether a value is a label. "yes" and "no" are not: they may answer a question."""
    if isinstance(cell, str):
        return is_usual_label(cell) and cell.casefold() not in ("yes", "no")
    return isinstance(cell, int | float | np.number | np.bool_)


def _row(place: str, item: Any, header: Sequence[str]) -> DataRow:
    """Make a row of a text, a mapping, a list under a header, or a pair. Others get a fault."""
    if isinstance(item, DataRow):
        return item
    if isinstance(item, _RepeatedKeyObject):
        raw = "\n".join(all_text(value) for _, value in item.pairs)
        return DataRow(place, dict(item), f"it has the key {item.keys_twice} twice", raw)
    if isinstance(item, str):
        return DataRow(place, {"text": item})
    if hasattr(item, "items"):
        return DataRow(place, {str(key): value for key, value in item.items()})
    if isinstance(item, list | tuple) and header:
        values = dict(zip(header, item, strict=False))
        if len(item) == len(header):
            return DataRow(place, values)
        fault = f"it has {len(item)} values, and not {len(header)}"
        return DataRow(place, values, fault, all_text(item))
    if isinstance(item, list | tuple) and len(item) == 2 and all(isinstance(x, str) for x in item):
        return DataRow(place, {"text": item[0], "text_pair": item[1]})
    return DataRow(place, {}, "it is not a text, a pair of texts or a mapping", all_text(item))


def _parse_line(place: str, line: str) -> tuple[str, Any]:
    try:
        return place, parse_json(line, _decode)
    except (ValueError, RecursionError):
        raw = _ESCAPES.sub(lambda match: parse_json(f'"{match[0]}"'), line)
        return place, DataRow(place, {}, "it is not JSON", raw)


def _items(document: object, name: str, text_columns: Sequence[str]) -> list[object]:
    """Return the rows, which may be wrapped in an object or stored in one of pandas' ways."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = {key: own for key, own in lists.items() if any(isinstance(i, dict) for i in own)}
    if _is_row(document, text_columns):
        return [document]
    _check_keys(document, name)
    if isinstance(names := document.get("columns"), list) and "data" in lists:
        check_distinct_columns(names, name)
        header = [*map(str, names)]
        return [_row(f"item {n}", line, header) for n, line in enumerate(lists["data"], 1)]
    if all(isinstance(each, dict) and _has_text(each) for each in document.values()):
        return [*document.values()]
    columns = [
        dict(enumerate(each)) if isinstance(each, list) else each for each in document.values()
    ]
    even = all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns)
    if len(tables) == 1 and not (even and names_text_column(lists.keys() - tables.keys(), ())):
        return [*next(iter(tables.values()))]
    if columns and even and not _holds_tables(document, text_columns):
        return [dict(zip(document, (c[key] for c in columns), strict=True)) for key in columns[0]]
    return [document]


def _holds_tables(document: dict[str, Any], text_columns: Sequence[str]) -> bool:
    """Tell whether an object's values are rows or wrap them, where they might be its columns."""
    if len(document) == 1 and isinstance(inner := next(iter(document.values())), dict):
        return any(isinstance(each, list | dict) for each in inner.values())
    heads = [column.partition(".")[0] for column in text_columns]
    return all(map(_is_table, document.values())) and not names_text_column(document, heads)


def _check_keys(document: dict[str, Any], name: str) -> None:
    for each in (document, *document.values()):
        if isinstance(each, _RepeatedKeyObject):
            raise FileError(f"{name} has the key {each.keys_twice} twice. Rename one.")


def _has_text(item: dict[str, Any]) -> bool:
    """Tell whether an object has one value, and no column of them, under a usual name for text."""
    return names_text_column((k for k, v in item.items() if not isinstance(v, list | dict)), ())


def _is_row(document: dict[str, Any], text_columns: Sequence[str]) -> bool:
    """Tell whether an object is one row, and not rows with a "message" beside them."""
    paths = (column for column in text_columns if "." in column)
    if is_task(document) or any(isinstance(value_at(document, path), str) for path in paths):
        return True
    keys_of_texts = [key for key, value in document.items() if isinstance(value, str)]
    names = [*text_columns, *TEXT_COLUMNS, *(first for first, _ in PAIR_COLUMNS)]
    if not names_text_column(keys_of_texts, names):
        return False
    tables = (value for value in document.values() if isinstance(value, list))
    inner = (item for table in tables for item in table[:1] if isinstance(item, dict))
    # Spans of a row's text may have a text too.
    return bool(find_column(document, LABEL_COLUMNS)) or not any(
        names_text_column(item, names) and "start" not in item for item in inner
    )
