"""Cutting a document of text into features."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError, cause, quote, quote_all
from whyso.core.layout import trim
from whyso.core.model import Coverage
from whyso.core.records import Feature, value_feature
from whyso.core.segments import Removal, Segments
from whyso.core.settings import split_name
from whyso.core.tokens import Tokens
from whyso.core.types import FieldName, Span
from whyso.units import breaks
from whyso.units.choices import SpanGroup, Unit, custom_groups, fixed_spans, subtract, unit_argument

_BREAKS: dict[str, Callable[[str], list[Span]]] = {
    "word": breaks.words,
    "phrase": breaks.words,
    "bag": breaks.words,
    "lime-bag": breaks.word_runs,
    "char": breaks.characters,
    "sentence": breaks.sentences,
    "line": breaks.lines,
    "paragraph": breaks.paragraphs,
    "field": lambda text: [*filter(None, [trim(text, (0, len(text)))])],
}
_UNITS_OF_TOKENS = ("word", "token", "phrase", "bag")
_AUTO_MAX_FEATURES = 1_000  # Past this many, "auto" moves to a larger unit.
_MAX_GROUPED_WORDS = 20_000
_EXPENSIVE_MAX_WORDS = 40
_EXPENSIVE_MIN_SENTENCES = 3
_AUTO_MIN_FEATURES = 5  # A text with fewer sentences than this is probably not punctuated.


@dataclass(frozen=True)
class Segmenter:
    """Cuts one document. Text that is fixed, or that the model does not read, is no feature."""

    document: Document
    fixed: object = None  # What is never left out, as the user gave it.
    coverage: Coverage = field(default_factory=lambda: Coverage({}))
    removal: Removal = field(default_factory=Removal)
    token_spans: Callable[[str], list[Span] | None] | None = None  # For the unit "token".
    tracked: Feature | None = None  # The span that the scores are about. It is fixed too.
    is_expensive: bool = False  # Whether calls cost so much that "auto" soon moves on from words.
    may_group: bool = False  # Whether the method can group many words, so that "auto" keeps them.

    def cut(self, unit: Unit) -> Segments:
        """Cut the document into a unit. "auto" is words, or larger parts of a long text."""
        segments = self._auto() if isinstance(unit, str) and unit == "auto" else self._cut(unit)
        if len(segments):
            return segments
        if segments.removal.stand_ins and not segments.fixed:
            raise InputError(
                "Nothing can be left out: the input has no words, and each other field holds its "
                "stand-in already. Give other stand-ins, or a background in which the fields vary."
            )
        if not any(text.strip() for text in self.document.texts.values()):
            raise InputError("The text is empty or only white space. Give a text with words in it.")
        if segments.unknown and not segments.fixed:
            raise InputError(
                "All of the text is unread by the model: its tokenizer turns each word into the "
                "unknown token, or drops it. Use a model of this language or script."
            )
        raise InputError(
            "Nothing can be left out: all of the input is fixed, unread by the model, or outside "
            "the given spans. Leave some part of it free."
        )

    def _auto(self) -> Segments:
        words = self._cut("word")
        if self.is_expensive and len(words) > _EXPENSIVE_MAX_WORDS:
            sentences = self._cut("sentence")
            if _EXPENSIVE_MIN_SENTENCES <= len(sentences) <= _AUTO_MAX_FEATURES:
                return sentences
        most = _MAX_GROUPED_WORDS if self.may_group else _AUTO_MAX_FEATURES
        if len(words) <= most or self.document.form == "tokens":
            return words
        tried = [words]
        for unit in ("sentence", "paragraph", "line"):
            tried.append(self._cut(unit))
            if _AUTO_MIN_FEATURES <= len(tried[-1]) <= _AUTO_MAX_FEATURES:
                return tried[-1]
        tried.append(self._cut("bag"))
        return min((each for each in tried if len(each) >= _AUTO_MIN_FEATURES), key=len)

    def _cut(self, unit: Unit) -> Segments:
        document, texts = self.document, self.document.texts
        fixed = fixed_spans(document, self.fixed)
        if tracked := self.tracked:
            fixed[tracked.field] = sorted([*fixed.get(tracked.field, []), *tracked.spans])
        name = split_name(unit)[0] or "span"
        given = self._call_unit(unit) if callable(unit) else unit
        custom = None if isinstance(given, str) else custom_groups(document, given)
        if stray := [key for key in self.removal.stand_ins if key not in document.names]:
            raise InputError(
                f"The model has a stand-in for {quote_all(stray)}, but the input's fields are "
                f"{quote_all(document.names)}. Give the field, or drop its stand-in."
            )
        features: list[Feature] = []
        unread: dict[FieldName, tuple[Span, ...]] = {}
        for key, value in zip(document.names, document.values, strict=True):
            if key in self.removal.ignored:
                continue
            if key in texts and key not in self.removal.stand_ins:
                text = texts[key]
                start, end = self.coverage.windows.get(key, (0, len(text)))
                holes = sorted([(0, start), *fixed.get(key, []), (end, len(text))])
                groups = self._groups(name, text) if custom is None else custom.get(key, [])
                if callable(unit):
                    groups = [g for g in groups if any(subtract(span, holes) for span in g)]
                found = [*_features(key, text, groups, holes, split=custom is None)]
                if unknown := self.coverage.unknown.get(key):
                    found, unread[key] = _without_unknown(text, found, unknown)
                    if unread[key] and custom is not None and not callable(unit):
                        raise InputError(
                            f"The model has no token for the unit at {unread[key][0]}, so it "
                            "cannot get a weight. Leave it out."
                        )
                features.extend(_merge_repeats(found) if name.endswith("bag") else found)
            elif key not in fixed and value != self.removal.stand_ins.get(str(key)):
                features.append(value_feature(key, value))
        phrases = _phrases(features, texts, unit_argument(unit)) if name == "phrase" else ()
        return Segments(
            document,
            tuple(features),
            unit if isinstance(unit, str) else name,
            self.removal,
            keep_apart=name not in ("token", "char", "span", "lime-bag"),
            windows=self.coverage.windows,
            fixed=tuple(_feature(key, texts.get(key, ""), tuple(fixed[key])) for key in fixed),
            phrases=tuple(phrases),
            tracked=self.tracked,
            unknown=unread,
            cuts=self.coverage.cuts,
        )

    def _call_unit(self, cut: Callable[[str], object]) -> dict[FieldName, object]:
        try:
            found = {key: cut(text) for key, text in self.document.texts.items()}
            return {k: [*v] if isinstance(v, Iterator) else v for k, v in found.items()}
        except Exception as error:
            raise InputError(
                f"The unit {quote(cut)} failed ({cause(error)}). It is given a text, and must "
                "return a list of (start, end) spans."
            ) from error

    def _groups(self, unit: str, text: str) -> list[SpanGroup]:
        if self.document.form == "tokens":
            if unit not in _UNITS_OF_TOKENS:
                raise SettingError(
                    f"A list of tokens cannot be cut by {quote(unit)}. Use one of "
                    f"{quote_all(_UNITS_OF_TOKENS)}, or give the text."
                )
            return [(span,) for span in Tokens(text).spans()]
        if unit != "token":
            return [(span,) for span in _BREAKS[unit](text)]
        tokens = self.token_spans(text) if self.token_spans else None
        if tokens is None:
            raise SettingError(
                'This model does not tell where its tokens lie, so unit="token" cannot be used. '
                'Use "word" or "char", or give your own spans.'
            )
        return [(span,) for span in breaks.whole_characters(text, tokens)]


def _features(
    name: FieldName, text: str, groups: list[SpanGroup], holes: list[Span], *, split: bool
) -> Iterator[Feature]:
    """Yield a feature per group, less the holes. With `split`, each remaining span is one."""
    holes = [hole for hole in holes if hole[0] < hole[1]]
    if split and not holes:
        yield from (Feature(text[start:end], name, ((start, end),)) for ((start, end),) in groups)
        return
    for group in groups:
        parts = [part for span in group for part in subtract(span, holes)]
        if split:
            yield from (_feature(name, text, (s,)) for part in parts if (s := trim(text, part)))
        elif parts:
            yield _feature(name, text, tuple(parts))
        else:
            raise InputError(
                f"The unit at {list(group)} is empty, fixed, or past the model's limit, so it "
                "cannot get a weight. Leave it out."
            )


def _without_unknown(
    text: str, features: Iterable[Feature], unknown: Sequence[Span]
) -> tuple[list[Feature], tuple[Span, ...]]:
    """Return the features that the model reads at least in part, and the spans of the rest."""
    hidden = {at for span in unknown for at in range(*span)}
    read, unread = [], list[Span]()
    for feature in features:
        places = {at for span in feature.spans for at in range(*span) if not text[at].isspace()}
        if places and places <= hidden:
            unread += feature.spans
        else:
            read.append(feature)
    stretches: list[Span] = []
    for start, end in sorted(unread):
        touches = stretches and stretches[-1][1] == start
        stretches.append((stretches.pop()[0] if touches else start, end))
    return read, tuple(stretches)


def _feature(name: FieldName, text: str, spans: SpanGroup) -> Feature:
    pieces = [text[start:end] for start, end in spans]
    return Feature(pieces[0] if len(set(pieces)) == 1 else " … ".join(pieces), name, spans)


def _phrases(
    words: Sequence[Feature], texts: Mapping[FieldName, str], longest: int
) -> Iterator[Feature]:
    """Yield runs of neighbouring words. None crosses punctuation, a line end or fixed text."""
    for first, head in enumerate(words):
        for last in range(first + 1, min(first + longest, len(words))):
            one, other = words[last - 1], words[last]
            if one.field != other.field or not (_is_word(one) and _is_word(other)):
                break
            text = texts[head.field]
            if text[one.spans[0][1] : other.spans[0][0]].strip(" \t\xa0"):
                break
            start, end = head.spans[0][0], other.spans[0][1]
            yield Feature(text[start:end], head.field, ((start, end),), (*range(first, last + 1),))


def _is_word(feature: Feature) -> bool:
    return bool(feature.spans) and any(map(str.isalnum, feature.text))


def _merge_repeats(features: Iterable[Feature]) -> Iterator[Feature]:
    bags: dict[tuple[str, FieldName], list[Span]] = {}
    for feature in features:
        bags.setdefault((feature.text, feature.field), []).extend(feature.spans)
    return (Feature(text, name, tuple(spans)) for (text, name), spans in bags.items())
