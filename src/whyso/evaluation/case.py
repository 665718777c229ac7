"""One row of an evaluation: for the measures, and as a user's own method is given it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from whyso.api.decisions import is_predictor
from whyso.api.inputs import coverage_of, segments_of
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError
from whyso.core.game import Game
from whyso.core.locks import lock_for
from whyso.core.model import Binding, Coverage, Model, SupportsBinding
from whyso.core.records import Feature
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import Floats, Input, Label, Scores
from whyso.units.choices import Unit


@dataclass(frozen=True, eq=False)
class Item:
    """An input and a model. `number` is its place in the data, unless either was changed."""

    model: Model
    document: Document
    unit: Unit
    seed: int
    number: int | None = None
    known_column: int | None = None

    @cached_property
    def reading(self) -> Coverage:
        with lock_for(self.model):
            return coverage_of(self.model, self.document)

    @cached_property
    def segments(self) -> Segments:
        return self.cut("delete")

    @cached_property
    def bound(self) -> Binding:
        """Only once it is bound does a prompted classifier warn, or have its whole reply read."""
        if not (isinstance(self.model, SupportsBinding) and is_predictor(self.model)):
            return Binding(self.model, None)
        with lock_for(self.model):
            return self.model.bind(self.document, None, None)

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.bound.model)

    @cached_property
    def game(self) -> Game:
        return Game(self.segments, self.runner)

    @cached_property
    def column(self) -> int:
        """Of the label that is explained: by default, the predicted one."""
        if self.known_column is None:
            return self.game.target
        if self.known_column >= len(self.game.intact):
            raise ModelError("The randomised model has fewer labels. Give it the model's own.")
        return self.known_column

    @property
    def target(self) -> Label:
        return self.game.labels[self.column]

    def cut(self, removal: str) -> Segments:
        with lock_for(self.model):
            return segments_of(self.model, self.document, self.reading, self.unit, removal, None)

    def again(self, **changes: Any) -> "Item":
        """For the same label, with no answer remembered."""
        return replace(self, known_column=self.column, **changes)


class Case:
    """What a method of your own is given.

    Attributes:
        input: The text, or the pair of texts.
        features: Those that need a weight, each with its `text`, `field` and `spans`.
        target: The label to explain, and `column` its position among the scores.
        seed: For whatever the method draws at random.
        model: Your own model, or its randomised twin. Calls on it directly are not counted.
    """

    def __init__(self, item: Item) -> None:
        self._game, self._runner = item.game, item.runner
        self.input: Input = item.document.input
        self.features: tuple[Feature, ...] = item.segments.features
        self.target, self.column, self.seed = item.target, item.column, item.seed
        self.model: Any = item.model.source

    def predict(self, inputs: Sequence[Input]) -> Scores:
        """The model's scores for a list of inputs: (inputs, labels)."""
        if isinstance(inputs, str):
            raise InputError("predict takes a list of texts. Put the text in a list.")
        return self._runner.score([str(x) if isinstance(x, str) else x for x in inputs])

    def score(self, masks: Any) -> Floats:
        """The target's score for each row of masks, with the features that are False deleted."""
        rows = np.atleast_2d(np.asarray(masks, dtype=bool))
        if rows.shape[1:] != (len(self.features),):
            raise InputError(f"A mask needs {len(self.features)} entries, one for each feature.")
        return self._game(rows)[:, self.column]
