"""A sentence-transformers CrossEncoder as a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from whyso.core.document import Document
from whyso.core.errors import InputError
from whyso.core.model import Coverage, Model, ModelOutput
from whyso.core.types import Input
from whyso.models.hf.agreement import TRIAL_TEXTS, scores_agree
from whyso.models.hf.checkpoint import Checkpoint, find_head
from whyso.models.hf.classifier import field_order, texts_of
from whyso.models.hf.coverage import build_coverage
from whyso.models.hf.factory import make_classifier, make_cross_encoder
from whyso.models.hf.info import label_names
from whyso.models.hf.sentences import SentenceModel
from whyso.models.options import ModelOptions
from whyso.models.torch.running import as_floats


class CrossEncoderModel(SentenceModel):
    """A cross-encoder whose own `predict` is called for every input."""

    def __init__(
        self, model: Any, options: ModelOptions, name: str | None, revision: str | None
    ) -> None:
        options.refuse(
            "only sentence-transformers can run",
            "task hypothesis_template template max_tokens windows",
        )
        super().__init__(model, name, revision)
        indices, names = tuple(range(model.num_labels)), label_names(model.config)
        info = replace(
            self.info,
            labels=names if len(names) == len(indices) else indices,
            label_ids=indices if len(indices) > 1 else None,
        )
        if type(model.activation_fn) is torch.nn.Sigmoid:
            info = replace(info, task="multi-label", output="probability")
        elif len(indices) == 1:
            info = replace(info, task="regression", output="score")
        # Any other activation may or may not give probabilities, so its answers decide.
        self.info = options.apply_to(info)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score a batch of pairs."""
        pairs = [[*map(str, texts_of(item))] for item in inputs]
        with self._running():
            scores = self._model.predict(pairs, convert_to_tensor=True, show_progress_bar=False)
        return ModelOutput(as_floats(scores).reshape(len(pairs), -1))

    def coverage(self, document: Document) -> Coverage:
        """Return which parts of a pair the model reads."""
        names = field_order(document)
        if len(names) != 2 or document.form == "chat":
            raise InputError("A cross-encoder scores two texts. Give a pair.")
        read_spans = self._read_spans(texts_of(document.input), names)
        coverage = build_coverage(self._model, self._encoder, document, read_spans)
        return replace(coverage, token_limit=self._model.max_seq_length)


def from_cross_encoder(
    model: Any, options: ModelOptions, name: str | None = None, revision: str | None = None
) -> Model:
    """Return a plain classifier where that gives the same scores, and else a `CrossEncoderModel`.

    A plain classifier is faster, and its attention and gradients can be read.
    """
    tokenizer = getattr(model, "tokenizer", None)
    checkpoint = Checkpoint(model.transformers_model, tokenizer, revision=revision)
    if _is_plain(model, checkpoint):
        raw_logits = type(model.activation_fn) is torch.nn.Identity
        fast = make_cross_encoder(checkpoint, ModelOptions(), raw_logits=raw_logits)
        reference = CrossEncoderModel(model, ModelOptions(), name, revision)
        if scores_agree(fast, reference, [TRIAL_TEXTS, (TRIAL_TEXTS[1], "")]):
            if options.task or options.hypothesis_template:
                return make_classifier(checkpoint, options)
            return make_cross_encoder(checkpoint, options, raw_logits=raw_logits)
    return CrossEncoderModel(model, options, name, revision)


def _is_plain(model: Any, checkpoint: Checkpoint) -> bool:
    """Tell whether it is the library's own class around a classifier, with no setting of note."""
    return (
        type(model).__module__.startswith("sentence_transformers.")
        and len(model) == 1
        and checkpoint.reads_text
        and find_head(checkpoint.network) == "classifier"
        and type(model.activation_fn) in (torch.nn.Identity, torch.nn.Sigmoid)
        and not model[0].processing_kwargs
    )
