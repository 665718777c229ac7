"""The user's choice of a unit and a removal: their names, and spans as units or as fixed text."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from whyso.core.chat import message_of
from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError, quote, quote_all, unknown_choice
from whyso.core.settings import split_name
from whyso.core.types import FieldName, Span

SpanGroup: TypeAlias = tuple[Span, ...]  # The spans of one feature.
CustomSpans: TypeAlias = Sequence[Span | Sequence[Span]]

Unit: TypeAlias = (
    str | CustomSpans | Mapping[FieldName, CustomSpans] | NDArray[Any] | Callable[[Any], Any]
)

TEXT_UNITS = (
    "word",
    "phrase",
    "bag",
    "lime-bag",
    "token",
    "char",
    "sentence",
    "line",
    "paragraph",
    "field",
)
UNITS = ("auto", *TEXT_UNITS, "superpixel")
IMAGE_REMOVALS = ("mask", "mean")
REMOVALS = ("auto", "delete", "mask", "fill", "erase", "mean")

# What the number in "name:N" is, its default, and its range.
_UNIT_ARGUMENTS = {
    "phrase": ("the most words in a phrase", 3, range(2, 9)),
    "superpixel": ("the rough number of regions", 50, range(2, 2_001)),
}


def unit_argument(unit: object) -> int:
    """Return the N of "phrase:N" or "superpixel:N", or its default."""
    name, argument = split_name(unit)
    meaning, default, allowed = _UNIT_ARGUMENTS[name or ""]
    if argument is not None and argument not in map(str, allowed):
        raise SettingError(
            f'In "{name}:N", N is {meaning}, from {allowed[0]} to {allowed[-1]:,}, '
            f"not {quote(argument)}."
        )
    return int(argument or default)


def check_unit_and_removal(unit: object, removal: object) -> None:
    """Refuse a unit or a removal that no input could have, and a pair that makes no sense."""
    name = split_name(unit)[0]
    removal_name, filler = split_name(removal)
    is_custom = name is None and (hasattr(unit, "__len__") or callable(unit))
    if name in _UNIT_ARGUMENTS:
        unit_argument(unit)
    elif not is_custom and unit not in UNITS:
        raise unknown_choice("unit", unit, UNITS)
    if removal_name is None or not (removal in REMOVALS or (removal_name == "fill" and filler)):
        raise unknown_choice("removal", removal, REMOVALS)
    if name == "superpixel" and removal_name not in ("auto", *IMAGE_REMOVALS):
        raise SettingError(
            f'The removal {quote(removal)} is for text. Give superpixels "mask" or "mean".'
        )
    if name in TEXT_UNITS and removal_name == "mean":
        raise SettingError(f'The removal "mean" is for images. Give a {name} "delete" or "mask".')
    if name in ("char", "token") and removal_name == "fill":
        raise SettingError(
            f'A masked language model fills in whole words, not a {name}. Use "word", or "mask".'
        )


def custom_groups(document: Document, given: object) -> dict[FieldName, list[SpanGroup]]:
    """Return the spans of each feature, by field, from the user's own units.

    The user gives a span or a list of spans per feature, and for several texts a list per field.
    """
    groups: dict[FieldName, list[SpanGroup]] = {}
    for name, items in _by_field(document, given).items():
        text = document.texts[name]
        groups[name] = sorted(tuple(_sorted_spans(text, item)) for item in _as_list(items))
        for one, other in pairwise(sorted(span for group in groups[name] for span in group)):
            if other[0] < one[1]:
                raise InputError(f"The spans {one} and {other} overlap. Give spans that do not.")
    return groups


def fixed_spans(document: Document, given: Any) -> dict[FieldName, list[Span]]:
    """Return what is never left out, by field, from names of fields or from spans.

    A field that is not text has no spans.
    """
    if given is None:
        return {}
    if isinstance(given, str | int) or (_is_span(given) and document.form == "text"):
        given = [given]
    if not isinstance(given, Mapping) and all(isinstance(x, str | int) for x in _as_list(given)):
        texts = document.texts
        try:
            names = [own for name in given for own in _fields_named(document, name)]
        except InputError as error:
            raise InputError(f"{error} To fix words, give their (start, end) spans.") from None
        return {name: [(0, len(texts[name]))] if name in texts else [] for name in names}
    by_field = _by_field(document, given)
    return {name: _sorted_spans(document.texts[name], spans) for name, spans in by_field.items()}


def subtract(span: Span, holes: Sequence[Span]) -> list[Span]:
    """Return the parts of a span that lie outside some others, which are sorted."""
    start, end = span
    rest = []
    for hole_start, hole_end in holes:
        if hole_start < hole_end and hole_start < end and hole_end > start:
            rest.append((start, hole_start))
            start = hole_end
    return [(a, b) for a, b in [*rest, (start, end)] if a < b]


def _fields_named(document: Document, name: FieldName) -> list[FieldName]:
    """Return the field with this name, or the parts of a chat's message that has it."""
    is_chat = document.form == "chat"
    parts = [own for own in document.names if is_chat and message_of(str(own)) == name]
    return parts or [document.find(name)]


def _by_field(document: Document, given: object) -> dict[FieldName, object]:
    texts = document.texts
    if not isinstance(given, Mapping):
        if len(texts) != 1:
            raise InputError(
                "Say which text the spans belong to, as {field: [(start, end), ...]}. "
                f"The text fields are: {quote_all(texts)}."
            )
        return {next(iter(texts)): given}
    for name in given:
        if document.find(name) not in texts:
            raise InputError(f"The field {quote(name)} is not text, so it has no spans.")
    return {document.find(name): spans for name, spans in given.items()}


def _sorted_spans(text: str, given: object) -> list[Span]:
    """Validate one span or a list of them."""
    spans = [given] if _is_span(given) else _as_list(given)
    return sorted(_checked_span(text, span) for span in spans)


def _as_list(given: object) -> list[Any]:
    if isinstance(given, list | tuple | set | np.ndarray):
        return list(given)
    raise SettingError(f"Expected a list of (start, end) spans, not {quote(given)}.")


def _is_span(item: object) -> bool:
    return (
        isinstance(item, list | tuple | np.ndarray)
        and len(item) == 2
        and all(isinstance(bound, int | np.integer) for bound in item)
    )


def _checked_span(text: str, item: Any) -> Span:
    if not _is_span(item):
        raise SettingError(f"A span must be two whole numbers, (start, end), not {quote(item)}.")
    start, end = map(int, item)
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"The span {(start, end)} does not fit the text. "
            f"A span needs 0 <= start < end <= {len(text)}."
        )
    return start, end
