"""e-SNLI's CSV files, where people's rationales are the words between asterisks."""

import re
from collections.abc import Sequence

from whyso.core.types import FieldName, Span
from whyso.data.examples import Example, MarkedSpans
from whyso.data.rows import DataRow

_MARKED_COLUMN = re.compile(r"Sentence([12])_marked_\d+")


def is_esnli(rows: Sequence[DataRow]) -> bool:
    """Tell whether rows have e-SNLI's columns."""
    return any({"Sentence1", "Sentence1_marked_1"} <= set(row.values) for row in rows)


def from_esnli(rows: Sequence[DataRow]) -> list[Example]:
    """Return the examples. A word is in the rationale if any of the row's annotators marked it."""
    return [*map(_example, rows)]


def _example(row: DataRow) -> Example:
    texts = tuple(str(row.values.get(f"Sentence{n}") or "") for n in (1, 2))
    spans: dict[FieldName, list[Span]] = {0: [], 1: []}
    fault = None
    for column, marked in row.values.items():
        match = _MARKED_COLUMN.fullmatch(column)
        if match and isinstance(marked, str) and marked:
            field = int(match[1]) - 1
            if (starred := _starred(texts[field], marked)) is None:
                fault = f"{column} is not its sentence"
            else:
                spans[field] += starred
    name = f"{row.place} ({row.values.get('pairID', '')})"
    raw = row.content if row.fault or not all(map(str.strip, texts)) else ""
    label = row.values.get("gold_label")
    return Example(name, texts, label, MarkedSpans(spans, fault), None, row.fault, row.values, raw)


def _starred(text: str, marked: str) -> list[Span] | None:
    """Return the spans between asterisks, or None unless `marked` is the text, spaces aside."""
    places = [at for at, character in enumerate(text) if not character.isspace()]
    spans, done, start = [], 0, None
    for character in "".join(marked.split()):
        if done < len(places) and character == text[places[done]]:
            done += 1
        elif character != "*":
            return None
        elif start is None:
            start = done
        else:
            if done > start:
                spans.append((places[start], places[done - 1] + 1))
            start = None
    return spans if done == len(places) and start is None else None
