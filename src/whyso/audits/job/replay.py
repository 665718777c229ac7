"""Learning what a model's numbers are from answers that it gave in another process."""

from collections.abc import Mapping, Sequence

import numpy as np

from whyso.audits.job.tasks import Prediction
from whyso.core.model import ModelInfo, ModelOutput
from whyso.core.runner import Runner
from whyso.core.types import Input, Label


class _RecordedModel:
    def __init__(
        self, info: ModelInfo, labels: tuple[Label, ...], answers: Mapping[Input, list[float]]
    ) -> None:
        self.info, self.source = info, self
        self._names = None if labels in (info.labels, (*range(len(labels)),)) else labels
        self._answers = answers

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        return ModelOutput(np.array([self._answers[item] for item in inputs]), self._names)


def replayed(
    info: ModelInfo,
    labels: tuple[Label, ...],
    inputs: Sequence[Input],
    predictions: Sequence[Prediction],
) -> Runner:
    """A runner that has seen these predictions, of which at least one has scores."""
    pairs = zip(inputs, predictions, strict=True)
    answers = {item: own for item, own in pairs if not isinstance(own, str)}
    runner = Runner(_RecordedModel(info, labels, answers))
    runner.score([*answers])
    return runner
