"""Choosing the model class that gives a checkpoint's scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from transformers.image_processing_base import ImageProcessingMixin

from whyso.core.errors import ModelError, quote, require
from whyso.core.locks import lock_for
from whyso.core.model import Model
from whyso.core.types import Input, Task
from whyso.models.hf.checkpoint import Checkpoint, find_head
from whyso.models.hf.choices import MultipleChoice, UnlabelledChoices
from whyso.models.hf.classifier import SequenceClassifier, ZeroShotClassifier
from whyso.models.hf.forward import tolerance_for
from whyso.models.hf.info import named_activation
from whyso.models.hf.language import make_generator
from whyso.models.hf.library import seeded
from whyso.models.hf.masked_word import MaskedWordModel
from whyso.models.hf.spans import QuestionAnswerer, Tagger
from whyso.models.options import ModelOptions

TRIAL_TEXTS = ("Not bad at all.", "COLD  soup")


def from_checkpoint(checkpoint: Checkpoint, options: ModelOptions) -> Model:
    """Return the kind of model that a network's head makes it."""
    checkpoint.refuse_missing()
    head = find_head(checkpoint.network)
    if head == "tagger":
        return Tagger(checkpoint, options)
    if head == "question-answering":
        return QuestionAnswerer(checkpoint, options)
    if head == "multiple-choice":
        return (MultipleChoice if options.labels else UnlabelledChoices)(checkpoint, options)
    if head == "masked-word":
        return MaskedWordModel(checkpoint, options)
    if head == "language-model":
        return make_generator(checkpoint, options)
    activation = named_activation(checkpoint.network.config)
    if not activation or options.task or options.hypothesis_template:
        return make_classifier(checkpoint, options)
    if (name := activation.rpartition(".")[2]) not in ("Identity", "Sigmoid"):
        raise ModelError(
            f"This cross-encoder's configuration names the activation {quote(activation)}. Pass "
            'its name or its CrossEncoder, or explain its logit with task="regression".'
        )
    return make_cross_encoder(checkpoint, options, raw_logits=name == "Identity")


def make_classifier(
    checkpoint: Checkpoint,
    options: ModelOptions,
    tokenizer_arguments: Mapping[str, Any] | None = None,
) -> Model:
    """Return a classifier of images or of texts, which may be zero-shot."""
    if isinstance(checkpoint.preprocessor, ImageProcessingMixin):
        require("image", "An image classifier", "PIL", "skimage")
        from whyso.models.hf.image import ImageClassifier

        return ImageClassifier(checkpoint, options)
    if options.hypothesis_template is None:
        return SequenceClassifier(checkpoint, options, tokenizer_arguments)
    return ZeroShotClassifier(checkpoint, options, tokenizer_arguments)


def make_cross_encoder(
    checkpoint: Checkpoint, options: ModelOptions, *, raw_logits: bool
) -> SequenceClassifier:
    """Return a classifier that scores as a cross-encoder: its logits, or else their sigmoids."""
    task: Task = "multi-label"
    if raw_logits:
        task = "single-label" if checkpoint.network.config.num_labels > 1 else "regression"
    options = replace(options, task=task)
    return SequenceClassifier(checkpoint, options, raw_logits=raw_logits, keeps_empty=True)


def scores_agree(fast: Model, reference: Model, inputs: Sequence[Input]) -> bool:
    """Tell whether the fast model gives the reference's scores on each of these inputs."""
    network: Any = fast.source
    tolerance = tolerance_for(network.dtype, 1e-5)
    try:
        with lock_for(fast), seeded():  # A pipeline draws from torch's generator.
            pairs = [(fast.score([x]).scores, reference.score([x]).scores) for x in inputs]
    except Exception:  # The user's own object reports its failure when it is asked in earnest.
        return False
    return all(
        found.shape == expected.shape and np.allclose(found, expected, tolerance, tolerance)
        for found, expected in pairs
    )
