"""The readable parts of an input, and the way to build the input with some left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from whyso.core.document import Document
from whyso.core.layout import Layout
from whyso.core.records import Feature, Field, Value
from whyso.core.types import FieldName, Input, Masks, Span


@dataclass(frozen=True)
class Segments:
    """The features of a document, in reading order.

    A feature that is left out is deleted, or replaced by `mask_token` where there is one.
    A field that is not text becomes None. `windows` holds, for each field that the model does
    not read to the end, the span that it does read.
    """

    document: Document
    features: tuple[Feature, ...]
    unit: str
    mask_token: str | None = None
    keep_apart: bool = True
    windows: Mapping[FieldName, Span] = field(default_factory=dict)
    fixed: tuple[Feature, ...] = ()

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def layouts(self) -> dict[FieldName, Layout]:
        """The pieces of each text field."""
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
            )
            for name, text in self.document.texts.items()
        }

    def fields(self) -> tuple[Field, ...]:
        """The input as an explanation stores it."""
        return tuple(
            Field(name, value, self._unread(name))
            for name, value in zip(self.document.names, self.document.values, strict=True)
        )

    def build(self, masks: Masks) -> list[Input]:
        """The input for each mask. With every feature kept, it is the user's own."""
        document = self.document
        columns = [
            self._column(name, value, masks)
            for name, value in zip(document.names, document.values, strict=True)
        ]
        inputs = [document.assemble(values) for values in zip(*columns, strict=True)]
        for row in np.flatnonzero(masks.all(axis=1)):
            inputs[row] = document.input
        return inputs

    def _column(self, name: FieldName, value: Value, masks: Masks) -> Sequence[Value]:
        if name not in self.layouts:
            own = [index for index, feature in enumerate(self.features) if feature.field == name]
            return [value if row.all() else None for row in masks[:, own]]
        layout = self.layouts[name]
        if not layout.pieces:
            return [value] * len(masks)
        if self.mask_token is None:
            return layout.deleting(masks)
        return layout.masking(masks, self.mask_token)

    def _unread(self, name: FieldName) -> tuple[Span, ...]:
        if name not in self.windows:
            return ()
        text, (start, end) = self.document.texts[name], self.windows[name]
        return tuple((a, b) for a, b in ((0, start), (end, len(text))) if text[a:b].strip())
