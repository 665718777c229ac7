"""Matching the labels in a file to a model's."""

import re
from collections.abc import Sequence
from typing import Any

from whyso.core.types import Label

_TRUTHS = {"false": "0", "no": "0", "true": "1", "yes": "1"}


def spelling(given: object) -> str:
    """The same for every way to write one label. Empty where a row has none."""
    if given is None or (isinstance(given, float) and given != given):
        return ""
    text = str(given).strip().casefold()
    whole, point, zeros = text.replace(",", ".").partition(".")
    return whole if point and whole.lstrip("-").isdecimal() and not zeros.strip("0") else text


def label_column(given: object, labels: Sequence[Label]) -> int | None:
    """Which of a model's labels a row's is: by name in any case, or else by position."""
    text, names = spelling(given), [*map(spelling, labels)]
    if exact := [at for at, label in enumerate(labels) if str(label) == str(given).strip()]:
        return exact[0]
    if text in names:
        return names.index(text)
    if len(labels) == 2:
        text, names = _TRUTHS.get(text, text), [_TRUTHS.get(name, name) for name in names]
    if any(name.lstrip("-").isdecimal() for name in names):
        return names.index(text) if text in names else None
    return int(text) if text.isdecimal() and len(text) < 9 and int(text) < len(labels) else None


def in_one_spelling(given: Sequence[Any], *, typed: bool) -> list[Label]:
    """Each as it was first written. Unless they are `typed` already, whole numbers become ints."""
    plain = [each.item() if hasattr(each, "item") else each for each in given]
    if {*map(type, plain)} == {bool}:
        return plain
    spelt, first = [*map(spelling, plain)], dict[str, str]()
    for key, label in zip(spelt, plain, strict=True):
        first.setdefault(key, str(label).strip())
    are_texts = typed and {*map(type, plain)} == {str}
    if not are_texts and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key) for key in first):
        return [*map(int, spelt)]
    return [first[key] for key in spelt]
