"""A glass box as a model that whyso can explain."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError
from whyso.core.model import Contribution, Coverage, Decomposition, ModelInfo, ModelOutput, Runtime
from whyso.core.types import Input, Span
from whyso.glassbox.inference import Machine
from whyso.glassbox.result import GlassBox
from whyso.glassbox.structures import WordRules
from whyso.models.options import ModelOptions
from whyso.units import breaks
from whyso.units.folding import folded


class GlassBoxModel:
    """It can give its own working."""

    def __init__(self, box: GlassBox, options: ModelOptions) -> None:
        options.refuse_neural("a glass box")
        if options.task not in (None, "single-label"):
            raise SettingError("A glass box chooses one label. Leave the task out.")
        self.source, self._machine = box, Machine(box.body)
        self.info = options.over(
            ModelInfo(
                name=f"glass box ({box.kind}, size {box.size:,})",
                labels=box.labels,
                task="single-label",
                output="probability",
                batch_size=512,
                takes="text",
                runtime=Runtime(determinism="certain"),
            )
        )

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        texts = [item for item in inputs if isinstance(item, str)]
        if len(texts) < len(inputs):
            raise _not_one_text()
        return ModelOutput(self._machine.probabilities(texts))

    def read(self, document: Document) -> Coverage:
        if document.form != "text":
            raise _not_one_text()
        return Coverage({})

    def decompose(self, text: str) -> Decomposition:
        spans = breaks.words(text)
        steps = self._machine.steps([folded(text[start:end]) for start, end in spans])
        made = [(found, [spans[at] for at in places], adds) for found, places, adds in steps]
        if isinstance(self.source.body, WordRules):
            made = [*_gathered(made)]
        return Decomposition(
            self._machine.start, [step for step in made if step[1] or step[2].any()]
        )

    def used(self, text: str) -> list[Span]:
        return sorted({span for _, spans, _ in self.decompose(text).steps for span in spans})


def _gathered(steps: list[Contribution]) -> Iterator[Contribution]:
    """Rules in a row that fail for want of words make one step."""
    numbered = enumerate(steps, 1)
    for idle, run in groupby(numbered, lambda x: x[1][0].startswith("fails") and not x[1][1]):
        numbers, own = zip(*run, strict=True)
        if idle and len(own) > 1:
            total = np.sum([adds for _, _, adds in own], axis=0)
            yield f"fails rules {numbers[0]} to {numbers[-1]}", [], total
        else:
            yield from own


def _not_one_text() -> InputError:
    return InputError("A glass box reads one text. Pass it alone, not in several fields.")
