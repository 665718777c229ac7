"""What a model answers from: a question and its sources, and the prompt that is made of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

from whyso.citations.result import Excerpt, Source
from whyso.core.document import Document, check_texts
from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.layout import trim
from whyso.core.records import Feature
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Input, Span
from whyso.models.language.base import Prompt
from whyso.models.language.generator import TextGenerator
from whyso.units import breaks

DEFAULT_PROMPT = "Answer the question from the sources.\n\n{sources}\n\nQuestion: {question}"
MAX_SENTENCES = 5_000
_QUESTION = "question"
_SOURCE_PLACES = ("sources", "context", "passages", "documents")
_TEXT_KEYS = ("text", "content", "page_content", "passage", "body", "chunk", "snippet")
_LONGEST = 500  # A longer sentence is probably a record, a table or text without stops.
_BREAKS = (r"[}\]],\s*", r"[,;|，]\s*", r"\s+")


class SourceText(NamedTuple):
    """One source: the user's index or key for it, its place in the document, and any title."""

    key: int | str
    field: FieldName
    span: Span
    title: str = ""


class Sentence(NamedTuple):
    """A sentence, with the position of its source and its span in that source's field."""

    source: int
    span: Span
    text: str


@dataclass(frozen=True)
class Context:
    """A question and its sources as one document, in which only the sources are edited.

    Attributes:
        fixed: The part of a chat's field that is the question.
    """

    document: Document
    question: str
    sources: tuple[SourceText, ...]
    fixed: Feature | None = None

    @classmethod
    def of(cls, question: object, sources: object) -> "Context":
        """Make the context of a question and some sources, or raise an `InputError`."""
        if not isinstance(question, str) or not question.strip():
            raise InputError(
                f"The question must be a text with words in it, not {quote(question)}."
            )
        fields, listed = {_QUESTION: question}, []
        for number, (key, title, text) in enumerate(read_sources(sources), 1):
            fields[f"source {number}"] = text
            listed.append(SourceText(key, f"source {number}", (0, len(text)), title))
        return cls(Document.of(fields), question, tuple(listed))

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Those of all sources, in order. It raises an `InputError` for too many."""
        found, texts = [], self.document.texts
        for at, source in enumerate(self.sources):
            text = texts[source.field]
            for span in (span for part in self._free(source) for span in sentences_in(text, part)):
                found.append(Sentence(at, span, text[slice(*span)]))
        if len(found) > MAX_SENTENCES:
            raise InputError(
                f"The sources have {len(found):,} sentences, and the limit is "
                f"{MAX_SENTENCES:,}. Give only those that the model was shown."
            )
        return found

    def segments(self) -> Segments:
        """Return the document with the sentences as its features."""
        features = (
            Feature(x.text, self.sources[x.source].field, (x.span,)) for x in self.sentences
        )
        return Segments(self.document, tuple(features), "sentence")

    def excerpt(self, position: int) -> Excerpt:
        """Return a sentence with its source's key, and its span in that source."""
        at, (start, end), text = self.sentences[position]
        key, _, (offset, _), _ = self.sources[at]
        return Excerpt(key, (start - offset, end - offset), text)

    def stored_sources(self) -> tuple[Source, ...]:
        """Return the sources as a result holds them."""
        spans: list[list[Span]] = [[] for _ in self.sources]
        for position, sentence in enumerate(self.sentences):
            spans[sentence.source].append(self.excerpt(position).span)
        texts = self.document.texts
        return tuple(
            Source(each.key, texts[each.field][slice(*each.span)], tuple(own), each.title)
            for each, own in zip(self.sources, spans, strict=True)
        )

    def prompt(self, writer: TextGenerator, item: Input) -> Prompt:
        """Return the prompt for the document or an edit of it: the user's own, or else whyso's."""
        if self.document.form == "chat":
            return writer.template.fill(item)
        assert isinstance(item, Mapping)
        kept = (source for source in self.sources if item[str(source.field)].strip())
        texts = (f"{each.title}: " * bool(each.title) + item[str(each.field)] for each in kept)
        sources, question = "\n\n".join(texts), item[_QUESTION]
        if places := writer.template.placeholders:
            return writer.template.fill({_source_place(places): sources, _QUESTION: question})
        text = DEFAULT_PROMPT.format(sources=sources, question=question)
        if writer.language.takes_chat:
            return [{"role": "user", "content": text}]
        return f"{text}\nAnswer:"

    def _free(self, source: SourceText) -> list[Span]:
        """Return the spans of a source that may be left out."""
        if self.fixed is None or self.fixed.field != source.field:
            return [source.span]
        ((start, end),) = self.fixed.spans
        return [(source.span[0], start), (end, source.span[1])]


def read_sources(sources: Any) -> list[tuple[int | str, str, str]]:
    """Return the key, the title and the text of each source, or raise an `InputError`."""
    if isinstance(sources, str):
        sources = [sources]
    if not isinstance(sources, Mapping):
        is_listed = hasattr(sources, "__iter__") and not isinstance(sources, bytes | set)
        if not is_listed or hasattr(sources, "columns"):
            raise InputError(
                "The sources must be a list of texts, or a mapping from their names to texts, "
                f"not {quote(sources)}."
            )
        sources = dict(enumerate(sources))
    keys = [int(key) if isinstance(key, Integral) else str(key) for key in sources]
    found = [(key, *_title_and_text(key, x)) for key, x in zip(keys, sources.values(), strict=True)]
    check_texts([f"{key}{title}" for key, title, _ in found])
    return found


def sentences_in(text: str, part: Span) -> Iterator[Span]:
    """Yield the sentences in a part of a text."""
    for start, end in breaks.sentences(text[slice(*part)]):
        yield from _shortened(text, (part[0] + start, part[0] + end), _BREAKS)


def _title_and_text(key: object, given: Any) -> tuple[str, str]:
    """Return those of a text, of a mapping, or of a document of LangChain or LlamaIndex."""
    if isinstance(given, str):
        return "", given

    def get(name: str) -> Any:
        return given.get(name) if isinstance(given, Mapping) else getattr(given, name, None)

    for text in map(get, _TEXT_KEYS):
        if isinstance(text, str):
            return title if isinstance(title := get("title"), str) else "", text
    raise InputError(
        f"The source {quote(key)} is {quote(given)}. Give a text, or a mapping with a text under "
        f"one of {quote_all(_TEXT_KEYS)}."
    )


def _source_place(places: Sequence[str]) -> str:
    others = [name for name in places if name != _QUESTION]
    if _QUESTION not in places or len(others) != 1 or others[0] not in _SOURCE_PLACES:
        raise SettingError(
            "To cite, a template has the places {question} and {sources}, and no others. This one "
            f"has {quote_all(places)}."
        )
    return others[0]


def _shortened(text: str, span: Span, patterns: Sequence[str]) -> Iterator[Span]:
    """Yield a span whole, or a long one in parts, each of which ends at one of some patterns."""
    start, end = span
    if end - start <= _LONGEST or not patterns:
        yield from filter(None, [trim(text, span)])
        return
    ends = [match.end() for match in re.compile(patterns[0]).finditer(text, start, end)]
    for cut in [*ends, end]:
        if cut - start >= _LONGEST // 4 or cut == end:
            yield from _shortened(text, (start, cut), patterns[1:])
            start = cut
