"""Preparing any transformer, with a head or without, to have its attention read."""

from dataclasses import dataclass
from typing import Any

from transformers import TextClassificationPipeline

from whyso.core.errors import ModelError, SettingError
from whyso.core.model import ModelInfo
from whyso.models.hf.checkpoint import find_head
from whyso.models.hf.classifier import SequenceClassifier, ZeroShotClassifier
from whyso.models.hf.loading import refuse_foreign_code, text_checkpoint
from whyso.models.hf.pipelines import from_pipeline
from whyso.models.options import ModelOptions


@dataclass(frozen=True)
class AttentionReader:
    """A transformer whose attention can be read."""

    model: SequenceClassifier  # Its encoding of texts serves any head.
    info: ModelInfo | None  # None unless it really is a classifier.

    @classmethod
    def of(cls, source: Any, device: str | None, *, predicts: bool) -> "AttentionReader":
        """Read a name, a pair, a pipeline or a classifier. With `predicts`, the head is needed."""
        is_loaded = isinstance(source, SequenceClassifier)
        model = source if is_loaded else _as_classifier(source, device, predicts)
        if isinstance(model, ZeroShotClassifier):
            raise SettingError(
                "A zero-shot model reads one pair per label. Pass the model without a template, "
                "and (text, hypothesis) as the input."
            )
        return cls(model, model.info if find_head(model.source) == "classifier" else None)


def _as_classifier(source: Any, device: str | None, predicts: bool) -> SequenceClassifier:
    if predicts and isinstance(source, str):
        refuse_foreign_code(source)
    checkpoint = text_checkpoint(source, device, "Attention is read from")
    checkpoint.refuse_missing(None if predicts else checkpoint.network.base_model)
    if not isinstance(source, TextClassificationPipeline):
        return SequenceClassifier(checkpoint, ModelOptions())
    if isinstance(model := from_pipeline(source, ModelOptions()), SequenceClassifier):
        return model
    raise ModelError(
        "This pipeline has steps of its own, so whyso cannot tell which tokens its model reads. "
        "Give (pipeline.model, pipeline.tokenizer), and the text as the model gets it."
    )
