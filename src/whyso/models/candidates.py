"""The two candidates of a pairwise judge: their fields, and the labels that point at them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from whyso.core.document import Document
from whyso.core.errors import InputError, quote, quote_all
from whyso.core.labels import find_label
from whyso.core.types import FieldName, Input, Label

_POSITIONS = {"a": 0, "1": 0, "first": 0, "left": 0, "b": 1, "2": 1, "second": 1, "right": 1}
_POSITIONS |= dict.fromkeys(("c", "3", "third", "0"), 2)  # With one of these, there is no pair.
_NOUNS = {"answer", "response", "reply", "output", "completion", "candidate", "assistant"}
_NOUNS |= {"summary", "translation", "solution", "option", "choice", "model"}
_TIES = {"tie", "draw", "equal", "same", "both", "neither", "c"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+")


@dataclass(frozen=True)
class Candidates:
    """Two fields, and for each label the place of the field that it names, or None for a tie."""

    fields: tuple[FieldName, FieldName]
    places: tuple[int | None, ...]

    def swapped(self, document: Document) -> Input:
        """Return the input in which the two have changed places."""
        values, (first, second) = document.by_name, self.fields
        values[first], values[second] = values[second], values[first]
        return document.assemble([*values.values()])

    def same_winner(self, before: int, after: int) -> bool:
        """Tell whether the labels in these columns, before and after the swap, agree.

        A label names a place, so the same label names the other candidate.
        """
        place = self.places[before]
        return self.places[after] == (None if place is None else 1 - place)


def may_have_candidates(
    document: Document, labels: Sequence[Label] | None, named: Mapping[Label, FieldName] | None
) -> bool:
    """Tell whether an input is to be swapped, as far as is known before the model names labels."""
    if labels:
        return find_candidates(document, labels, named) is not None
    return bool(_usual_fields(document) if named is None else named)


def find_candidates(
    document: Document, labels: Sequence[Label], named: Mapping[Label, FieldName] | None
) -> Candidates | None:
    """Return the candidates that the user `named`, or else those that usual names make certain.

    Raises:
        SettingError: If a label that is named is not the model's.
        InputError: If a field that is named is not the input's.
    """
    if named is None:
        fields, places = _usual_fields(document), _usual_places(labels)
        return Candidates(fields, places) if fields and places else None
    if not named:
        return None
    # A command line can only give a tuple's field 0 as "0".
    own = {str(name): name for name in document.names}
    by_column = {find_label(labels, label): str(field) for label, field in named.items()}
    first, second = names = [*dict.fromkeys(by_column.values())]
    if lacking := [name for name in names if name not in own]:
        raise InputError(
            f"The input has no field {quote(lacking[0])}, which `pairwise` names. Its fields "
            f"are: {quote_all(document.names)}."
        )
    columns = range(len(labels))
    places = tuple(names.index(by_column[at]) if at in by_column else None for at in columns)
    return Candidates((own[first], own[second]), places)


def _words(name: object) -> list[str]:
    return [word.lower() for word in _WORD.findall(str(name))]


def _stem_and_place(name: object) -> tuple[tuple[str, ...], int | None]:
    """Split a name such as "answer_a" or "First response" into its other words and its place."""
    words = _words(name)
    places = [_POSITIONS[word] for word in words if word in _POSITIONS]
    stem = tuple(word for word in words if word not in _POSITIONS)
    return stem, places[0] if len(places) == 1 else None


def _usual_fields(document: Document) -> tuple[FieldName, FieldName] | None:
    """Return the only two texts that are named as a pair. Another pair may belong with them."""
    if document.form != "mapping":
        return None
    groups = defaultdict(list)
    for name in document.names:
        stem, place = _stem_and_place(name)
        if place is not None:
            groups[stem].append((place, name))
    pairs = [(stem, sorted(group)) for stem, group in groups.items() if len(group) > 1]
    if len(pairs) != 1:
        return None
    ((stem, group),) = pairs
    places, names = zip(*group, strict=True)
    is_usual = places == (0, 1) and {*stem} <= _NOUNS and {*names} <= {*document.texts}
    return (names[0], names[1]) if is_usual else None


def _usual_places(labels: Sequence[Label]) -> tuple[int | None, ...] | None:
    """Return each label's place, where one names the first, one the second, and the rest a tie."""
    places: list[int | None] = []
    for label in labels:
        stem, place = _stem_and_place(label)
        if place in (0, 1) and {*stem} <= {*_NOUNS, "is", "better", "wins"}:
            places.append(place)
        elif _TIES.isdisjoint(_words(label)[:1]):
            return None
        else:
            places.append(None)
    return tuple(places) if places.count(0) == places.count(1) == 1 else None
