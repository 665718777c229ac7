"""One row of data together with the model that is evaluated on it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from whyso.api.decisions import is_predictor
from whyso.api.inputs import coverage_of, segments_of
from whyso.core.document import Document
from whyso.core.errors import ModelError
from whyso.core.game import Game
from whyso.core.locks import lock_for
from whyso.core.model import Binding, Coverage, Model, SupportsBinding
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import Label
from whyso.data.examples import Example
from whyso.units.choices import Unit


@dataclass(frozen=True, eq=False)
class Instance:
    """A row and a model. Its features and its scores are computed on first use.

    Attributes:
        position: The row's index in the data.
        fixed_column: The column of the label to explain, or None for the predicted label.
        is_changed: Whether this is a variant with another input, model or seed.
    """

    model: Model
    example: Example
    unit: Unit
    seed: int
    position: int
    fixed_column: int | None = None
    is_changed: bool = False

    @cached_property
    def document(self) -> Document:
        """The row's input."""
        return Document.of(self.example.input)

    @cached_property
    def coverage(self) -> Coverage:
        """How much of the input the model reads."""
        with lock_for(self.model):
            return coverage_of(self.model, self.document)

    @cached_property
    def segments(self) -> Segments:
        """The features, which are left out by deleting them."""
        return self.segment("delete")

    @cached_property
    def binding(self) -> Binding:
        """The model for this input. Only so does a prompted classifier check replies and warn."""
        if not (isinstance(self.model, SupportsBinding) and is_predictor(self.model)):
            return Binding(self.model, None)
        with lock_for(self.model):
            return self.model.bind(self.document, None, None)

    @cached_property
    def runner(self) -> Runner:
        """The caller of the model, with no limit on calls."""
        return Runner(self.binding.model)

    @cached_property
    def game(self) -> Game:
        """The game over `segments`."""
        return Game(self.segments, self.runner)

    @cached_property
    def column(self) -> int:
        """The column of the label that is explained."""
        if self.fixed_column is None:
            return self.game.target
        if self.fixed_column >= len(self.game.labels):
            raise ModelError("The randomised model has fewer labels. Give it the model's own.")
        return self.fixed_column

    @property
    def target(self) -> Label:
        """The label that is explained."""
        return self.game.labels[self.column]

    def new_rng(self) -> np.random.Generator:
        """Return random numbers for this row, which do not depend on the other rows drawn."""
        return np.random.default_rng([self.seed, self.position])

    def segment(self, removal: str) -> Segments:
        """Split the input into features that are left out in this way."""
        with lock_for(self.model):
            return segments_of(self.model, self.document, self.coverage, self.unit, removal, None)

    def variant(self, **changes: Any) -> "Instance":
        """Return a copy with these changes and no cached scores, which explains the same label."""
        return replace(
            self, fixed_column=self.column, is_changed=self.is_changed or bool(changes), **changes
        )
