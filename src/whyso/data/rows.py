"""The row that every format is read into, and the usual names of its columns."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from whyso.core.errors import FileError, InputError, quote_all

PAIR_COLUMNS = (("text", "text_pair"), ("premise", "hypothesis"), ("sentence1", "sentence2"))
TEXT_COLUMNS = ("text", "sentence", "review", "document", "content", "body", "comment", "message")
# A name says more than a number, whose order may not be the model's.
LABEL_COLUMNS = (
    *("label_name", "label_text", "label", "gold_label", "classification", "class", "sentiment"),
    *("category", "target", "label_names", "labels", "true_label", "class_name", "class_label"),
    *("sentiment_label", "classes", "targets", "gold", "ground_truth", "polarity", "label_id"),
    *("class_id", "class_index", "y_true"),
)
ID_COLUMNS = ("id", "pairid", "idx")
RATIONALE_COLUMNS = ("rationales", "rationale", "highlights")
USUAL_COLUMNS = (*TEXT_COLUMNS, *LABEL_COLUMNS, *ID_COLUMNS, *chain(*PAIR_COLUMNS))
SAMPLE_ROWS = 200  # The first rows, from which a layout is inferred.
# Escapes that are whole are matched too, so that no match begins inside one.
_LONE_SURROGATE = re.compile(
    r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)
_ARRAY_ITEM = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?[0-9][0-9.e+-]*+|True|False)"""
_NUMPY_ARRAY = re.compile(rf"\[\s*{_ARRAY_ITEM}(?:\s+{_ARRAY_ITEM})+\s*\]")  # With no commas.


@dataclass(frozen=True, slots=True)
class DataRow:
    """A row of a table, with its cells by the names of their columns."""

    place: str  # Where a user finds it, as in "line 7".
    values: dict[str, Any]
    fault: str | None = None  # Why it could not be read.
    raw: str = ""  # All the text of a row with a fault, which its values may lack.

    @property
    def content(self) -> str:
        """All the text that the row holds, in any column."""
        return self.raw or all_text(self.values)


def all_text(value: object) -> str:
    """Join every text and number in a value, however deeply it is nested."""
    pieces, stack = [], [(value, "")]
    while stack:
        item, gap = stack.pop()
        if isinstance(item, np.ndarray):
            stack.append((item.tolist(), gap))
        elif isinstance(item, Mapping):
            stack += [(each, "\n") for each in reversed([*item.values()])]
        elif isinstance(item, list | tuple):  # Perhaps the words of one text.
            stack += [(item[at], " " if at else gap) for at in reversed(range(len(item)))]
        elif item is not None:
            pieces += [gap, item.decode(errors="replace") if isinstance(item, bytes) else str(item)]
    return "".join(pieces[1:])


def column_names(rows: Iterable[DataRow]) -> list[str]:
    """Return the columns that any row has, in order."""
    return [*dict.fromkeys(key for row in rows for key in row.values)]


def with_spelling(rows: Sequence[DataRow], names: Iterable[str]) -> list[DataRow]:
    """Return the rows with these columns spelt exactly so, whatever their case in the file."""
    columns = column_names(rows)
    new = {old: name for name in names if (old := find_column(columns, [name])) and old != name}
    if not new:
        return [*rows]
    return [replace(r, values={new.get(k, k): v for k, v in r.values.items()}) for r in rows]


def has_columns(columns: Sequence[str], names: Iterable[str]) -> bool:
    """Tell whether there is a column for each name, whatever its case and punctuation."""
    return all(find_column(columns, [name]) for name in names)


def is_prose_column(rows: Sequence[DataRow], column: str) -> bool:
    """Tell whether a column mostly holds different texts of several words."""
    cells = [row.values.get(column) for row in rows[:SAMPLE_ROWS]]
    prose = {c for c in cells if isinstance(c, str) and len(c.split()) >= 3 and c[0] not in "[{"}
    return 2 * len(prose) > len(cells)


def check_distinct_columns(columns: Iterable[object], name: str) -> None:
    """Refuse a table in which two columns have one name, since one would hide the other."""
    if repeated := [key for key, count in Counter(map(str, columns)).items() if key and count > 1]:
        raise FileError(f"{name} has more than one column {quote_all(repeated)}. Rename one.")


def parse_json(text: str, loads: Callable[[str], Any] = json.loads) -> Any:
    """Parse JSON. Half a character, as where a text was cut in an emoji, becomes U+FFFD."""
    return loads(_LONE_SURROGATE.sub(lambda match: r"\ufffd" if match[1] else match[0], text))


def parse_cell(cell: Any) -> Any:
    """Parse a cell that holds a list or a mapping, as JSON, Python or NumPy writes it.

    Any other cell is returned as it is.
    """
    if isinstance(cell, str):
        text = cell.strip()
        if _NUMPY_ARRAY.fullmatch(text):  # Python would join its strings into one.
            text = f"[{','.join(re.findall(_ARRAY_ITEM, text))}]"
        for parse in (parse_json, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return parse(text)
    return cell


def find_column(
    columns: Iterable[str], names: Iterable[str], *, needed: bool = False
) -> str | None:
    """Return the column with the first of these names, whatever its case and punctuation.

    Where there is none, return None, or if it is `needed`, raise an `InputError`.
    """
    columns, names = [*columns], [*names]
    by_folded = {fold_name(column): column for column in reversed(columns)}
    for name in names:
        if found := name if name in columns else by_folded.get(fold_name(name)):
            return found
    if needed:
        raise InputError(
            f"The data has no column {quote_all(names)}. Its columns are: {quote_all(columns)}."
        )
    return None


def names_text_column(cells: Iterable[str], text_columns: Iterable[str]) -> bool:
    """Tell whether one of these cells could head the column of texts."""
    usual = [*TEXT_COLUMNS, *(first for first, _ in PAIR_COLUMNS)]
    return bool(find_column(cells, [*text_columns] or usual))


def is_column_name(cell: str) -> bool:
    """Tell whether a cell reads as the name of a column, and not as a sentence or a number."""
    return len(cell.split()) <= 3 and cell[:1].isalpha() and cell[-1] not in ".!?"


def fold_name(name: str) -> str:
    """Return a column's name in lower case, with only its letters and digits."""
    return "".join(filter(str.isalnum, str(name).casefold()))
