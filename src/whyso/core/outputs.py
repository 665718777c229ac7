"""Validating a model's scores, and inferring from them what kind of scores they are."""

from collections.abc import Callable

import numpy as np
from msgspec import UNSET

from whyso.core.errors import ModelError, quote, quote_all
from whyso.core.model import ModelInfo, ModelOutput
from whyso.core.records import ModelRecord
from whyso.core.types import Input, Label, OutputKind, Scores, Task

_ROUNDING = 1e-3  # Some libraries smooth their probabilities to just past 0 and 1.
_LARGEST = 1e100  # Beyond this, squares overflow.
_SUM_TOLERANCE = 1e-2  # Probabilities may have been rounded, or computed in half precision.


class OutputValidator:
    """Validates the outputs of one run, and infers what the model did not declare."""

    def __init__(self, info: ModelInfo) -> None:
        self._info = info
        self._columns: tuple[Label, ...] | None = None
        self._in_range = True
        self._sum_to_one = True

    @property
    def labels(self) -> tuple[Label, ...]:
        """The model's labels. Undeclared ones are known after its first output."""
        return self._info.labels or self._columns or ()

    @property
    def task(self) -> Task:
        """The declared task, or the one that the scores so far point to."""
        if self._info.task:
            return self._info.task
        if len(self.labels) == 1:
            return "multi-label" if self._info.output == "probability" else "regression"
        return "multi-label" if self._in_range and not self._sum_to_one else "single-label"

    @property
    def output(self) -> OutputKind:
        """The declared kind of score, or the one that the scores so far point to."""
        if self._info.output:
            return self._info.output
        if self.task == "regression" or not self._in_range:
            return "score"
        return "probability" if self.task == "multi-label" or self._sum_to_one else "score"

    @property
    def record(self) -> ModelRecord:
        """The stored description of the model, with its task as the scores so far show it."""
        info = self._info
        return ModelRecord(
            name=info.name,
            task=self.task,
            output=self.output,
            revision=info.provenance.revision,
            precision=info.runtime.precision,
            device=info.runtime.device,
            hypothesis_template=info.provenance.hypothesis_template,
            threshold=info.threshold,
            windows=info.provenance.windows,
            template=info.provenance.template,
            has_remainder=info.has_remainder or UNSET,
            verdict=info.provenance.verdict or UNSET,
        )

    def accept(self, output: ModelOutput, count: int, input_at: Callable[[int], Input]) -> Scores:
        """Return the scores of `count` inputs, with their columns in the order of `labels`.

        Raises:
            ModelError: If they have the wrong shape or labels, or are out of range. `input_at`
                gives the input to quote.
        """
        if not (isinstance(output, ModelOutput) and isinstance(output.scores, np.ndarray)):
            raise ModelError(
                "A model's `score` must return a whyso.plugins.ModelOutput with a NumPy array in "
                f"it, not {quote(output)}."
            )
        scores = output.scores
        if scores.ndim != 2 or len(scores) != count or not scores.shape[1]:
            raise ModelError(
                f"The model was given {count} input(s) and returned scores of shape "
                f"{scores.shape}. It must return one row per input, and one column per label."
            )
        scores = self._aligned(scores, output.labels)
        low, high = float(scores.min()), float(scores.max())
        if not -_LARGEST < low <= high < _LARGEST:
            row = int((np.abs(scores) < _LARGEST).all(axis=1).argmin())
            raise ModelError(
                f"The model returned NaN, infinity or a vast number ({quote(scores[row].tolist())})"
                f" for the input {quote(input_at(row))}. Make it return finite scores, also with "
                "words missing."
            )
        in_range = -_ROUNDING <= low <= high <= 1 + _ROUNDING
        if not in_range and self._info.output == "probability":
            row = int(((scores < -_ROUNDING) | (scores > 1 + _ROUNDING)).any(axis=1).argmax())
            raise ModelError(
                f"The model should give probabilities, but returned {quote(scores[row].tolist())} "
                f"for the input {quote(input_at(row))}. Make it return values from 0 to 1."
            )
        self._in_range &= in_range
        if not (self._info.task and self._info.output):
            self._sum_to_one &= bool(np.abs(scores.sum(axis=1) - 1).max() <= _SUM_TOLERANCE)
        return scores

    def _aligned(self, scores: Scores, names: tuple[Label, ...] | None) -> Scores:
        """Check the number and names of the columns, and put them in the order of `labels`."""
        width, declared = scores.shape[1], self._info.labels
        if declared and len(declared) != width:
            hint = ' For the probability of one label, name it alone, with task="multi-label".'
            raise ModelError(
                f"The model returns {width} score(s) per input, but has {len(declared)} label(s): "
                f"{quote_all(declared)}. Give one label per score.{hint if width == 1 else ''}"
            )
        if self._columns is None:
            self._columns = names or tuple(range(width))
            if declared and names:
                if set(declared) != set(names):
                    raise ModelError(
                        f"The model names its scores {quote_all(names)}, not "
                        f"{quote_all(declared)}. Leave out `labels` to use its own names."
                    )
                self._columns = declared
        if width != len(self._columns) or (names and set(names) != set(self._columns)):
            raise ModelError(
                f"The model's labels changed between calls, from {quote_all(self._columns)} to "
                f"{quote_all(names or range(width))}. It must score every label every time "
                "(for a transformers pipeline, pass top_k=None)."
            )
        return scores[:, [names.index(name) for name in self._columns]] if names else scores
