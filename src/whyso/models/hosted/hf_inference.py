"""Classifiers on Hugging Face Inference, which runs a transformers pipeline for each request."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeAlias

from msgspec import Struct

from whyso.core.errors import SettingError, quote
from whyso.core.model import ModelOutput
from whyso.core.types import Input
from whyso.models.hosted.client import RequestBody
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.scoring import LabelScore, Row, ScoringModel, row_of, table_of, texts_of
from whyso.models.language.replies import UnusableReply
from whyso.models.options import ModelOptions

_ALL_LABELS = 100_000  # As `top_k`. By default the service lists five.
_FUNCTION_OF_TASK = {"single-label": "softmax", "multi-label": "sigmoid", "regression": "none"}


class _Ranking(Struct):
    """A zero-shot pipeline's own result, which a dedicated endpoint passes on."""

    labels: list[str]
    scores: list[float]


_Reply: TypeAlias = list[list[LabelScore] | LabelScore] | _Ranking


class _InferenceModel(ScoringModel):
    """A request holds one input: the service documents no batch, and may take two as a pair."""

    schema = _Reply
    inputs_per_request = 1

    def rows(self, reply: _Reply) -> list[Row]:
        if isinstance(reply, _Ranking):
            if len(reply.labels) != len(reply.scores):
                raise UnusableReply("The server did not score every label. Check its version.")
            return [row_of([*map(LabelScore, reply.labels, reply.scores)])]
        nested = [row_of(each) for each in reply if isinstance(each, list)]
        return nested or [row_of([each for each in reply if isinstance(each, LabelScore)])]


class InferenceClassifier(_InferenceModel):
    """A classifier of texts or of pairs."""

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        text, *second = texts_of(inputs[0], (1, 2), "one text or a pair")
        parameters: RequestBody = {"top_k": _ALL_LABELS}
        if self.info.task:
            parameters["function_to_apply"] = _FUNCTION_OF_TASK[self.info.task]
        given = [{"text": text, "text_pair": second[0]}] if second else text
        return {"inputs": given, "parameters": parameters}

    def _output(self, rows: list[Row], inputs: Sequence[Input]) -> ModelOutput:
        numbered = tuple(f"LABEL_{at}" for at in range(len(rows[0])))
        if rows[0].keys() != {*numbered}:
            return super()._output(rows, inputs)
        # These are transformers' names for classes that have none, so the user's go by position.
        is_named = self.info.labels and {*self.info.labels} != {*numbered}
        return ModelOutput(table_of(rows, numbered), None if is_named else numbered)


class InferenceZeroShot(_InferenceModel):
    """An entailment model that chooses among the user's labels."""

    declared: ClassVar[dict[str, Any]] = {"task": "single-label", "output": "probability"}

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        super().__init__(endpoint, options)
        provenance = replace(self.info.provenance, hypothesis_template=options.hypothesis_template)
        self._candidates = [*map(str, options.labels or ())]
        task = "multi-label" if len(self._candidates) == 1 else self.info.task
        self.info = replace(self.info, task=task, provenance=provenance)

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        parameters = {
            "candidate_labels": self._candidates,
            "hypothesis_template": self._options.hypothesis_template,
            "multi_label": self.info.task == "multi-label",
        }
        return {"inputs": texts_of(inputs[0], (1,), "one text")[0], "parameters": parameters}

    def _check_options(self, options: ModelOptions) -> None:
        super()._check_options(replace(options, hypothesis_template=None))
        template = options.hypothesis_template
        if not (options.labels and "{}" in str(template)) or options.task == "regression":
            raise SettingError(
                "Zero-shot takes a list of labels to choose from, and a hypothesis with {} in the "
                f'place of each, as in "It is about {{}}.". It was given {quote(template)}.'
            )

    def _output(self, rows: list[Row], inputs: Sequence[Input]) -> ModelOutput:
        if rows[0].keys() != {*self._candidates}:
            raise UnusableReply(
                "The server scored other labels than those given. Use a model that the service "
                "lists for zero-shot classification."
            )
        return ModelOutput(table_of(rows, self._candidates))
