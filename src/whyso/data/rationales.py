"""The explanation that a row of a data set carries: free text, a structure, or highlights."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from whyso.core.document import Document
from whyso.data.examples import Example
from whyso.data.rows import find_column, folded, parsed

_FREE = ("explanation", "explanation_1", "abstractive_explanation", "explanations", "justification")
_STRUCTURED = ("facts", "chain", "graph", "triples", "proof")
_FACT = re.compile(r"fact\d+")


def rationale_of(example: Example, column: str | None = None) -> str | None:
    """As one text. Of several people's explanations, the first."""
    values = example.values
    if column:
        return _spelt(values.get(find_column(values, [column]) or "")) or None
    if free := find_column(values, _FREE):
        said = values[free]
        return _spelt(said[0] if isinstance(said, list) and said else said) or None
    if structured := find_column(values, _STRUCTURED):
        return _spelt(values[structured]) or None
    facts = [value for name, value in values.items() if _FACT.fullmatch(folded(name))]
    return _spelt(facts) or " … ".join(_highlights(example)) or None


def _spelt(cell: Any) -> str:
    """A chain of facts becomes sentences, and so does each edge of a graph."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        cell = parsed(cell)
    if isinstance(cell, Mapping):
        cell = [*cell.values()]
    if not isinstance(cell, list | tuple):
        return "" if cell is None else str(cell).strip()
    items = (
        " ".join(map(_spelt, each)) if isinstance(each, list | tuple) else _spelt(each)
        for each in cell
    )
    return " ".join(each if each[-1] in ".!?" else f"{each}." for each in items if each)


def _highlights(example: Example) -> Iterator[str]:
    if example.rationale and not example.fault:
        texts = Document.of(example.input).texts
        for field, spans in example.rationale.spans.items():
            yield from (texts[field][start:end] for start, end in sorted({*spans}))
