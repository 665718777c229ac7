"""Drawing rows from the data, and scoring them in turn. Every evaluation starts here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from whyso.api import sources
from whyso.core.errors import InputError
from whyso.core.model import Model
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.runner import Runner
from whyso.core.settings import check_count
from whyso.data.examples import Example
from whyso.evaluation.instance import Instance
from whyso.evaluation.row_log import EVERYTHING, RowLog
from whyso.units.choices import Unit

T = TypeVar("T")


@dataclass
class RowSample:
    """The rows that were drawn for one run.

    Attributes:
        size: How many rows were drawn, including those that are dropped later.
    """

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
        """Apply a function to each row, and skip the rows on which it fails.

        Returns:
            Its results, and the runner of the last of them, which knows the model's labels.

        Raises:
            Error: If it fails on every row.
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
