"""From whatever the user has to a transformer whose attention can be read, with a head or none."""

from dataclasses import dataclass
from typing import Any

from transformers import PreTrainedTokenizerBase, TextClassificationPipeline

from whyso.core.errors import ModelError, SettingError, quote
from whyso.core.model import ModelInfo
from whyso.models.hf import health
from whyso.models.hf.classifier import Classifier
from whyso.models.hf.loading import checkpoint_of, refuse_foreign_code
from whyso.models.hf.pipelines import from_pipeline
from whyso.models.hf.wrappers import has_head
from whyso.models.hf.zero_shot import ZeroShot
from whyso.models.options import ModelOptions


@dataclass(frozen=True)
class AttentionReader:
    """A classifier's own encoding serves any transformer. Only a classifier has `info`."""

    model: Classifier
    info: ModelInfo | None

    @classmethod
    def of(cls, source: Any, device: str | None, *, predicts: bool) -> "AttentionReader":
        """With `predicts`, the head is needed too."""
        model = source if isinstance(source, Classifier) else _wrapped(source, device, predicts)
        if isinstance(model, ZeroShot):
            raise SettingError(
                "A zero-shot model reads one pair per label. Pass the model without a template, "
                "and (text, hypothesis) as the input."
            )
        return cls(model, model.info if has_head(model.source, "ForSequenceClassif") else None)


def _wrapped(source: Any, device: str | None, predicts: bool) -> Classifier:
    if predicts and isinstance(source, str):
        refuse_foreign_code(source)
    checkpoint = checkpoint_of(source, device)
    has_config = hasattr(checkpoint.network, "config")
    if not (has_config and isinstance(checkpoint.preprocessor, PreTrainedTokenizerBase)):
        raise ModelError(
            f"Attention is read from a transformers model of text, not {quote(source)}. Give a hub "
            "name, a folder, (model, tokenizer) or a pipeline."
        )
    health.refuse_missing(checkpoint, None if predicts else checkpoint.network.base_model)
    if not isinstance(source, TextClassificationPipeline):
        return Classifier(checkpoint, ModelOptions(), {})
    if isinstance(model := from_pipeline(source, ModelOptions()), Classifier):
        return model
    raise ModelError(
        "This pipeline has steps of its own, so whyso cannot tell which tokens its model reads. "
        "Give (pipeline.model, pipeline.tokenizer), and the text as the model gets it."
    )
