"""JSON and JSON Lines, and the Python lists that are read like them.

The standard library parses them, since msgspec does not report a repeated key.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from whyso.core.errors import FileError, InputError, quote_all
from whyso.data.cell_types import is_categorical, is_usual_label
from whyso.data.rows import (
    LABEL_COLUMNS,
    DataRow,
    all_text,
    check_distinct_columns,
    find_column,
    names_text_column,
    parse_json,
)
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


def from_json_text(text: str, name: str, text_columns: Sequence[str]) -> list[DataRow]:
    """Read the rows of a JSON or a JSON Lines file."""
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
        return rows_from_items(lines, name, text_columns)
    items = [(f"item {number}", item) for number, item in enumerate(_items(document, name), 1)]
    return rows_from_items(items, name, text_columns)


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
    return isinstance(cell, int | float)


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


def _items(document: object, name: str) -> list[object]:
    """Return the rows, which may be wrapped in an object or stored in one of pandas' ways."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = {key: own for key, own in lists.items() if any(isinstance(i, dict) for i in own)}
    if _is_row(document, [*tables.values()]):
        return [document]
    for each in (document, *document.values()):
        if isinstance(each, _RepeatedKeyObject):
            raise FileError(f"{name} has the key {each.keys_twice} twice. Rename one.")
    if isinstance(names := document.get("columns"), list) and "data" in lists:
        check_distinct_columns(names, name)
        header = [*map(str, names)]
        return [_row(f"item {n}", line, header) for n, line in enumerate(lists["data"], 1)]
    if all(isinstance(each, dict) and names_text_column(each, ()) for each in document.values()):
        return [*document.values()]
    columns = [
        dict(enumerate(each)) if isinstance(each, list) else each for each in document.values()
    ]
    even = all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns)
    if len(tables) == 1 and not (even and names_text_column(lists.keys() - tables.keys(), ())):
        return [*next(iter(tables.values()))]
    if columns and even:
        return [dict(zip(document, (c[key] for c in columns), strict=True)) for key in columns[0]]
    return [document]


def _is_row(document: dict[str, Any], tables: Sequence[list[Any]]) -> bool:
    """Tell whether an object is one row, and not rows with a "message" beside them."""
    keys_of_texts = [key for key, value in document.items() if isinstance(value, str)]
    if not names_text_column(keys_of_texts, ()):
        return False
    inner = (item for table in tables for item in table[:1] if isinstance(item, dict))
    # Spans of a row's text may have a text too.
    return bool(find_column(document, LABEL_COLUMNS)) or not any(
        names_text_column(item, ()) and "start" not in item for item in inner
    )
