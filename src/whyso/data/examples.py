"""From rows to inputs, with their labels and marked spans."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.types import FieldName, Input, Span
from whyso.data.headerless import BY_POSITION
from whyso.data.headers import SNIFFED
from whyso.data.labels import spelling
from whyso.data.rows import IDS, LABELS, PAIRS, TEXTS, Row, find_column, folded, is_name, parsed

_RATIONALES = ("rationales", "rationale", "highlights")


@dataclass(frozen=True)
class MarkedSpans:
    """Spans of an input's fields, or else why they cannot be used."""

    spans: dict[FieldName, list[Span]] = field(default_factory=dict)
    fault: str | None = None


@dataclass(frozen=True, slots=True)
class Example:
    """One row as an input.

    Attributes:
        rationale: What people marked.
        truth: What the model is known to use.
        fault: Why the row could not be read, if so.
        raw: All the text that the row holds, where it has a `fault` or its input is blank.
    """

    name: str
    input: Input = ""
    label: Any = None
    rationale: MarkedSpans | None = None
    truth: MarkedSpans | None = None
    fault: str | None = None
    values: dict[str, Any] = field(default_factory=dict)
    raw: str = ""


Columns: TypeAlias = str | Sequence[str] | None


def examples_of(rows: Sequence[Row], text: Columns, label: str | None) -> list[Example]:
    """Columns are found by their usual names, in any letter case, unless they are named."""
    rows = _in_one_case(rows)
    columns = [*dict.fromkeys(key for row in rows for key in row.values)]
    texts = _text_columns(rows, columns, names_in(text), label)
    labelled = _label_column(rows, [c for c in columns if label or c not in texts], label)
    _check_twins(rows, [c for c in (*texts, labelled) if c and c not in (*names_in(text), label)])
    labels = single_labels([row.values.get(labelled or "") for row in rows])
    named = find_column(columns, IDS)
    fields: Sequence[FieldName] = ["text"] if len(texts) == 1 else range(len(texts))
    marked = [
        {
            name: found
            for name, own in zip(fields, texts, strict=True)
            if (
                found := find_column(
                    columns, [*(f"{own}_{k}" for k in kinds), *kinds * (len(texts) == 1)]
                )
            )
        }
        for kinds in (_RATIONALES, ("truth",))
    ]
    examples = []
    for row, own_label in zip(rows, labels, strict=True):
        values = [_as_text(row.values.get(column)) for column in texts]
        name = row.place + (f" ({row.values[named]})" if named and named in row.values else "")
        if row.fault or not all(isinstance(value, str) for value in values):
            fault = row.fault or "it has no text"
            examples.append(Example(name, fault=fault, values=row.values, raw=row.content))
            continue
        given = dict(zip(fields, map(str, values), strict=True))
        rationale, truth = (_marks(row, own, given) if own else None for own in marked)
        whole = given["text"] if len(texts) == 1 else tuple(given.values())
        raw = "" if all(map(str.strip, given.values())) else row.content
        cells = row.values
        # A number stays in its list, where it is surely an id and not a yes or a no.
        if labelled and own_label is not cells.get(labelled) and is_name(str(own_label or "")):
            cells = cells | {labelled: own_label}
        examples.append(Example(name, whole, own_label, rationale, truth, None, cells, raw))
    return examples


def names_in(columns: Columns) -> list[str]:
    """The columns of texts that the user named."""
    if isinstance(columns, str | None):
        return [] if columns is None else [columns]
    if not isinstance(columns, list | tuple) or not 1 <= len(columns) <= 2:
        raise SettingError(f"Name one column of texts, or two for pairs, not {quote(columns)}.")
    return [*map(str, columns)]


def _label_column(rows: Sequence[Row], columns: list[str], label: str | None) -> str | None:
    """The one that is named, or else the first with a usual name that is not empty."""
    if label:
        return find_column(columns, [label], needed=True)
    usual = (column for name in LABELS if (column := find_column(columns, [name])))
    return next((c for c in usual if any(spelling(row.values.get(c)) for row in rows)), None)


