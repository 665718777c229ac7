"""An embedding model as a judge of how alike two texts are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.core.document import Document, values_of
from whyso.core.errors import InputError, ModelError
from whyso.core.model import Coverage, ModelInfo, ModelOutput
from whyso.core.types import Floats, Input, Span
from whyso.models.hf import health
from whyso.models.hf.encoding import Encoder, Texts
from whyso.models.hf.forward import at_rest, forward, logits_of
from whyso.models.hf.head import identified
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.sentences import SentenceModel
from whyso.models.hf.unknown import unknown_in
from whyso.models.hf.wrappers import has_own_forward, innermost, refuse_virtual_tokens
from whyso.models.options import ModelOptions
from whyso.models.torch.running import as_floats


class _Similarity(ABC):
    """Scores a pair of texts, each of which is embedded on its own."""

    def __init__(
        self, source: Any, encoder: Encoder | None, own: ModelInfo, options: ModelOptions
    ) -> None:
        options.refuse("compares texts", "hypothesis_template template max_tokens windows")
        self.source, self._encoder = source, encoder
        own = replace(own, labels=("the similarity",), batch_size=1_024)
        self.info = replace(
            replace(options, task=None).over(own), task="regression", output="score"
        )

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        texts: dict[str, int] = {}
        rows = [[texts.setdefault(str(x), len(texts)) for x in values_of(item)] for item in inputs]
        firsts, seconds = zip(*rows, strict=True)
        return ModelOutput(self._compare([*texts], [*firsts], [*seconds])[:, None])

    def token_spans(self, text: str) -> list[Span] | None:
        return self._encoder.spans(text) if self._encoder else None

    def read(self, document: Document) -> Coverage:
        if len(document.texts) != 2 or len(document.names) != 2:
            raise InputError("A similarity is between two texts. Give a pair.")
        cuts = {name: self._windows((text,)) for name, text in document.texts.items()}
        windows = {name: cut[0] for name, cut in cuts.items() if cut}
        warnings = (*health.rounding(self.source),)
        if self._encoder is None:
            return Coverage(windows, None, warnings)
        unknown = unknown_in(self._encoder, document, windows)
        return Coverage(windows, self._encoder.limit, warnings, unknown)

    @abstractmethod
    def _compare(self, texts: list[str], firsts: list[int], seconds: list[int]) -> Floats:
        """The similarity of each pair of texts at these positions."""

    @abstractmethod
    def _windows(self, texts: Texts) -> dict[int, Span]:
        """The span that is read, of a text that is cut short."""


class LibrarySimilarity(_Similarity):
    """What a sentence-transformers model's own `encode` and `similarity` give."""

    def __init__(self, model: Any, options: ModelOptions, name: str | None = None) -> None:
        library = self._library = SentenceModel(model)
        source = model if library.network is None else library.network
        super().__init__(source, library.encoder, library.info(name), options)

    def _compare(self, texts: list[str], firsts: list[int], seconds: list[int]) -> Floats:
        model = self._library.model
        with self._library.running():
            vectors = model.encode(texts, convert_to_tensor=True, show_progress_bar=False)
            vectors = vectors.to_dense()
            return as_floats(model.similarity_pairwise(vectors[firsts], vectors[seconds]))

    def _windows(self, texts: Texts) -> dict[int, Span]:
        return self._library.windows(texts)


class MeanSimilarity(_Similarity):
    """For a network that names no pooling: the cosine of the means of the texts' last states."""

    _encoder: Encoder

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        network, tokenizer = checkpoint.network, checkpoint.preprocessor
        inner = innermost(network)
        health.refuse_missing(checkpoint, inner.base_model)
        if inner.base_model is not inner:
            refuse_virtual_tokens(network, "its states cannot be had without its head")
        self._body = network if inner.base_model is inner else inner.base_model
        own = identified(checkpoint, takes="text", mask_token=tokenizer.mask_token or "_")
        super().__init__(network, Encoder(tokenizer, network, {}), own, options)

    def _compare(self, texts: list[str], firsts: list[int], seconds: list[int]) -> Floats:
        encoded = self._encoder.encode([(text,) for text in texts])
        found: dict[int, Floats] = {}
        size = 1 if has_own_forward(self.source) else 256
        for rows, some in logits_of(self.source, encoded, size, run=self._pooled):
            found |= dict(zip(rows, some, strict=True))
        return np.array([found[a] @ found[b] for a, b in zip(firsts, seconds, strict=True)])

    def _windows(self, texts: Texts) -> dict[int, Span]:
        return self._encoder.windows(texts)

    def _pooled(self, network: Any, arguments: dict[str, Any]) -> Floats:
        with at_rest(network):
            states = getattr(forward(self._body, arguments), "last_hidden_state", None)
        if states is None:
            raise ModelError(
                f"{type(network).__name__} gives no last_hidden_state to pool. Pass a function "
                "that scores pairs of texts."
            )
        vectors = as_floats(states).mean(axis=1)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
