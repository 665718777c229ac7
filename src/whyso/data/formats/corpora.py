"""Corpora that have layouts of their own.

Two of GLUE's tasks have their own names of columns. Two corpora have people's rationales:
ERASER has annotations, with their documents beside them. e-SNLI has CSV files, in which the
rationales are the words between asterisks.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from whyso.core.errors import FileError, quote
from whyso.core.types import FieldName, Span
from whyso.data.examples import Example, MarkedSpans
from whyso.data.formats.detection import read_rows
from whyso.data.rows import DataRow, column_names, find_column, has_columns, names_text_column
from whyso.data.text_files import decode_data, quoted_name, read_unpacked

_PAIR_SUFFIXES = ("_premise", "_hypothesis")  # How the names of e-SNLI's two documents end.

# The two texts and the label of MRPC and of QQP.
_GLUE_COLUMNS = (("#1 String", "#2 String", "Quality"), ("question1", "question2", "is_duplicate"))
_MARKED_COLUMN = re.compile(r"Sentence([12])_marked_\d+")


class _EraserEvidence(msgspec.Struct):
    """A span of tokens in one document."""

    docid: str | int
    start_token: int
    end_token: int


class _EraserAnnotation(msgspec.Struct):
    annotation_id: str | int
    evidences: list[list[_EraserEvidence]]
    classification: Any = None
    query: str | None = None
    docids: list[str | int] | None = None


def with_glue_names(rows: list[DataRow]) -> list[DataRow]:
    """Give the columns of MRPC and QQP the usual names too. Other data comes back as it is."""
    columns = column_names(rows)
    own = next((each for each in _GLUE_COLUMNS if has_columns(columns, each[:2])), None)
    if own is None or names_text_column(columns, ()):
        return rows
    found = (find_column(columns, [name]) or name for name in own)
    names = [*zip(("text", "text_pair", "label"), found, strict=True)]
    copies = ({new: row.values[old] for new, old in names if old in row.values} for row in rows)
    return [replace(row, values=copy | row.values) for row, copy in zip(rows, copies, strict=True)]


def corpus_examples(
    rows: Sequence[DataRow], folder: Path | None, encoding: str | None
) -> list[Example] | None:
    """Return the examples, if the rows are ERASER's or e-SNLI's. `folder` is that of their file."""
    if folder and any({"annotation_id", "evidences"} <= set(row.values) for row in rows):
        return _from_eraser(rows, folder, encoding)
    if any({"Sentence1", "Sentence1_marked_1"} <= set(row.values) for row in rows):
        return [*map(_esnli_example, rows)]
    return None


def _from_eraser(rows: Sequence[DataRow], folder: Path, encoding: str | None) -> list[Example]:
    """Return the examples. A query that differs from row to row is the second text of a pair."""
    documents = _EraserDocuments(folder, encoding)
    has_queries = len({str(row.values.get("query") or "") for row in rows if not row.fault}) > 1
    examples = []
    for row in rows:
        try:
            if row.fault:
                raise FileError(row.fault)
            annotation = msgspec.convert(row.values, _EraserAnnotation)
            examples.append(_eraser_example(row, annotation, documents, has_queries=has_queries))
        except (msgspec.ValidationError, FileError) as error:
            raw = "\n".join([row.content, *documents.named_in(row.content)])
            examples.append(Example(row.place, fault=str(error), values=row.values, raw=raw))
    return examples


class _EraserDocuments:
    """The texts that ERASER's annotations refer to, by name."""

    def __init__(self, folder: Path, encoding: str | None) -> None:
        self._encoding = encoding
        if (folder / "docs.jsonl").is_file():
            rows = [row for row in read_rows(folder / "docs.jsonl", encoding) if not row.fault]
            self._by_name = {
                str(row.values.get("docid")): row.values.get("document") for row in rows
            }
        elif (folder / "docs").is_dir():
            self._by_name = {path.name: path for path in (folder / "docs").iterdir()}
        else:
            raise FileError(
                "These are ERASER annotations, and their texts are missing. Put the folder docs "
                f"or the file docs.jsonl beside them, in {quote(str(folder), 200)}."
            )

    def text(self, name: str) -> str:
        """Return a document's text, or raise a `FileError`."""
        found = self._by_name.get(name)
        if isinstance(found, Path):
            found = decode_data(read_unpacked(found), quoted_name(found), self._encoding)
            self._by_name[name] = found
        if not isinstance(found, str):
            raise FileError(f"there is no document {quote(name)}")
        return found.replace("\r\n", "\n").strip()

    def names_for(self, annotation: _EraserAnnotation) -> list[str]:
        """Return a row's documents, in order. Its evidence may lie in only one of a pair."""
        cited = [each.docid for group in annotation.evidences for each in group]
        names = [*dict.fromkeys(map(str, annotation.docids or cited))]
        if not annotation.docids:
            own = str(annotation.annotation_id)
            stems = [
                name.removesuffix(suffix)
                for name in names
                for suffix in _PAIR_SUFFIXES
                if name.endswith(suffix)
            ]
            stem = stems[0] if stems else own
            if stems or any(stem + suffix in self._by_name for suffix in _PAIR_SUFFIXES):
                names = [*dict.fromkeys([*(stem + suffix for suffix in _PAIR_SUFFIXES), *names])]
            names = names or [own]
        return sorted(names, key=lambda name: name.endswith("hypothesis"))

    def named_in(self, content: str) -> list[str]:
        """Return the readable documents that a broken row may refer to."""
        words, texts = dict.fromkeys(re.split(r'[\s",\[\]]+', content)), []
        for name in (word + suffix for word in words for suffix in ("", *_PAIR_SUFFIXES)):
            with suppress(FileError):
                texts.append(self.text(name))
        return texts


def _eraser_example(
    row: DataRow, annotation: _EraserAnnotation, documents: _EraserDocuments, *, has_queries: bool
) -> Example:
    evidence = [each for group in annotation.evidences for each in group]
    names = documents.names_for(annotation)
    texts = [*map(documents.text, names)]
    tokens = {
        name: [match.span() for match in re.finditer(r"[^ \n]+", text)]
        for name, text in zip(names, texts, strict=True)
    }
    if has_queries and (annotation.query or len(names) == 1):
        texts.append(annotation.query or "")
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
    name = f"{row.place} ({annotation.annotation_id})"
    return Example(
        name, whole, annotation.classification, MarkedSpans(spans, fault), values=row.values
    )


def _esnli_example(row: DataRow) -> Example:
    """Return the example. A word is in the rationale if any of the row's annotators marked it."""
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
