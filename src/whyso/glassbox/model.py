"""A glass box as a model that whyso can explain."""

from collections.abc import Sequence

from whyso.core.document import Document
from whyso.core.errors import InputError, SettingError
from whyso.core.model import Coverage, Decomposition, Head, ModelInfo, ModelOutput, Runtime
from whyso.core.types import Input, Span
from whyso.glassbox.inference import fold_word, inference_for, word_positions
from whyso.glassbox.result import GlassBox
from whyso.models.options import ModelOptions
from whyso.units import breaks


class GlassBoxModel:
    """The `Model` for a `GlassBox`. It can list the exact steps of each prediction."""

    def __init__(self, box: GlassBox, options: ModelOptions) -> None:
        options.refuse_transformer_options("a glass box")
        if options.task not in (None, "single-label"):
            raise SettingError("A glass box chooses one label. Leave the task out.")
        self.source, self._inference = box, inference_for(box.body)
        self.info = options.apply_to(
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
        """Return each label's probability for each text."""
        texts = [item for item in inputs if isinstance(item, str)]
        if len(texts) < len(inputs):
            raise _not_one_text()
        return ModelOutput(self._inference.probabilities(texts))

    def coverage(self, document: Document) -> Coverage:
        """Refuse any input but one text, which is read in full."""
        if document.form != "text":
            raise _not_one_text()
        return Coverage({})

    def decompose(self, text: str) -> Decomposition:
        """Return the starting scores, and each step that rests on a word or changes a score."""
        spans = breaks.words(text)
        positions = word_positions([fold_word(text[start:end]) for start, end in spans])
        steps = [
            (description, [spans[at] for at in places], amounts)
            for description, places, amounts in self._inference.merged_steps(positions)
            if places or amounts.any()
        ]
        return Decomposition(self._inference.start, steps)

    def head(self) -> Head:
        """Return a linear box's regression on its chosen words, or a classifier of its kind."""
        from whyso.glassbox.classifiers import head_of

        return head_of(self.source)

    def used(self, text: str) -> list[Span]:
        """Return the spans of the words that the prediction rests on."""
        return sorted({span for _, spans, _ in self.decompose(text).steps for span in spans})


def _not_one_text() -> InputError:
    return InputError("A glass box reads one text. Pass it alone, not in several fields.")