def single_labels(given: list[Any]) -> list[Any]:
    """A column of labels, out of their lists where no row lists more than one."""
    single = []
    for cell in given:
        own = parsed(cell) if isinstance(cell, str) and cell.startswith("[") else cell
        own = own.tolist() if isinstance(own, np.ndarray) else own
        if isinstance(own, list | tuple) and len(own) <= 1:
            single.append(own[0] if own else None)
        elif spelling(own):
            return given
        else:
            single.append(cell)
    return single


def _check_twins(rows: Sequence[Row], chosen: Sequence[str]) -> None:
    """Refuse to choose between columns whose names differ only in case or punctuation."""
    for column in chosen:
        twins = [key for key in rows[0].values if folded(key) == folded(column)]
        if len(twins) > 1 and any(
            len({str(row.values.get(key)) for key in twins}) > 1 for row in rows
        ):
            raise InputError(
                f"Cannot tell which to use of the columns {quote_all(twins)}. Name one exactly, "
                "with --text or --label."
            )


def _in_one_case(rows: Sequence[Row]) -> Sequence[Row]:
    """Rows that were written by several hands may spell one key in several ways."""
    keys = dict.fromkeys(key for row in rows for key in row.values)
    first = {key.casefold(): key for key in reversed(keys)}
    if len(first) == len(keys):
        return rows
    renamed = ({first[key.casefold()]: v for key, v in row.values.items()} for row in rows)
    return [
        replace(row, values=values) if len(values) == len(row.values) else row
        for row, values in zip(rows, renamed, strict=True)
    ]


def _is_prose(rows: Sequence[Row], column: str) -> bool:
    cells = [row.values.get(column) for row in rows[:SNIFFED]]
    prose = {c for c in cells if isinstance(c, str) and len(c.split()) >= 3 and c[0] not in "[{"}
    return 2 * len(prose) > len(cells)


def _as_text(value: Any) -> Any:
    """A typed format makes a number of the text 42."""
    return str(value) if type(value) is int else value


def _text_columns(
    rows: Sequence[Row], columns: list[str], names: list[str], label: str | None
) -> list[str]:
    if names:
        return [str(find_column(columns, [name], needed=True)) for name in names]
    for pair in PAIRS:
        if all(found := [find_column(columns, [name]) for name in pair]):
            return [*map(str, found)]
    usual = [column for name in TEXTS if (column := find_column(columns, [name]))]
    rivals = [c for c in columns if c not in usual[:1] and _is_prose(rows, c)] or usual[1:]
    if usual and (folded(usual[0]) == "text" or not rivals):
        return usual[:1]
    others = [c for c in columns if not find_column([c], [*LABELS, *IDS, label or "label"])]
    # With one column and no other to bear it out, the header may be the first text.
    if len(others) == 1 < len(columns) and is_name(others[0]):
        return others
    if not columns:
        raise InputError(
            f"No row can be read. In {rows[0].place}, {rows[0].fault or 'there is nothing'}."
        )
    raise InputError(
        "Cannot tell which column holds the text. Name it with text= or --text, from: "
        f"{quote_all(columns)}. If the file has no header, {BY_POSITION}."
    )


def _marks(row: Row, columns: dict[FieldName, str], texts: dict[FieldName, str]) -> MarkedSpans:
    spans = {}
    for name, column in columns.items():
        given = row.values.get(column)
        if (read := _spans(given)) is None:
            return MarkedSpans(fault=f"{quote(column)} is not a list of [start, end] spans")
        if any(not 0 <= start < end <= len(texts[name]) for start, end in read):
            return MarkedSpans(fault=f"a span in {quote(column)} is out of range")
        spans[name] = read
    return MarkedSpans(spans)


def _spans(given: Any) -> list[Span] | None:
    if given is None or (isinstance(given, float) and np.isnan(given)):
        return []
    try:
        items = [] if isinstance(given, str) and not given.strip() else parsed(given)
        pairs = [(each["start"], each["end"]) if isinstance(each, dict) else each for each in items]
        whole = all(
            float(bound).is_integer() and not isinstance(bound, str | bool)
            for pair in pairs
            for bound in pair
        )
        return [(int(start), int(end)) for start, end in pairs] if whole else None
    except (TypeError, ValueError, KeyError, OverflowError):
        return None
