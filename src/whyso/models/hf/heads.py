"""From a network's head to the kind of model that gives its scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from transformers.image_processing_base import ImageProcessingMixin

from whyso.core.errors import ModelError, quote, require
from whyso.core.model import Model
from whyso.core.types import Task
from whyso.models.hf import health
from whyso.models.hf.classifier import Classifier
from whyso.models.hf.language import generator
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.sentences import named_activation
from whyso.models.hf.spans import Answerer, Tagger
from whyso.models.hf.wrappers import has_head
from whyso.models.hf.zero_shot import ZeroShot
from whyso.models.options import ModelOptions


def by_head(checkpoint: Checkpoint, options: ModelOptions) -> Model:
    """A tagger, a question answerer, a classifier or a language model."""
    health.refuse_missing(checkpoint)
    network = checkpoint.network
    if has_head(network, "ForTokenClassification"):
        return Tagger(checkpoint, options)
    if has_head(network, "ForQuestionAnswering"):
        return Answerer(checkpoint, options)
    if not has_head(network, "Classification") and getattr(network, "can_generate", bool)():
        return generator(checkpoint, options)
    activation = named_activation(network.config)
    if not activation or options.task or options.hypothesis_template:
        return classifier(checkpoint, options, {})
    if (name := activation.rpartition(".")[2]) not in ("Identity", "Sigmoid"):
        raise ModelError(
            f"This cross-encoder's configuration names the activation {quote(activation)}. Pass "
            'its name or its CrossEncoder, or explain its logit with task="regression".'
        )
    return activated(checkpoint, options, raw=name == "Identity")


def classifier(
    checkpoint: Checkpoint, options: ModelOptions, arguments: Mapping[str, Any]
) -> Model:
    """Of images, of texts, or zero-shot. `arguments` are for the tokenizer."""
    if isinstance(checkpoint.preprocessor, ImageProcessingMixin):
        require("image", "An image classifier", "PIL", "skimage")
        from whyso.models.hf.image import ImageClassifier

        return ImageClassifier(checkpoint, options)
    kind = Classifier if options.hypothesis_template is None else ZeroShot
    return kind(checkpoint, options, arguments)


def activated(checkpoint: Checkpoint, options: ModelOptions, *, raw: bool) -> Classifier:
    """A cross-encoder whose scores are its logits, or else their sigmoids."""
    several = checkpoint.network.config.num_labels > 1
    task: Task = "multi-label" if not raw else "single-label" if several else "regression"
    return Classifier(checkpoint, replace(options, task=task), {}, raw=raw, keeps_empty=True)
