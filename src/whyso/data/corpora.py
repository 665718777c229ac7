"""Two layouts in which people's rationales are published: ERASER's, and e-SNLI's CSV."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from whyso.core.errors import FileError, brief
from whyso.core.types import FieldName, Span
from whyso.data.decoding import read_text
from whyso.data.examples import Example, Marks
from whyso.data.rows import Row
from whyso.data.tables import read_rows


class _Evidence(msgspec.Struct):
    docid: str | int
    start_token: int
    end_token: int


class _Annotation(msgspec.Struct):
    annotation_id: str | int
    evidences: list[list[_Evidence]]
    classification: Any = None
    query: str | None = None
    docids: list[str | int] | None = None


def is_eraser(rows: Sequence[Row]) -> bool:
    return any({"annotation_id", "evidences"} <= set(row.values) for row in rows)


def is_esnli(rows: Sequence[Row]) -> bool:
    return any({"Sentence1", "Sentence1_marked_1"} <= set(row.values) for row in rows)


def from_eraser(rows: Sequence[Row], folder: Path, encoding: str | None) -> list[Example]:
    """A query that differs from row to row is the second text of a pair."""
    document = _documents(folder, encoding)
    asks = len({str(row.values.get("query")) for row in rows if not row.fault}) > 1
    examples = []
    for row in rows:
        try:
            note = msgspec.convert(row.values, _Annotation)
            examples.append(_eraser_example(row, note, document, asks=asks))
        except (msgspec.ValidationError, FileError) as error:
            examples.append(Example(row.place, fault=row.fault or str(error), values=row.values))
    return examples


def from_esnli(rows: Sequence[Row]) -> list[Example]:
    """A word is in the rationale if any of the row's annotators marked it."""
    examples = []
    for row in rows:
        values, name = row.values, f"{row.place} ({row.values.get('pairID', '')})"
        texts = tuple(str(values.get(f"Sentence{n}") or "") for n in (1, 2))
        spans: dict[FieldName, list[Span]] = {0: [], 1: []}
        fault = None
        for key, marked in values.items():
            if (
                (match := re.fullmatch(r"Sentence([12])_marked_\d+", key))
                and isinstance(marked, str)
                and marked
            ):
                starred = _starred(texts[int(match[1]) - 1], marked)
                spans[int(match[1]) - 1] += starred or []
                fault = f"{key} is not its sentence" if starred is None else fault
        examples.append(
            Example(
                name, texts, values.get("gold_label"), Marks(spans, fault), None, row.fault, values
            )
        )
    return examples


def _documents(folder: Path, encoding: str | None) -> Callable[[str], str]:
    if (folder / "docs.jsonl").is_file():
        rows = read_rows(folder / "docs.jsonl", encoding)
        known = {str(row.values.get("docid")): row.values.get("document") for row in rows}
    elif (folder / "docs").is_dir():
        known = {path.name: path for path in (folder / "docs").iterdir()}
    else:
        raise FileError(
            "These are ERASER annotations, and their texts are missing. Put the folder docs or "
            f"the file docs.jsonl beside them, in {brief(str(folder), 200)}."
        )

    @cache
    def document(name: str) -> str:
        if not isinstance(found := known.get(name), str | Path):
            raise FileError(f"there is no document {brief(name)}")
        text = read_text(found, encoding) if isinstance(found, Path) else found
        return text.replace("\r\n", "\n").strip()

    return document


def _eraser_example(
    row: Row, note: _Annotation, document: Callable[[str], str], *, asks: bool
) -> Example:
    evidence = [each for group in note.evidences for each in group]
    names = [
        *dict.fromkeys(
            map(str, note.docids or [each.docid for each in evidence] or [note.annotation_id])
        )
    ]
    names.sort(key=lambda name: name.endswith("hypothesis"))
    texts = [*map(document, names), *[note.query or ""] * (asks and len(names) == 1)]
    fields: Sequence[FieldName] = ["text"] if len(texts) == 1 else range(len(texts))
    tokens = {name: [m.span() for m in re.finditer(r"[^ \n]+", document(name))] for name in names}
    spans: dict[FieldName, list[Span]] = {name: [] for name in fields}
    fault = None
    for each in evidence:
        own = tokens.get(str(each.docid), [])
        if 0 <= each.start_token < each.end_token <= len(own):
            field = fields[names.index(str(each.docid))]
            spans[field].append((own[each.start_token][0], own[each.end_token - 1][1]))
        else:
            fault = "a span of its evidence is out of range"
    whole = texts[0] if len(texts) == 1 else tuple(texts)
    name = f"{row.place} ({note.annotation_id})"
    return Example(name, whole, note.classification, Marks(spans, fault), values=row.values)


def _starred(text: str, marked: str) -> list[Span] | None:
    """What lies between asterisks. The marked copy may be spaced otherwise than the text."""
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
            spans += [(places[start], places[done - 1] + 1)] if done > start else []
            start = None
    return spans if done == len(places) and start is None else None
