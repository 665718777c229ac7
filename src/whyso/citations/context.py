"""What a model answers from: a question and its sources, and the prompt that is made of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.layout import trim
from whyso.core.records import Feature
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Input, Span
from whyso.models.language.answers import Writer
from whyso.models.language.base import Prompt
from whyso.units import breaks

DEFAULT_PROMPT = "Answer the question from the sources.\n\n{sources}\n\nQuestion: {question}"
MAX_SENTENCES = 5_000
_QUESTION = "question"
_SOURCE_PLACES = ("sources", "context", "passages", "documents")
_TEXT_KEYS = ("text", "content", "page_content", "passage", "body")
_LONGEST = 500  # A longer sentence is probably a record, a table or text without stops.
_BREAKS = (r"[}\]],\s*", r"[,;|]\s*", r"\s+")


class SourceText(NamedTuple):
    """One source: the user's index or key for it, its field in the document, and any title."""

    key: int | str
    field: FieldName
    title: str = ""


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
        if isinstance(sources, str):
            sources = [sources]
        if not isinstance(sources, Mapping):
            is_listed = hasattr(sources, "__iter__") and not isinstance(sources, bytes | set)
            if not is_listed or hasattr(sources, "columns"):
                raise InputError(
                    f"The sources must be a list of texts, or a mapping from their names to texts, "
                    f"not {quote(sources)}."
                )
            sources = dict(enumerate(sources))  # type: ignore[arg-type]
        fields, listed = {_QUESTION: question}, []
        for number, (key, given) in enumerate(sources.items(), 1):
            title, fields[f"source {number}"] = _title_and_text(key, given)
            own = key if isinstance(key, str) or type(key) is int else str(key)
            listed.append(SourceText(own, f"source {number}", title))
        return cls(Document.of(fields), question, tuple(listed))

    def segments(self) -> Segments:
        """Cut the sources into sentences, or raise an `InputError` if there are none or too many."""
        features = []
        for source in self.sources:
            text = self.document.texts[source.field]
            for span in (span for part in self._free(source.field) for span in _cut(text, part)):
                features.append(Feature(text[slice(*span)], source.field, (span,)))
        if not features:
            raise InputError("The sources hold no text, so there is nothing to cite.")
        if len(features) > MAX_SENTENCES:
            raise InputError(
                f"The sources have {len(features):,} sentences, and the limit is "
                f"{MAX_SENTENCES:,}. Give only those that the model was shown."
            )
        return Segments(self.document, tuple(features), "sentence")

    def prompt(self, writer: Writer, item: Input) -> Prompt:
        """Return the prompt for the document or an edit of it: by the user's template, or whyso's."""
        if self.document.form == "chat":
            return writer.template.fill(item)
        assert isinstance(item, Mapping)
        kept = (source for source in self.sources if item[str(source.field)].strip())
        texts = (f"{each.title}: " * bool(each.title) + item[str(each.field)] for each in kept)
        sources, question = "\n\n".join(texts), item[_QUESTION]
        if places := writer.template.placeholders:
            return writer.template.fill({_source_place(places): sources, _QUESTION: question})
        text = DEFAULT_PROMPT.format(sources=sources, question=question)
        if getattr(getattr(writer.language, "tokenizer", 0), "chat_template", 0) or (
            writer.info.runtime.remote and writer.language.is_chat
        ):  # TMP
            return [{"role": "user", "content": text}]
        return f"{text}\nAnswer:"

    def _free(self, field: FieldName) -> list[Span]:
        """Return the spans of a source that may be left out."""
        end = len(self.document.texts[field])
        if self.fixed is None or self.fixed.field != field:
            return [(0, end)]
        return [(0, self.fixed.spans[0][0]), (self.fixed.spans[0][1], end)]


def _title_and_text(key: object, given: Any) -> tuple[str, str]:
    """Return those of a text, of a mapping, or of a document of LangChain or LlamaIndex."""
    if isinstance(given, str):
        return "", given
    get = given.get if isinstance(given, Mapping) else lambda name: getattr(given, name, None)
    if isinstance(text := next(filter(_is_text, map(get, _TEXT_KEYS)), None), str):
        return title if isinstance(title := get("title"), str) else "", text
    raise InputError(
        f"The source {quote(key)} is {quote(given)}. Give a text, or a mapping with a text under "
        f"one of {quote_all(_TEXT_KEYS)}."
    )


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _source_place(places: Sequence[str]) -> str:
    others = [name for name in places if name != _QUESTION]
    if _QUESTION not in places or len(others) != 1 or others[0] not in _SOURCE_PLACES:
        raise SettingError(
            "To cite, a template has the places {question} and {sources}, and no others. This one "
            f"has {quote_all(places)}."
        )
    return others[0]


def _cut(text: str, part: Span) -> Iterator[Span]:
    """Yield the sentences in a part of a text."""
    for start, end in breaks.sentences(text[slice(*part)]):
        yield from _shortened(text, (part[0] + start, part[0] + end), _BREAKS)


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
