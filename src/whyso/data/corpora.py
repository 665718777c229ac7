"""Two layouts in which people's rationales are published: ERASER's, and e-SNLI's CSV."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from whyso.core.errors import FileError, quote
from whyso.core.types import FieldName, Span
from whyso.data.decoding import name_of, read_data, text_of
from whyso.data.examples import Example, MarkedSpans
from whyso.data.rows import Row
from whyso.data.tables import read_rows

_SIDES = ("_premise", "_hypothesis")  # How the names of e-SNLI's two documents end.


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
    documents = _Documents(folder, encoding)
    asks = len({str(row.values.get("query") or "") for row in rows if not row.fault}) > 1
    examples = []
    for row in rows:
        try:
            if row.fault:
                raise FileError(row.fault)
            note = msgspec.convert(row.values, _Annotation)
            examples.append(_eraser_example(row, note, documents, asks=asks))
        except (msgspec.ValidationError, FileError) as error:
            raw = "\n".join([row.content, *documents.named_in(row.content)])
            examples.append(Example(row.place, fault=str(error), values=row.values, raw=raw))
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
        raw = row.content if row.fault or not all(map(str.strip, texts)) else ""
        label, marks = values.get("gold_label"), MarkedSpans(spans, fault)
        examples.append(Example(name, texts, label, marks, None, row.fault, values, raw))
    return examples


class _Documents:
    """The texts that ERASER's annotations refer to, by name."""

    def __init__(self, folder: Path, encoding: str | None) -> None:
        self._encoding = encoding
        if (folder / "docs.jsonl").is_file():
            rows = [row for row in read_rows(folder / "docs.jsonl", encoding) if not row.fault]
            self._known = {str(row.values.get("docid")): row.values.get("document") for row in rows}
        elif (folder / "docs").is_dir():
            self._known = {path.name: path for path in (folder / "docs").iterdir()}
        else:
            raise FileError(
                "These are ERASER annotations, and their texts are missing. Put the folder docs "
                f"or the file docs.jsonl beside them, in {quote(str(folder), 200)}."
            )

    def text(self, name: str) -> str:
        found = self._known.get(name)
        if isinstance(found, Path):
            found = self._known[name] = text_of(read_data(found), name_of(found), self._encoding)
        if not isinstance(found, str):
            raise FileError(f"there is no document {quote(name)}")
        return found.replace("\r\n", "\n").strip()

    def names_for(self, note: _Annotation) -> list[str]:
        """A row's documents, in order. Its evidence may lie in only one of a pair."""
        cited = [each.docid for group in note.evidences for each in group]
        names = [*dict.fromkeys(map(str, note.docids or cited))]
        if not note.docids:
            own = str(note.annotation_id)
            stems = [
                name.removesuffix(side) for name in names for side in _SIDES if name.endswith(side)
            ]
            stem = stems[0] if stems else own
            if stems or any(stem + side in self._known for side in _SIDES):
                names = [*dict.fromkeys([*(stem + side for side in _SIDES), *names])]
            names = names or [own]
        return sorted(names, key=lambda name: name.endswith("hypothesis"))

    def named_in(self, content: str) -> list[str]:
        """The readable documents that a broken row may refer to."""
        words, texts = dict.fromkeys(re.split(r'[\s",\[\]]+', content)), []
        for name in (word + side for word in words for side in ("", *_SIDES)):
            with suppress(FileError):
                texts += [self.text(name)] if name in self._known else []
        return texts


def _eraser_example(row: Row, note: _Annotation, documents: _Documents, *, asks: bool) -> Example:
    evidence = [each for group in note.evidences for each in group]
    names = documents.names_for(note)
    texts = [*map(documents.text, names)]
    tokens = {
        name: [match.span() for match in re.finditer(r"[^ \n]+", text)]
        for name, text in zip(names, texts, strict=True)
    }
    if asks and (note.query or len(names) == 1):
        texts.append(note.query or "")
    if len(texts) > 2:
        raise FileError(
            f"its documents and its query are {len(texts)} texts, where two can be read"
        )
    fields: Sequence[FieldName] = ["text"] if len(texts) == 1 else range(len(texts))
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
    return Example(name, whole, note.classification, MarkedSpans(spans, fault), values=row.values)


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
