"""Telling the kind of each column of a table, and reading its cells as the values of fields."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from whyso.core.columns import Column, ColumnKind, Columns
from whyso.core.document import plain
from whyso.core.errors import InputError, quote
from whyso.core.records import Value
from whyso.data.rows import PAIR_COLUMNS, TEXT_COLUMNS, find_column

_TEXT_NAMES = (
    *(*TEXT_COLUMNS, *(name for pair in PAIR_COLUMNS for name in pair), "note", "notes"),
    *("comments", "description", "summary", "subject", "feedback", "question", "answer", "prompt"),
)
_MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"])
_BOOLEANS = {"true": True, "false": False}
_PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED_NUMBER = re.compile(r"[+-]?\d{1,3}(?:,\d{3})*(?:\.\d+)?", re.ASCII)  # 1,234.5
_COMMA_NUMBER = re.compile(r"[+-]?(?:\d+|\d{1,3}(?:\.\d{3})+)(?:,\d+)?", re.ASCII)  # 1.234,5
_LEADING_ZERO = re.compile(r"0\d")
_MOSTLY = 0.9  # Of the cells that are filled, the share that makes a column one of numbers.
_PROSE_WORDS = 2.5
_UNSPACED_CHARACTERS = 3  # As many as a word, in a script without spaces.
_SAMPLED_CELLS = 2_000


class UnusableCell(NamedTuple):
    """What stands in the place of a cell that its field cannot hold."""

    reason: str


class FieldColumn(NamedTuple):
    """A column's kind, and the value of each of its cells."""

    kind: ColumnKind
    cells: list[Any]

    def summary(self, name: str) -> Column:
        """Return its distinct values with their counts."""
        usable = (plain(name, x) for x in self.cells if not isinstance(x, UnusableCell))
        return Column.of(self.kind, usable)


def read_columns(
    cells: Mapping[str, Sequence[Any]], known: Columns, *, are_typed: bool
) -> dict[str, FieldColumn]:
    """Read some columns as fields.

    Args:
        cells: The cells of each column.
        known: What the model or the user says of some of the columns.
        are_typed: Whether a number is given as a number. In a CSV file it is a text.

    Raises:
        InputError: If a column's numbers can be read in two ways.
    """
    values, kinds = {}, dict[str, ColumnKind | None]()
    for name, own in cells.items():
        column = known.get(name, Column())
        values[name] = [*map(_checked, [name] * len(own), own)]
        if column.kind == "number" or not (are_typed or column.kind == "text"):
            values[name] = _parse(name, values[name], column)
        kinds[name] = column.kind or _kind_of(name, values[name])
    # Long values that repeat are categories, unless they are the nearest thing to a text.
    if "text" not in kinds.values() and (unclear := [k for k in kinds if kinds[k] is None]):
        kinds[max(unclear, key=lambda name: _mean_words(_texts_in(values[name])))] = "text"
    return {name: FieldColumn(kinds[name] or "category", values[name]) for name in cells}


def parse_field(name: str, typed: str, column: Column) -> Value:
    """Return the value of a field as someone typed it, or raise an `InputError`."""
    (value,) = [typed] if column.kind == "text" else _parse(name, [typed], column)
    if isinstance(value, UnusableCell):
        raise InputError(f"The row cannot be used: {value.reason}.")
    return plain(name, value)


def _checked(name: str, cell: object) -> Any:
    try:
        value = plain(name, cell)
    except InputError:
        return UnusableCell(f"{quote(name)} holds {quote(cell)}, which is no text, number or date")
    return cell if isinstance(cell, date) and value is not None else value


def _kind_of(name: str, values: Sequence[Any]) -> ColumnKind | None:
    """Return the kind that a column looks to be, or None for long values that repeat."""
    filled = [x for x in values if x is not None and not isinstance(x, UnusableCell)]
    if filled and all(isinstance(x, date) for x in filled):
        return "date"
    if not (texts := _texts_in(filled)):
        return "category" if all(isinstance(x, bool) for x in filled) else "number"
    if find_column([name], _TEXT_NAMES):
        return "text"
    if _mean_words(texts) < _PROSE_WORDS:
        return "category"
    return None if 2 * len({*texts}) <= len(texts) else "text"


def _texts_in(values: Sequence[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str) and value.strip()]


def _mean_words(texts: Collection[str]) -> float:
    distinct = sorted({*texts})
    distinct = distinct[:: 1 + len(distinct) // _SAMPLED_CELLS]
    unspaced = sum(ord(c) >= 0x0E00 and c.isalpha() for text in distinct for c in text)
    words = sum(len(text.split()) for text in distinct)
    return max(words, unspaced / _UNSPACED_CHARACTERS) / (len(distinct) or 1)


def _parse(name: str, cells: list[Any], column: Column) -> list[Any]:
    """Return the numbers, booleans and missing values that a column of texts stands for."""
    typed = {cell: cell.strip() for cell in cells if isinstance(cell, str)}
    values: dict[str, Any] = {c: None for c, bare in typed.items() if bare.casefold() in _MISSING}
    known = {value for value in column.values if isinstance(value, str)}
    filled = {cell: bare for cell, bare in typed.items() if cell not in values}
    if known or column.kind == "date":
        # "None" and "NA" are categories where the model knows them.
        values = typed | values | {cell: bare for cell, bare in typed.items() if bare in known}
        values |= {cell: cell for cell in typed if cell in known}
    elif filled and all(bare.casefold() in _BOOLEANS for bare in filled.values()):
        values |= {cell: _BOOLEANS[bare.casefold()] for cell, bare in filled.items()}
    elif (numbers := _numbers(name, cells, filled, column)) is not None:
        values |= numbers
    else:
        is_text = column.kind is None and _kind_of(name, cells) in (None, "text")
        values = {cell: cell if bare or is_text else None for cell, bare in typed.items()}
    return [values[cell] if isinstance(cell, str) else cell for cell in cells]


def _numbers(
    name: str, cells: list[Any], filled: Mapping[str, str], column: Column
) -> dict[str, Any] | None:
    """Return the number of each cell, or None where the column is not one of numbers."""
    is_numeric = column.kind == "number" or bool(column.values)
    if not is_numeric and any(map(_LEADING_ZERO.match, filled.values())):
        return None  # Codes, such as 007.
    readings = [
        {cell: text for cell, bare in filled.items() if (text := read(bare))}
        for read in (_with_point, _with_comma)
    ]
    point, comma = (sum(cell in each for cell in cells) for each in readings)
    if not is_numeric and max(point, comma) < _MOSTLY * (sum(c in filled for c in cells) or 1):
        return None
    unclear = next((cell for cell in readings[0] if "," in cell), None)
    if unclear and point == comma:
        raise InputError(
            f"In {quote(name)}, the comma of {quote(unclear)} may mark thousands or decimals. "
            "Write the numbers with a decimal point, and no commas."
        )
    texts = readings[comma > point]
    is_whole = all(text.lstrip("+-").isdigit() and len(text) < 100 for text in texts.values())
    return {
        cell: _checked(name, (int if is_whole else float)(texts[cell]))
        if cell in texts
        else UnusableCell(f"{quote(name)} holds {quote(cell)}, which is not a number")
        for cell in filled
    }


def _with_point(text: str) -> str | None:
    is_number = _PLAIN_NUMBER.fullmatch(text) or _GROUPED_NUMBER.fullmatch(text)
    return text.replace(",", "") if is_number else None


def _with_comma(text: str) -> str | None:
    return text.replace(".", "").replace(",", ".") if _COMMA_NUMBER.fullmatch(text) else None
