"""An ONNX model: a file, a folder or a hub name; (session, tokenizer); or a session of strings."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from whyso.core.document import Document
from whyso.core.errors import ModelError, SettingError, quote
from whyso.core.model import Coverage, ModelInfo, ModelOutput, Provenance, Runtime
from whyso.core.types import Input, Span
from whyso.models.objects import made_by, ordered_pair
from whyso.models.onnx.graph import Graph
from whyso.models.onnx.loading import Export
from whyso.models.onnx.scorers import GraphScorer, LogitScorer, SimilarityScorer, StringScorer
from whyso.models.options import ModelOptions
from whyso.models.saved import SavedModel
from whyso.models.tokens.batches import Batcher
from whyso.models.tokens.encoders import Encoder, encoder_for, is_tokenizer

_TORCH_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin", "adapter_model.*")


class OnnxModel:
    """Gives the scores that onnxruntime gives for one input at a time."""

    loading_options = ("revision",)

    @staticmethod
    def accepts(source: Any) -> bool:
        if not isinstance(source, SavedModel):
            return _is_session(source) or ordered_pair(source, _is_session) is not None
        if source.file:
            return source.file.suffix.lower() in (".onnx", ".ort")
        return bool(source.matching("*.onnx")) and not source.matching(*_TORCH_WEIGHTS)

    @staticmethod
    def files(saved: SavedModel) -> list[Path]:
        """Return the local files that it is loaded from."""
        return Export.of(saved).files

    def __init__(self, source: Any, options: ModelOptions) -> None:
        compares = options.task == "similarity"
        usual = replace(options, device=None, task=None if compares else options.task)
        usual.refuse_transformer_options("an ONNX model")
        saved = source if isinstance(source, SavedModel) else None
        if options.device and not saved:
            raise SettingError("device is for a model given by name. A session has its providers.")
        export = Export.of(saved) if saved else None
        if export:
            source = export.open_session(options.device)
        self.source, tokenizer = ordered_pair(source, _is_session) or (source, None)
        graph = Graph(self.source)
        compares = compares or (graph.gives_embeddings and options.task is None)
        encoder = None if graph.takes_strings else _encoder(graph, tokenizer, export, compares)
        on_gpu = self.source.get_providers()[0].startswith(("CUDA", "Tensorrt"))
        size = sum(file.stat().st_size for file in export.files) if export else 0
        libraries = ("onnxruntime", *(encoder.libraries if encoder else ()))
        info = ModelInfo(
            saved.name if saved else "an ONNX model",
            takes="text",
            batch_size=1_024,
            runtime=Runtime(
                determinism="likely", device="cuda" if on_gpu else "cpu", weight_bytes=size
            ),
            provenance=Provenance(saved.commit if saved else None, libraries),
        )
        self._scorer: GraphScorer
        if encoder is None:
            if tokenizer is not None or compares:
                raise ModelError("This ONNX model takes strings. Pass it alone, with no `task`.")
            self._scorer = StringScorer(graph, info, options)
        else:
            scorer = SimilarityScorer if compares else LogitScorer
            info = replace(info, mask_token=encoder.mask_token)
            self._scorer = scorer(graph, encoder, export, info, options)
        self.info, self._encoder = self._scorer.info, encoder
        self._batcher: Batcher | None = None

    def new_session(self) -> "OnnxModel":
        """Return a copy for one run, which learns once whether the graph can take batches."""
        model = copy.copy(self)
        model._batcher = Batcher()
        return model

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        return ModelOutput(self._scorer.score(inputs, self._batcher or Batcher()))

    def coverage(self, document: Document) -> Coverage:
        return self._scorer.coverage(document)

    def token_spans(self, text: str) -> list[Span] | None:
        return self._encoder.token_spans(text) if self._encoder else None


def _is_session(value: object) -> bool:
    return made_by("onnxruntime", value) and hasattr(value, "get_inputs")


def _encoder(graph: Graph, tokenizer: Any, export: Export | None, compares: bool) -> Encoder:
    limit = None
    if export:
        tokenizer, limit = export.load_tokenizer(), export.token_limit
        if compares:
            limit = export.settings("sentence_bert_config.json").get("max_seq_length") or limit
    if not is_tokenizer(tokenizer):
        beside = "" if tokenizer is None else f", not {quote(tokenizer)}"
        raise ModelError(
            f"This ONNX model takes numbers, so it needs its tokenizer{beside}. Pass (session, "
            "tokenizer), or the path of its file."
        )
    return encoder_for(tokenizer, graph.fixed_length or limit, pad=bool(graph.fixed_length))
