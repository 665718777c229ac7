"""`Segments`: the features of an input, and the building of its edits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from msgspec import UNSET

from whyso.core.columns import Columns
from whyso.core.document import Document, stored_values
from whyso.core.layout import Layout, TrackedText
from whyso.core.records import Feature, Field, Picture, ResultWarning, Value
from whyso.core.types import FieldName, Indices, Input, Masks, Span

_CHARACTERS_AT_ONCE = 8_000_000

# For each mask, a text in place of each piece of the layout that it leaves out.
Filler: TypeAlias = Callable[[Layout, Masks], Sequence[Sequence[str]]]


@runtime_checkable
class SupportsSuggestions(Protocol):
    """A `Filler` that can offer several words for a place."""

    def suggest(self, layout: Layout, pieces: Sequence[int], count: int) -> list[list[str]]:
        """Return, for each of these pieces, other words that fit its place, the likeliest first."""


@dataclass(frozen=True)
class Removal:
    """The way in which a feature is left out. With no token and no filler, text is deleted."""

    name: str = "delete"
    token: str | None = None
    filler: Filler | None = None
    # What each field that is one feature becomes. By default, None.
    stand_ins: Mapping[str, Value] = field(default_factory=dict)
    columns: Columns = field(default_factory=dict)  # What else such fields hold in some data.
    ignored: frozenset[str] = frozenset()  # The fields that the model does not read.


@dataclass(frozen=True)
class Segments:
    """A document cut into features, which builds the edited input of any mask.

    Attributes:
        document: The user's input.
        features: The parts that can be left out, in reading order.
        unit: The name of their unit, such as "word".
        removal: How a feature is left out.
        keep_apart: Whether neighbours that would fuse after a deletion get a space.
        windows: For each field that the model does not read to the end, the span that it reads.
        fixed: The parts that the user asked never to leave out.
        phrases: Further features that a surrogate may use, each made of several of `features`.
        picture: The image and its regions, where the input is one.
        warnings: About the cutting.
        tracked: A fixed span, whose new place each edited text records.
        unknown: The spans for which the model has no token. They stay in every edit.
        cuts: For a field that is read in several windows, where each but the first begins.
    """

    document: Document
    features: tuple[Feature, ...]
    unit: str
    removal: Removal = field(default_factory=Removal)
    keep_apart: bool = True
    windows: Mapping[FieldName, Span] = field(default_factory=dict)
    fixed: tuple[Feature, ...] = ()
    phrases: tuple[Feature, ...] = ()
    picture: Picture | None = None
    warnings: tuple[ResultWarning, ...] = ()
    tracked: Feature | None = None  # A fixed span, whose place each edited text tells.
    unknown: Mapping[FieldName, tuple[Span, ...]] = field(default_factory=dict)
    cuts: Mapping[FieldName, tuple[int, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def layouts(self) -> dict[FieldName, Layout]:
        """The layout of each text field."""
        return {
            name: Layout(
                text,
                (
                    (span, index)
                    for index, feature in enumerate(self.features)
                    if feature.field == name
                    for span in feature.spans
                ),
                self.windows.get(name, (0, len(text))),
                keep_apart=self.keep_apart,
                tracked=self.tracked.spans[0][0]
                if self.tracked and self.tracked.field == name
                else None,
                cuts=self.cuts.get(name, ()),
            )
            for name, text in self.document.texts.items()
            if str(name) not in self.removal.stand_ins
        }

    @property
    def has_groups(self) -> bool:
        """Whether the features are groups of words."""
        return any(each.group for each in self.features)

    @cached_property
    def word_counts(self) -> Indices:
        """The number of each feature's spans that hold a letter or a digit, if any do."""
        texts = self.document.texts
        counts = [
            sum(any(map(str.isalnum, texts[each.field][start:end])) for start, end in each.spans)
            for each in self.features
        ]
        return np.array(counts if any(counts) else [len(each.spans) for each in self.features])

    @property
    def at_once(self) -> int:
        """The most edited inputs to hold in memory at a time."""
        return max(1, _CHARACTERS_AT_ONCE // max(1, sum(map(len, self.document.texts.values()))))

    def fields(self) -> tuple[Field, ...]:
        """Return the input's fields as an explanation stores them."""
        return tuple(
            Field(name, value, self._unread(name), name in self.document.dates or UNSET)
            for name, value in zip(self.document.names, self.document.values, strict=True)
        )

    def build(self, masks: Masks) -> list[Input]:
        """Return the input of each mask. With every feature kept, it is the user's own."""
        document = self.document
        columns = [
            self._column(name, value, masks)
            for name, value in zip(document.names, document.values, strict=True)
        ]
        inputs = [document.assemble(values) for values in zip(*columns, strict=True)]
        for row in np.flatnonzero(masks.all(axis=1)):
            inputs[row] = document.input
        return inputs

    def replacing(self, replacements: Mapping[int, str]) -> "Segments":
        """Return the segments in which a feature that is left out is replaced by its text here."""

        def filler(layout: Layout, masks: Masks) -> list[list[str]]:
            gone = (layout.owners[~row].tolist() for row in layout.kept(masks))
            return [[replacements[owner] for owner in owners] for owners in gone]

        return replace(self, removal=replace(self.removal, filler=filler))

    def with_stand_ins(self, stand_ins: Mapping[str, Value]) -> "Segments":
        """Return the segments in which these fields become these values when they are left out."""
        removal = replace(self.removal, stand_ins={**self.removal.stand_ins, **stand_ins})
        return replace(self, removal=removal)

    def inserting(self, name: FieldName, at: int, words: str) -> Input:
        """Return the whole input, with words inserted at an offset of one field."""
        document = self.document
        values = document.by_name
        values[name] = document.texts[name][:at] + words + document.texts[name][at:]
        for own, cuts in self.cuts.items():
            values[own] = placed = TrackedText(values[own])
            placed.cuts = tuple(cut + len(words) * (own == name and cut > at) for cut in cuts)
        return document.assemble([*values.values()])

    def stored(self, mask: Masks) -> tuple[Value, ...]:
        """Return the field values of one mask's input, as evidence stores them."""
        return stored_values(self.build(mask[None])[0])

    def _column(self, name: FieldName, value: Value, masks: Masks) -> Sequence[Value]:
        if name not in self.layouts:
            own = [index for index, feature in enumerate(self.features) if feature.field == name]
            stand_in = self.removal.stand_ins.get(str(name))
            return [value if row.all() else stand_in for row in masks[:, own]]
        layout = self.layouts[name]
        if not layout.pieces:
            return [value] * len(masks)
        if self.removal.filler:
            return layout.replacing(masks, self.removal.filler(layout, masks))
        if self.removal.token is None:
            return layout.deleting(masks)
        return layout.replacing(masks, repeat(self.removal.token))

    def _unread(self, name: FieldName) -> tuple[Span, ...]:
        if name in self.removal.ignored:
            length = len(str(self.document.by_name[name]))
            return ((0, length),) if length else ()
        text = self.document.texts.get(name, "")
        start, end = self.windows.get(name, (0, len(text)))
        spans = ((0, start), *self.unknown.get(name, ()), (end, len(text)))
        return tuple((a, b) for a, b in spans if text[a:b].strip())
