"""Rows from JSON, JSON Lines and Python lists."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from whyso.core.errors import FileError, InputError, quote_all
from whyso.data.cells import is_usual_label, repeats
from whyso.data.decoding import lines_of
from whyso.data.rows import (
    LABELS,
    Row,
    as_row,
    check_distinct,
    find_column,
    from_json,
    names_a_text,
    text_in,
)

_START = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])++')


class _Repeated(dict[str, Any]):
    """A JSON object that has a key twice, with the values that the last one hides."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs
        self.keys_twice = quote_all(k for k, n in Counter(k for k, _ in pairs).items() if n > 1)


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    same = len(plain) == len(pairs) or all(plain[key] == value for key, value in pairs)
    return plain if same else _Repeated(pairs)


_LOADS = json.JSONDecoder(object_pairs_hook=_mapping).decode


def is_json(text: str, *, named: bool) -> bool:
    """Whether a file is JSON, though its name does not say so. A `named` one must prove it."""
    if not _START.match(text):
        return False
    for part in (next(lines_of(text))[1], text) if named else ():
        with suppress(ValueError, RecursionError):
            from_json(part)
            return True
    return not named


def from_json_text(text: str, name: str, wanted: Sequence[str]) -> list[Row]:
    """The rows of a JSON or a JSON Lines file."""
    try:
        whole = from_json(text, _LOADS)
    except (ValueError, RecursionError) as error:
        lines = [_line(f"line {number}", line) for number, line in lines_of(text)]
        broken = sum(isinstance(i, Row) or not isinstance(i, dict | list | str) for _, i in lines)
        if text.lstrip().startswith(("[{", "[\n")) or 2 * broken > len(lines):
            raise FileError(
                f"{name} is neither JSON nor JSON Lines ({error}). Correct it."
            ) from None
        return rows_of_items(lines, name, wanted)
    items = [(f"item {number}", item) for number, item in enumerate(_items(whole, name), 1)]
    return rows_of_items(items, name, wanted)


def rows_of_items(items: Sequence[tuple[str, Any]], name: str, wanted: Sequence[str]) -> list[Row]:
    """A row for each text, mapping or list, which comes with its place.

    Lists are pairs of texts, unless the first is a header or they hold a text and its label.
    """
    lists = [item for _, item in items if isinstance(item, list | tuple)]
    header: Sequence[str] = ()
    if lists and lists[0] is items[0][1] and _is_header(lists[0], wanted):
        header, items = lists[0], items[1:]
        check_distinct(header, name)
    elif lists and not wanted and 2 * len(lists) > len(items):
        header = _text_and_label([each for each in lists if len(each) == 2], name)
    return [_row(place, item, header) for place, item in items]


def _is_header(cells: Sequence[Any], wanted: Sequence[str]) -> bool:
    named = all(isinstance(cell, str) for cell in cells) and names_a_text(cells, wanted)
    return named and bool(wanted or find_column(cells, [*LABELS, "text_pair", "hypothesis"]))


def _text_and_label(pairs: Sequence[Sequence[Any]], name: str) -> Sequence[str]:
    """The names of their two parts, where one is a label. Else none."""
    for at, header in ((1, ("text", "label")), (0, ("label", "text"))):
        column = [pair[at] for pair in pairs]
        if column and all(_is_label(cell) for cell in column):
            return header
    for at, option in ((1, "--text text --label text_pair"), (0, "--text text_pair --label text")):
        column = [str(pair[at]) for pair in pairs]
        if len({*column}) > 1 and repeats(column) and all(map(str.isidentifier, column)):
            raise InputError(
                f"{name} holds pairs, of which one side may be labels: {quote_all({*column}, 5)}. "
                f"If so, give {option}. For pairs of texts, give --text text --text text_pair. "
                "In Python, these are text= and label=."
            )
    return ()


def _is_label(cell: object) -> bool:
    """Not "yes" or "no", which may be the answer to a question."""
    if isinstance(cell, str):
        return is_usual_label(cell) and cell.casefold() not in ("yes", "no")
    return isinstance(cell, int | float)


def _row(place: str, item: Any, header: Sequence[str]) -> Row:
    if isinstance(item, Row):
        return item
    if isinstance(item, _Repeated):
        raw = "\n".join(text_in(value) for _, value in item.pairs)
        return Row(place, dict(item), f"it has the key {item.keys_twice} twice", raw)
    if not (header and isinstance(item, list | tuple)):
        return as_row(place, item)
    values = dict(zip(header, item, strict=False))
    if len(item) == len(header):
        return Row(place, values)
    return Row(place, values, f"it has {len(item)} values, and not {len(header)}", text_in(item))


def _line(place: str, line: str) -> tuple[str, Any]:
    try:
        return place, from_json(line, _LOADS)
    except (ValueError, RecursionError):
        raw = _ESCAPES.sub(lambda match: from_json(f'"{match[0]}"'), line)
        return place, Row(place, {}, "it is not JSON", raw)


def _items(whole: object, name: str) -> list[object]:
    """A list of rows may be wrapped in an object, or stored in one of the ways of pandas."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    lists = {key: value for key, value in whole.items() if isinstance(value, list)}
    tables = {key: own for key, own in lists.items() if any(isinstance(i, dict) for i in own)}
    if _is_row(whole, [*tables.values()]):
        return [whole]
    for each in (whole, *whole.values()):
        if isinstance(each, _Repeated):
            raise FileError(f"{name} has the key {each.keys_twice} twice. Rename one.")
    if isinstance(names := whole.get("columns"), list) and "data" in lists:
        check_distinct(names, name)
        header = [*map(str, names)]
        return [_row(f"item {n}", line, header) for n, line in enumerate(lists["data"], 1)]
    if all(isinstance(each, dict) and names_a_text(each, ()) for each in whole.values()):
        return [*whole.values()]
    columns = [dict(enumerate(each)) if isinstance(each, list) else each for each in whole.values()]
    even = all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns)
    if len(tables) == 1 and not (even and names_a_text(lists.keys() - tables.keys(), ())):
        return [*next(iter(tables.values()))]
    if columns and even:
        return [dict(zip(whole, (c[key] for c in columns), strict=True)) for key in columns[0]]
    return [whole]


def _is_row(whole: dict[str, Any], tables: Sequence[list[Any]]) -> bool:
    """Whether an object is one row, and not rows with a "message" or a "comment" beside them."""
    if not names_a_text([key for key, value in whole.items() if isinstance(value, str)], ()):
        return False
    inner = (item for table in tables for item in table[:1] if isinstance(item, dict))
    # Spans of a row's text may have a text too.
    return bool(find_column(whole, LABELS)) or not any(
        names_a_text(item, ()) and "start" not in item for item in inner
    )
