"""Routes that give a pair of texts one score: /score, /rerank and /similarity.

The score is taken as the server gives it, which may be a probability, a logit or a cosine.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from msgspec import Struct

from whyso.core.errors import SettingError
from whyso.core.model import ModelOutput
from whyso.core.types import Input
from whyso.models.hosted.client import RequestBody
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.scoring import Row, ScoringModel, in_order, table_of, texts_of
from whyso.models.hosted.transport import ServerError
from whyso.models.options import ModelOptions

_LACKS_TEXTS = re.compile(r"missing field\W+texts")


class _PairModel(ScoringModel):
    """A model with one score for a pair. With `task="multi-label"`, that is a probability."""

    declared: ClassVar[dict[str, Any]] = {"labels": ("the relevance",), "task": "regression"}

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        if options.task == "single-label":
            raise SettingError('A model with one output is "multi-label" or "regression".')
        is_similarity = options.task == "similarity"
        super().__init__(endpoint, replace(options, task=None) if is_similarity else options)
        is_probability = options.task == "multi-label"
        self.info = replace(self.info, output="probability" if is_probability else "score")

    def _output(self, rows: list[Row], inputs: Sequence[Input]) -> ModelOutput:
        return ModelOutput(table_of(rows, [0]))


class _PairScore(Struct):
    index: int
    score: float


class _ScoreReply(Struct):
    data: list[_PairScore]


class ScoreModel(_PairModel):
    """A cross-encoder or an embedding model on vLLM's /score route."""

    schema = _ScoreReply
    declared: ClassVar[dict[str, Any]] = {"labels": ("the score",), "task": "regression"}

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        firsts, seconds = zip(*map(_pair, inputs), strict=True)
        return {"text_1": firsts, "text_2": seconds}

    def rows(self, reply: _ScoreReply) -> list[Row]:
        return _rows(each.score for each in in_order(reply.data))


class _Relevance(Struct):
    index: int
    relevance_score: float


class _RerankReply(Struct):
    results: list[_Relevance]


class RerankModel(_PairModel):
    """A reranker, in the form of vLLM, llama.cpp and Cohere, or of Text Embeddings Inference.

    The address does not tell which. The second is used once the server has asked for its `texts`.
    """

    schema = _RerankReply | list[_PairScore]
    _takes_texts = False

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        query, documents = _pair(inputs[0])[0], [_pair(item)[1] for item in inputs]
        if self._takes_texts:
            return {"query": query, "texts": documents, "truncate": False}
        return {"query": query, "documents": documents}

    def rows(self, reply: _RerankReply | list[_PairScore]) -> list[Row]:
        if isinstance(reply, list):
            return _rows(each.score for each in in_order(reply))
        return _rows(each.relevance_score for each in in_order(reply.results))

    def _shared_part(self, item: Input) -> str:
        return _pair(item)[0]

    def _adjust(self, error: ServerError) -> bool:
        wants_texts = not self._takes_texts and bool(_LACKS_TEXTS.search(error.reply))
        self._takes_texts |= wants_texts
        return wants_texts


class SimilarityModel(_PairModel):
    """An embedding model on Text Embeddings Inference or Hugging Face Inference."""

    schema = list[float]
    inputs_per_request = ScoringModel.inputs_per_request - 1  # The first text counts too.
    declared: ClassVar[dict[str, Any]] = {"labels": ("the similarity",), "task": "regression"}

    def body(self, inputs: Sequence[Input]) -> RequestBody:
        source, others = _pair(inputs[0])[0], [_pair(item)[1] for item in inputs]
        texts = {"source_sentence": source, "sentences": others}
        return {"inputs": texts, "parameters": {"truncate": False}}

    def rows(self, reply: list[float]) -> list[Row]:
        return _rows(reply)

    def _shared_part(self, item: Input) -> str:
        return _pair(item)[0]


def _pair(item: Input) -> list[str]:
    return texts_of(item, (2,), "a pair of texts, such as (query, document)")


def _rows(scores: Iterable[float]) -> list[Row]:
    return [{0: score} for score in scores]
