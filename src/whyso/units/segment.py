"""From a document and a choice of unit to Segments."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError, unknown
from whyso.core.layout import trim
from whyso.core.records import Feature
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Span
from whyso.units import breaks
from whyso.units.spans import Group, OwnSpans, fixed_parts, own_groups, subtract

Unit: TypeAlias = str | OwnSpans | Mapping[FieldName, OwnSpans]

_BREAKS: dict[str, Callable[[str], list[Span]]] = {
    "word": breaks.words,
    "bag": breaks.words,
    "char": breaks.characters,
    "sentence": breaks.sentences,
    "line": breaks.lines,
    "paragraph": breaks.paragraphs,
}
UNITS = ("auto", "word", "bag", "token", "char", "sentence", "line", "paragraph")
AUTO_FEATURES = 1_000  # Past this many, "auto" moves to a larger unit.
_AUTO_FEWEST = 5  # A text with fewer sentences than this is probably not punctuated.


def check_unit(unit: object) -> None:
    """Refuse a unit that no input could have."""
    own = hasattr(unit, "__len__") and not isinstance(unit, str)
    if not own and unit not in UNITS:
        raise unknown("unit", unit, UNITS)


@dataclass(frozen=True)
class Cutter:
    """Cuts one document. No feature covers text that is fixed, or outside the model's windows."""

    document: Document
    fixed: object = None
    windows: Mapping[FieldName, Span] = field(default_factory=dict)
    mask_token: str | None = None
    token_spans: Callable[[str], list[Span] | None] | None = None

    def cut(self, unit: Unit) -> Segments:
        """The document in this unit. "auto" is words, or larger parts of a very long text."""
        segments = self._auto() if isinstance(unit, str) and unit == "auto" else self._cut(unit)
        if len(segments):
            return segments
        if not any(text.strip() for text in self.document.texts.values()):
            raise InputError("The text is empty or only white space. Give a text with words in it.")
        raise InputError(
            "Nothing can be left out: all of the input is fixed, unread by the model, or outside "
            "the given spans. Leave some part of it free."
        )

    def _auto(self) -> Segments:
        tried = [self._cut("word")]
        for unit in ("sentence", "paragraph", "line", "bag"):
            if len(tried[-1]) <= AUTO_FEATURES and (
                len(tried) == 1 or len(tried[-1]) >= _AUTO_FEWEST
            ):
                return tried[-1]
            tried.append(self._cut(unit))
        return min((each for each in tried if len(each) >= _AUTO_FEWEST), key=len)

    def _cut(self, unit: Unit) -> Segments:
        document, texts = self.document, self.document.texts
        fixed = fixed_parts(document, self.fixed)
        name = unit if isinstance(unit, str) else "span"
        own = None if isinstance(unit, str) else own_groups(document, unit)
        features: list[Feature] = []
        for key, value in zip(document.names, document.values, strict=True):
            if key in texts:
                text = texts[key]
                start, end = self.windows.get(key, (0, len(text)))
                holes = sorted([(0, start), *fixed.get(key, []), (end, len(text))])
                groups = self._groups(name, text) if own is None else own.get(key, [])
                found = _features(key, text, groups, holes, split=own is None)
                features.extend(_bagged(found) if name == "bag" else found)
            elif key not in fixed and value is not None:
                features.append(Feature(f"{key} = {value}", key, ()))
        return Segments(
            document,
            tuple(features),
            name,
            self.mask_token,
            keep_apart=name not in ("token", "char", "span"),
            windows=self.windows,
            fixed=tuple(
                _feature(key, texts.get(key, ""), tuple(spans)) for key, spans in fixed.items()
            ),
        )

    def _groups(self, unit: str, text: str) -> list[Group]:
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
    name: FieldName, text: str, groups: list[Group], holes: list[Span], *, split: bool
) -> Iterator[Feature]:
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


def _feature(name: FieldName, text: str, spans: Group) -> Feature:
    return Feature(" … ".join(text[start:end] for start, end in spans), name, spans)


def _bagged(features: Iterator[Feature]) -> Iterator[Feature]:
    bags: dict[tuple[str, FieldName], list[Span]] = {}
    for feature in features:
        bags.setdefault((feature.text, feature.field), []).extend(feature.spans)
    return (Feature(text, name, tuple(spans)) for (text, name), spans in bags.items())
