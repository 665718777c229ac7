"""A row of named values, and the usual names of its columns."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from whyso.core.errors import InputError, listing

PAIRS = (("text", "text_pair"), ("premise", "hypothesis"), ("sentence1", "sentence2"))
TEXTS = ("text", "sentence", "review", "document", "content", "body", "comment", "message")
# A name says more than a number, whose order may not be the model's.
LABELS = (
    *("label_name", "label_text", "label", "gold_label", "classification", "class"),
    *("sentiment", "category", "target"),
)
IDS = ("id", "pairid", "idx")
# Escapes that are whole are matched too, so that no match begins inside one.
_HALF = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Row:
    """`place` is where a user finds it, as in "line 7". One with a `fault` could not be read."""

    place: str
    values: dict[str, Any]
    fault: str | None = None


def as_row(place: str, item: object) -> Row:
    """A mapping, a text or a pair of texts."""
    if isinstance(item, str):
        return Row(place, {"text": item})
    if (
        isinstance(item, tuple | list)
        and len(item) == 2
        and all(isinstance(each, str) for each in item)
    ):
        return Row(place, {"text": item[0], "text_pair": item[1]})
    if hasattr(item, "items"):
        return Row(place, {str(key): value for key, value in item.items()})
    return Row(place, {}, "it is not a text, a pair of texts or a mapping")


def from_json(text: str) -> Any:
    """Half of a character, as where a tweet was cut inside an emoji, becomes U+FFFD."""
    return json.loads(_HALF.sub(lambda match: r"\ufffd" if match[1] else match[0], text))


def parsed(cell: Any) -> Any:
    """A cell that holds a list or a mapping, as JSON or as Python writes it. Else as it is."""
    if isinstance(cell, str):
        for parse in (from_json, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return parse(cell.strip())
    return cell


def find_column(
    columns: Iterable[str], names: Iterable[str], *, needed: bool = False
) -> str | None:
    """The first of these names that a column has."""
    columns, names = [*columns], [*names]
    by_folded = {folded(column): column for column in reversed(columns)}
    for name in names:
        if found := name if name in columns else by_folded.get(folded(name)):
            return found
    if needed:
        raise InputError(
            f"The data has no column {listing(names)}. Its columns are: {listing(columns)}."
        )
    return None


def names_a_text(cells: Iterable[str], wanted: Iterable[str]) -> bool:
    """Whether one of these cells could head the column of texts."""
    return bool(find_column(cells, [*wanted] or [*TEXTS, *(first for first, _ in PAIRS)]))


def is_name(cell: str) -> bool:
    """Whether a cell reads as the name of a column, and not as a sentence or a number."""
    return len(cell.split()) <= 3 and cell[:1].isalpha() and cell[-1] not in ".!?"


def folded(name: str) -> str:
    return "".join(filter(str.isalnum, str(name).casefold()))
