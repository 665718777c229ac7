"""From whatever the user has to a transformer whose attention can be read, with a head or none."""

from dataclasses import dataclass
from typing import Any

from transformers import PreTrainedTokenizerBase

from whyso.core.errors import ModelError, SettingError, brief
from whyso.core.model import ModelInfo
from whyso.models.hf.classifier import Classifier
from whyso.models.hf.loading import checkpoint_of
from whyso.models.hf.zero_shot import ZeroShot
from whyso.models.options import Options


@dataclass(frozen=True)
class Reader:
    """A classifier's own encoding serves any transformer. Only a classifier has `info`."""

    model: Classifier
    info: ModelInfo | None

    @classmethod
    def of(cls, source: Any, device: str | None = None) -> "Reader":
        model = source if isinstance(source, Classifier) else _wrapped(source, device)
        if isinstance(model, ZeroShot):
            raise SettingError(
                "A zero-shot model reads one pair per label. Pass the model without a template, "
                "and (text, hypothesis) as the input."
            )
        kinds = (type(each).__name__ for each in model.source.modules())
        return cls(model, model.info if any("ForSequenceClassif" in k for k in kinds) else None)


def _wrapped(source: Any, device: str | None) -> Classifier:
    checkpoint = checkpoint_of(source, device)
    has_config = hasattr(checkpoint.network, "config")
    if not (has_config and isinstance(checkpoint.preprocessor, PreTrainedTokenizerBase)):
        raise ModelError(
            f"Attention is read from a transformers model of text, not {brief(source)}. Give a hub "
            "name, a folder, (model, tokenizer) or a pipeline."
        )
    classifies = type(source).__name__ == "TextClassificationPipeline"
    return Classifier(checkpoint, Options(), source._preprocess_params if classifies else {})
