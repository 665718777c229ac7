"""A sentence-transformers CrossEncoder as a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from whyso.core.document import Document
from whyso.core.errors import InputError
from whyso.core.model import Coverage, Model, ModelOutput
from whyso.core.types import Input, Span
from whyso.models.hf import health
from whyso.models.hf.agreement import TEXTS, agrees
from whyso.models.hf.classifier import field_order, texts_of
from whyso.models.hf.head import labels_of
from whyso.models.hf.heads import activated, classifier
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.sentences import SentenceModel
from whyso.models.hf.unknown import unknown_in
from whyso.models.hf.wrappers import has_head
from whyso.models.options import ModelOptions
from whyso.models.torch.running import as_floats


class CrossEncoderModel:
    """Its scores are those of `predict`, which is called for every input."""

    def __init__(self, library: SentenceModel, options: ModelOptions, name: str | None) -> None:
        options.refuse(
            "only sentence-transformers can run",
            "task hypothesis_template template max_tokens windows",
        )
        self._library, model = library, library.model
        self.source = model if library.network is None else library.network
        labels = labels_of(model.config)
        labels = labels if len(labels) == model.num_labels else (*range(model.num_labels),)
        info = library.info(name, labels=labels, task="regression", output="score")
        if type(model.activation_fn) is torch.nn.Sigmoid:
            info = replace(info, task="multi-label", output="probability")
        if len(labels) > 1:
            # Any other activation may or may not give probabilities, so its answers decide.
            info = info if info.task == "multi-label" else replace(info, task=None, output=None)
            info = replace(info, label_ids=(*range(len(labels)),))
        self.info = options.over(info)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        pairs = [[*map(str, texts_of(item))] for item in inputs]
        with self._library.running():
            scores = self._library.model.predict(
                pairs, convert_to_tensor=True, show_progress_bar=False
            )
        return ModelOutput(as_floats(scores).reshape(len(pairs), -1))

    def token_spans(self, text: str) -> list[Span] | None:
        return self._library.encoder.spans(text) if self._library.encoder else None

    def read(self, document: Document) -> Coverage:
        library, names = self._library, field_order(document)
        if len(names) != 2 or document.form == "chat":
            raise InputError("A cross-encoder scores two texts. Give a pair.")
        cut = library.windows(texts_of(document.input))
        windows = {names[which]: span for which, span in cut.items()}
        unknown = unknown_in(library.encoder, document, windows) if library.encoder else {}
        warnings = (*health.rounding(library.model),)
        return Coverage(windows, library.model.max_seq_length, warnings, unknown)


def cross_encoder(model: Any, options: ModelOptions, name: str | None = None) -> Model:
    """A plain classifier where that gives the same scores: it is faster, and can be looked into."""
    library = SentenceModel(model)
    if _is_plain(library):
        checkpoint = Checkpoint(library.network, library.tokenizer)
        fast = activated(
            checkpoint, ModelOptions(), raw=type(model.activation_fn) is torch.nn.Identity
        )
        own = CrossEncoderModel(library, ModelOptions(), name)
        if agrees(fast, own, [TEXTS, (TEXTS[1], "")]):
            if options.task or options.hypothesis_template:
                return classifier(checkpoint, options, {})
            return activated(checkpoint, options, raw=fast.info.output == "score")
    return CrossEncoderModel(library, options, name)


def _is_plain(library: SentenceModel) -> bool:
    """Whether it is the library's own class around a classifier, with no setting of note."""
    model = library.model
    return (
        type(model).__module__.startswith("sentence_transformers.")
        and len(model) == 1
        and library.encoder is not None
        and has_head(library.network, "ForSequenceClassification")
        and type(model.activation_fn) in (torch.nn.Identity, torch.nn.Sigmoid)
        and not model[0].processing_kwargs
    )
