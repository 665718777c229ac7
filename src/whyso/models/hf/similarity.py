"""Embedding models, which score how alike two texts are."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, ModelError
from whyso.core.memory import KeepsBatchLimit
from whyso.core.model import Coverage, ModelInfo, ModelOutput
from whyso.core.types import FieldName, Floats, Input, Span
from whyso.models.hf.checkpoint import (
    Checkpoint,
    has_custom_forward,
    innermost,
    refuse_virtual_tokens,
)
from whyso.models.hf.encoding import InputEncoder, Texts, build_coverage
from whyso.models.hf.forward import forward, frozen, in_order, run_in_batches
from whyso.models.hf.info import network_info
from whyso.models.hf.sentences import SentenceModel
from whyso.models.options import ModelOptions
from whyso.models.torch.running import as_floats


class _Similarity(KeepsBatchLimit, ABC):
    """Scores a pair of texts, each of which is embedded on its own."""

    source: Any
    _encoder: InputEncoder | None

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score a batch of pairs. Each distinct text is embedded once."""
        texts: dict[str, int] = {}
        rows = [[texts.setdefault(str(x), len(texts)) for x in values_of(item)] for item in inputs]
        firsts, seconds = zip(*rows, strict=True)
        return ModelOutput(self._compare([*texts], [*firsts], [*seconds])[:, None])

    def coverage(self, document: Document) -> Coverage:
        if len(document.texts) != 2 or len(document.names) != 2:
            raise InputError("A similarity is between two texts. Give a pair.")
        read_spans: dict[FieldName, Span] = {}
        for name, text in document.texts.items():
            read_spans |= self._read_spans((text,), [name])
        return build_coverage(self.source, self._encoder, document, read_spans)

    @abstractmethod
    def _compare(self, texts: list[str], firsts: list[int], seconds: list[int]) -> Floats:
        """Return the similarity of each pair of texts at these positions."""

    @abstractmethod
    def _read_spans(self, texts: Texts, names: Sequence[FieldName]) -> dict[FieldName, Span]:
        """Return the span that is read of each text that is truncated."""


class SentenceSimilarity(SentenceModel, _Similarity):
    """The scores of a sentence-transformers model's own `encode` and `similarity`."""

    def __init__(self, whole: Checkpoint, options: ModelOptions, name: str | None = None) -> None:
        super().__init__(whole, name)
        self.info = _similarity_info(self.info, options)
        self._is_retrieval = False

    def for_retrieval(self) -> "SentenceSimilarity":
        """Return a copy that embeds a pair by `encode_query` and `encode_document`."""
        model = copy.copy(self)
        model._is_retrieval = True
        return model

    def _prompt_name(self, field: FieldName) -> str | None:
        if not self._is_retrieval:
            return super()._prompt_name(field)
        names = ("query",) if field == 0 else ("document", "passage", "corpus")
        known = (name for name in names if name in self._model.prompts)
        return next(known, super()._prompt_name(field))

    def _compare(self, texts: list[str], firsts: list[int], seconds: list[int]) -> Floats:
        model = self._model

        def embed(encode: Any, positions: list[int]) -> Any:
            distinct, rows = np.unique(positions, return_inverse=True)
            run = partial(encode, convert_to_tensor=True, show_progress_bar=False)
            parts = self._batch_limit.run([texts[at] for at in distinct], run)
            return torch.cat([vectors.to_dense() for _, vectors in parts])[rows.tolist()]

        with self._running():
            if self._is_retrieval:
                sides = embed(model.encode_query, firsts), embed(model.encode_document, seconds)
            else:
                sides = embed(model.encode, firsts + seconds).chunk(2)
            return as_floats(model.similarity_pairwise(*sides))


class MeanPooledSimilarity(_Similarity):
    """The cosine of the means of two texts' last states, for a network that names no pooling."""

    _encoder: InputEncoder

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        network, tokenizer = checkpoint.network, checkpoint.preprocessor
        self.source = self._body = network
        inner = innermost(network)
        checkpoint.refuse_missing(inner.base_model)
        if inner.base_model is not inner:
            refuse_virtual_tokens(network, "its states cannot be had without its head")
            self._body = inner.base_model
        self._encoder = InputEncoder(tokenizer, network)
        self.token_spans = self._encoder.token_spans
        info = network_info(checkpoint, takes="text", mask_token=tokenizer.mask_token or "_")
        self.info = _similarity_info(info, options)

    def _compare(self, texts: list[str], firsts: list[int], seconds: list[int]) -> Floats:
        encoded = self._encoder.encode([(text,) for text in texts])
        max_rows = 1 if has_custom_forward(self.source) else 256
        batches = run_in_batches(
            self.source, encoded, self._embed, max_rows=max_rows, limit=self._batch_limit
        )
        vectors = in_order(batches)
        return np.array([vectors[a] @ vectors[b] for a, b in zip(firsts, seconds, strict=True)])

    def _read_spans(self, texts: Texts, names: Sequence[FieldName]) -> dict[FieldName, Span]:
        return self._encoder.read_spans(texts, names)

    def _embed(self, arguments: dict[str, Any]) -> Floats:
        with frozen(self.source):
            states = getattr(forward(self._body, arguments), "last_hidden_state", None)
        if states is None:
            raise ModelError(
                f"{type(self.source).__name__} gives no last_hidden_state to pool. Pass a function "
                "that scores pairs of texts."
            )
        vectors = as_floats(states).mean(axis=1)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _similarity_info(info: ModelInfo, options: ModelOptions) -> ModelInfo:
    options.refuse("compares texts", "hypothesis_template template max_tokens windows")
    info = replace(info, labels=("the similarity",), batch_size=1_024)
    return replace(options.apply_to(info), task="regression", output="score")
