"""Finding the explanation that a row carries: free text, a structure, or highlights."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from whyso.core.document import Document
from whyso.data.examples import Example
from whyso.data.rows import find_column, fold_name, parse_cell

_FREE_TEXT_COLUMNS = (
    "explanation",
    "explanation_1",
    "abstractive_explanation",
    "explanations",
    "justification",
)
_STRUCTURED_COLUMNS = ("facts", "chain", "graph", "triples", "proof")
_FACT_COLUMN = re.compile(r"fact\d+")


def rationale_of(example: Example, column: str | None = None) -> str | None:
    """Return a row's explanation as one text, or None. Of several people's, the first."""
    values = example.values
    if column:
        return _as_prose(values.get(find_column(values, [column]) or "")) or None
    if free := find_column(values, _FREE_TEXT_COLUMNS):
        cell = values[free]
        return _as_prose(cell[0] if isinstance(cell, list) and cell else cell) or None
    if structured := find_column(values, _STRUCTURED_COLUMNS):
        return _as_prose(values[structured]) or None
    facts = [value for name, value in values.items() if _FACT_COLUMN.fullmatch(fold_name(name))]
    return _as_prose(facts) or " … ".join(_highlights(example)) or None


def _as_prose(cell: Any) -> str:
    """Turn a cell into text. Each fact of a chain, or edge of a graph, becomes a sentence."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        cell = parse_cell(cell)
    if isinstance(cell, Mapping):
        cell = [*cell.values()]
    if not isinstance(cell, list | tuple):
        return "" if cell is None else str(cell).strip()
    items = (
        " ".join(map(_as_prose, each)) if isinstance(each, list | tuple) else _as_prose(each)
        for each in cell
    )
    return " ".join(each if each[-1] in ".!?" else f"{each}." for each in items if each)


def _highlights(example: Example) -> Iterator[str]:
    if example.rationale and not example.fault:
        texts = Document.of(example.input).texts
        for field, spans in example.rationale.spans.items():
            yield from (texts[field][start:end] for start, end in sorted({*spans}))
