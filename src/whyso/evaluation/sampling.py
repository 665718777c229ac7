"""Drawing rows from the data, and scoring them in turn. Every evaluation starts here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from whyso.api import sources
from whyso.api.decisions import is_predictor
from whyso.api.inputs import coverage_of, segments_of
from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError
from whyso.core.game import Game
from whyso.core.locks import lock_for
from whyso.core.model import Binding, Coverage, Model, SupportsBinding
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.settings import check_count
from whyso.core.types import Label
from whyso.data.examples import Example
from whyso.evaluation.row_log import EVERYTHING, RowLog
from whyso.units.choices import Unit

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Instance:
    """A row and a model. Its features and its scores are computed on first use."""

    model: Model
    example: Example
    unit: Unit
    seed: int
    position: int  # The row's index in the data.
    fixed_column: int | None = None  # Of the label to explain. By default, the predicted one.
    is_changed: bool = False  # Whether this is a variant with another input, model or seed.

    @cached_property
    def document(self) -> Document:
        return Document.of(self.example.input)

    @cached_property
    def coverage(self) -> Coverage:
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


@dataclass
class RowSample:
    """The rows that were drawn for one run. `size` also counts those that are dropped later."""

    model: Model
    instances: list[Instance]
    size: int
    log: RowLog

    def drop_unrankable(self) -> None:
        """Skip the rows that cannot be split into two features or more."""
        kept = []
        for instance in self.instances:
            with self.log.skip_on_error(EVERYTHING, instance.example.name):
                if len(instance.segments) < 2:
                    raise InputError("It has only one feature, so there is nothing to rank.")
                kept.append(instance)
        self.instances = kept

    def map(
        self, function: Callable[[Instance], T], progress: Progress, title: str
    ) -> tuple[list[T], Runner]:
        """Apply a function to each row, and skip those on which it fails, unless that is all.

        Return its results, and the runner of the last of them, which knows the model's labels.
        """
        results = []
        with progress.step(title, "rows"):
            progress.expect(len(self.instances))
            # Copies, so that each row's cached scores are freed afterwards.
            for done, instance in enumerate(map(replace, self.instances), 1):
                with self.log.skip_on_error(EVERYTHING, instance.example.name):
                    results.append(function(instance))
                    runner = instance.runner
                    self.log.warn(instance.binding.notices)
                progress.advance(done)
        if not results:
            raise self.log.all_skipped_error()
        return results, runner

    def coverage_warnings(self) -> list[ResultWarning]:
        """Return the warnings about how the model reads these rows, one per code."""
        coverages = [instance.coverage for instance in self.instances]
        warnings = [*{each.code: each for own in coverages for each in own.warnings}.values()]
        if cut := sum(bool(coverage.windows) for coverage in coverages):
            message = (
                f"{cut:,} of the texts are past the model's limit. Only what it reads is scored."
            )
            warnings.insert(0, ResultWarning("truncated", message))
        return warnings


def draw_sample(
    model: Any, examples: Sequence[Example], size: int | None, unit: Unit, seed: int
) -> RowSample:
    """Load the model, and draw readable rows in the data's order. A size of None takes all.

    Every unreadable row is logged, whether or not it would have been drawn.
    """
    size = None if size is None else check_count("sample", size, least=1)
    log, readable = RowLog(), []
    for position, example in enumerate(examples):
        if example.fault:
            log.skip(EVERYTHING, example.name, as_sentence(example.fault))
        else:
            readable.append(position)
    drawn = sorted(np.random.default_rng(seed).permutation(readable)[:size].tolist())
    loaded = sources.model(model)
    instances = [Instance(loaded, examples[at], unit, seed, at) for at in drawn]
    return RowSample(loaded, instances, len(instances), log)


def as_sentence(clause: str) -> str:
    """Return a clause with a capital letter and one full stop."""
    return f"{clause[0].upper()}{clause[1:].rstrip('.')}."
