"""Matching the labels in a file to a model's."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from whyso.core.errors import InputError, quote_all
from whyso.core.types import Label

_TRUTH_VALUES = {"false": "0", "no": "0", "true": "1", "yes": "1"}


def label_key(given: object) -> str:
    """Return one text for all ways to write a label, such as 1 and "1.0". Empty for none."""
    if given is None or (isinstance(given, float) and given != given):
        return ""
    text = str(given).strip().casefold()
    whole, point, zeros = text.replace(",", ".").partition(".")
    return whole if point and whole.lstrip("-").isdecimal() and not zeros.strip("0") else text


@dataclass(frozen=True)
class ModelLabels:
    """A model's labels, to look the labels of some data up in.

    A label is found by name, in any case, or else by its id: see `ModelInfo.label_ids`.
    """

    names: tuple[Label, ...]
    ids: tuple[Label, ...] | None = None

    def find(self, given: object) -> int | None:
        """Return the model's column for one label, or None where it has no such label."""
        if (found := _find(given, self.names)) is not None:
            return found
        # Beside labels that are numbers, a number is a name and never an id.
        is_name = _is_number(given) and any(map(_is_number, self.names))
        return None if is_name else _find(given, self.ids or ())

    def find_all(self, values: Iterable[Label]) -> dict[Label, int | None]:
        """Return the column for each distinct label: None for all, if the numbering is unclear."""
        distinct = dict.fromkeys(values)
        is_unclear = self._is_numbering_unclear(distinct)
        return {value: None if is_unclear else self.find(value) for value in distinct}

    def uses_ids(self, values: Iterable[object]) -> bool:
        """Tell whether any of these labels is found only by its id."""
        texts = {*map(label_key, values)}
        return any(_find(x, self.names) is None and self.find(x) is not None for x in texts)

    def check_numbering(self, values: Collection[object], what: str) -> None:
        """Raise where a column numbers its labels, and the numbers may not be the model's."""
        if self._is_numbering_unclear(values):
            raise self.mismatch_error(sorted({*map(label_key, values)} - {""}), what)

    def _is_numbering_unclear(self, values: Iterable[object]) -> bool:
        """Tell whether these are numbers that may not be the model's.

        That is so where it lacks one, or they are a shorter numbering: 0 and 1 for three labels.
        """
        spellings = {*map(label_key, values)} - {""}
        if any(_find(text, self.names) is not None for text in spellings):
            return False
        numbers = {text for text in spellings if _is_number(text)}
        if {"0", "1"} <= numbers and self.find(-1) is None:
            numbers -= {"-1"}  # The usual mark of a row with no label.
        columns = [*map(self.find, numbers)]
        known = sorted(column for column in columns if column is not None)
        is_shorter = 1 < len(known) < len(self.names) and numbers == {*map(str, range(len(known)))}
        return None in columns or is_shorter

    def mismatch_error(self, values: Sequence[str], what: str) -> InputError:
        """Return the error that asks which of the data's labels is which of the model's."""
        first, last = self.names[0], self.names[-1]
        advice = ""
        if self.ids is None and all(map(_is_number, values)):
            advice = " For numbers from 0, it is enough to list the model's names in their order."
        return InputError(
            f"The labels of {what} are {quote_all(values, 8)}, and the model's are "
            f"{quote_all(self.names, 8)}. It is not known which stands for which. Write the "
            "model's names in the data, or name another column with --label. Or give the model the "
            "data's names with --labels or whyso.model(..., labels=...): as a list in the order of "
            "its scores, or where it names its own labels, as in "
            f"--labels {first}=NAME,{last}=NAME.{advice}"
        )


def _is_number(label: object) -> bool:
    return isinstance(label, bool) or label_key(label).lstrip("-").isdecimal()


def _find(given: object, labels: Sequence[Label]) -> int | None:
    if exact := [at for at, label in enumerate(labels) if str(label) == str(given).strip()]:
        return exact[0]
    text, names = label_key(given), [*map(label_key, labels)]
    if text not in names and len(labels) == 2:
        text = _TRUTH_VALUES.get(text, text)
        names = [_TRUTH_VALUES.get(name, name) for name in names]
    return names.index(text) if text in names else None


def unify_labels(given: Sequence[Any], *, typed: bool) -> list[Label]:
    """Spell each label as it was first written. Whole numbers become ints, bar `typed` texts."""
    plain = [each.item() if hasattr(each, "item") else each for each in given]
    if {*map(type, plain)} == {bool}:
        return plain
    spellings, first = [*map(label_key, plain)], dict[str, str]()
    for key, label in zip(spellings, plain, strict=True):
        first.setdefault(key, str(label).strip())
    are_texts = typed and {*map(type, plain)} == {str}
    if not are_texts and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key) for key in first):
        return [*map(int, spellings)]
    return [first[key] for key in spellings]
