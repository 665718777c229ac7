"""What a decision should not rest on, and where that lies in an input."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from whyso.core.errors import SettingError, brief
from whyso.core.layout import Edge, trim
from whyso.core.types import FieldName, Span


@dataclass(frozen=True, kw_only=True)
class PoorReasons:
    """What a decision should not rest on. Pass it to `explain` as `poor_reasons`.

    Args:
        words: Words or phrases, matched whole and in any case.
        patterns: Regular expressions, such as r"(?m)^From:.*".
        fields: The names of whole fields of the input.
        groups: Words that should be interchangeable, such as [("he", "she"), ("his", "her")].
    """

    words: Sequence[str] = ()
    patterns: Sequence[str | re.Pattern[str]] = ()
    fields: Sequence[FieldName] = ()
    groups: Sequence[Sequence[str]] = ()

    def __post_init__(self) -> None:
        groups = _listed(self.groups)
        groups = (groups,) if groups and all(isinstance(each, str) for each in groups) else groups
        settled = {
            "words": _words(self.words),
            "patterns": tuple(map(_compiled, _listed(self.patterns))),
            "fields": _listed(self.fields),
            "groups": tuple(map(_words, groups)),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)
        for group in self.groups:
            if len(group) < 2:
                raise SettingError(f"A group needs two words or more to swap, not {brief(group)}.")
        for field in self.fields:
            if not isinstance(field, str | int):
                raise SettingError(f"A field is given by its name, not {brief(field)}.")
        if not any(settled.values()):
            raise SettingError("List at least one poor reason, or leave `poor_reasons` out.")


def reasons_of(given: Any) -> PoorReasons | None:
    """A plain list is one of words."""
    return given if isinstance(given, PoorReasons | None) else PoorReasons(words=given)


def find_word(word: str, text: str) -> Iterator[Span]:
    """Not inside a longer word, except in a script that has no spaces."""
    forms = dict.fromkeys(unicodedata.normalize(form, word) for form in ("NFC", "NFD"))
    pattern = "|".join(r"\s+".join(map(re.escape, form.split())) for form in (word, *forms))
    pattern = re.sub("['’]", "['’]", pattern)
    for match in re.finditer(f"(?=({pattern}))", text, re.IGNORECASE):
        start, end = match.span(1)
        if not (_joined(text, start) or _joined(text, end)):
            yield start, end


def find_pattern(pattern: str | re.Pattern[str], text: str) -> Iterator[Span]:
    """Without white space at the ends of a match."""
    return filter(None, (trim(text, match.span()) for match in re.finditer(pattern, text)))


def written_like(word: str, original: str, listed: str) -> str:
    """The word, with the change of case that turns `listed` into the one that it replaces."""
    if original == listed:
        return word
    if original.isupper() and len(original) > 1:
        return word.upper()
    if original.islower():
        return word.lower()
    return word[:1].upper() + word[1:] if original[:1].isupper() else word


def _joined(text: str, at: int) -> bool:
    return 0 < at < len(text) and Edge.of(text[at - 1]) == Edge.of(text[at]) == Edge.WORD


def _listed(given: Any) -> tuple[Any, ...]:
    if isinstance(given, str | int | re.Pattern):
        return (given,)
    if isinstance(given, bytes | dict) or not isinstance(given, Iterable):
        raise SettingError(
            f"Poor reasons are a list of words or whyso.PoorReasons(...), not {brief(given)}."
        )
    return tuple(sorted(given, key=str) if isinstance(given, set | frozenset) else given)


def _words(given: Any) -> tuple[str, ...]:
    words: dict[str, str] = {}
    for word in _listed(given):
        if not isinstance(word, str) or not word.strip():
            raise SettingError(
                f"{brief(word)} is not a word. Give patterns and groups by name, as in "
                'whyso.PoorReasons(patterns=[r"\\d+"], groups=[("he", "she")]).'
            )
        words.setdefault(word.strip().lower(), word.strip())
    return tuple(words.values())


def _compiled(pattern: Any) -> re.Pattern[str]:
    try:
        compiled: re.Pattern[str] = re.compile(pattern)
        compiled.search("")
    except (re.error, TypeError, OverflowError) as error:
        raise SettingError(
            f"{brief(pattern)} is not a regular expression for text ({error}). Correct it, or "
            "list it as a word."
        ) from None
    return compiled
