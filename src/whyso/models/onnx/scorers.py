"""Scoring with each kind of ONNX graph: one that gives logits or embeddings, or takes strings."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.core.document import Document, values_of
from whyso.core.errors import Error, InputError, ModelError, cause, quote, quote_all
from whyso.core.model import Coverage, ModelInfo
from whyso.core.types import Floats, Input, Scores
from whyso.models.fields import single_text, texts_of
from whyso.models.labels import as_labels
from whyso.models.onnx.graph import EMBEDDINGS, Graph
from whyso.models.onnx.loading import Export
from whyso.models.options import ModelOptions
from whyso.models.tokens.arguments import Arguments
from whyso.models.tokens.batches import Batcher, stack
from whyso.models.tokens.encoders import TRIAL_TEXTS, Arrays, Encoder
from whyso.models.tokens.logits import activate, as_rows, sum_to_one, with_config


class GraphScorer(ABC):
    """The base of the scorers. It reads the rows of one output, which may be labelled maps."""

    info: ModelInfo

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        numbers = (name for name in graph.outputs if "label" not in name.lower())
        first = next(numbers, next(iter(graph.outputs)))
        self._output = graph.find_output("logit", "prob") or first

    @abstractmethod
    def score(self, inputs: Sequence[Input], batcher: Batcher) -> Scores:
        """Return a row of scores for each input."""

    def coverage(self, document: Document) -> Coverage:
        """Return which parts of an input the graph reads."""
        return Coverage({})

    def _forward(self, batch: Arrays) -> Floats:
        found = self._graph.run(self._output, batch)
        if isinstance(found, list):  # A map from label to score for each input.
            found = [[row[label] for label in sorted(row)] for row in found]
        return as_rows(np.asarray(found, dtype=float), len(next(iter(batch.values()))))

    def _try(self, rows: Sequence[Arrays]) -> Floats:
        try:
            return np.concatenate([self._forward(stack([row])) for row in rows])
        except Error:
            raise
        except Exception as error:
            raise ModelError(
                f"The ONNX model fails on a short text ({cause(error)}). Check that its tokenizer "
                "is its own, or pass a function that runs the session."
            ) from error

    def _with_own_labels(self, info: ModelInfo, row: Arrays) -> ModelInfo:
        """Add the labels that a graph from scikit-learn holds."""
        batch = stack([row])
        if self._graph.outputs[self._output].type.startswith("seq(map"):
            labels = sorted(self._graph.run(self._output, batch)[0])
        elif "class_labels" in self._graph.outputs:
            labels = self._graph.run("class_labels", batch)
        else:
            return info
        return replace(info, labels=as_labels(labels), label_ids=None)


class LogitScorer(GraphScorer):
    """A graph from token ids to logits. Its scores are those of a transformers pipeline."""

    def __init__(
        self,
        graph: Graph,
        encoder: Encoder,
        export: Export | None,
        info: ModelInfo,
        options: ModelOptions,
    ) -> None:
        super().__init__(graph)
        if graph.gives_embeddings:
            raise ModelError('This ONNX model gives embeddings, so its task is "similarity".')
        if self._output == "start_logits":
            raise ModelError("This ONNX model answers questions. Give its transformers model.")
        self._encoder = encoder
        self._arguments = Arguments(encoder, dict.fromkeys(graph.inputs, True))
        rows = [self._arguments(encoder.trial_input(text)) for text in TRIAL_TEXTS]
        trial, config = self._try(rows), export.settings("config.json") if export else {}
        info = self._with_own_labels(with_config(info, config, trial.shape[1]), rows[0])
        if sum_to_one(trial):
            self._gives_logits, info = False, replace(info, output="probability")
        elif "logit" in self._output.lower() or not 0 <= trial.min() <= trial.max() <= 1:
            self._gives_logits = options.task is not None or not _names_identity(config)
            is_one_score = not self._gives_logits and trial.shape[1] == 1
            info = replace(
                info,
                task="regression" if is_one_score else info.task,
                output="probability" if self._gives_logits else "score",
            )
        elif "prob" in self._output.lower():
            self._gives_logits = False
            info = replace(info, task="multi-label", output="probability")
        else:  # They may have been through a sigmoid, so they count as a function's would.
            self._gives_logits, info = False, replace(info, task=None)
        self.info = options.apply_to(info)
        if self.info.task == "regression":
            self._gives_logits, self.info = False, replace(self.info, output="score")

    def score(self, inputs: Sequence[Input], batcher: Batcher) -> Scores:
        outputs = batcher.run([self._arguments(texts_of(item)) for item in inputs], self._forward)
        return activate(outputs, self.info.task) if self._gives_logits else outputs

    def coverage(self, document: Document) -> Coverage:
        return self._encoder.coverage(document)


class SimilarityScorer(GraphScorer):
    """A graph from token ids to embeddings. Its score is the cosine of those of two texts."""

    def __init__(
        self,
        graph: Graph,
        encoder: Encoder,
        export: Export | None,
        info: ModelInfo,
        options: ModelOptions,
    ) -> None:
        super().__init__(graph)
        self._output = graph.find_output(*EMBEDDINGS) or self._output
        if "logit" in self._output.lower():
            raise ModelError("This ONNX model gives logits, and no embeddings. Leave `task` out.")
        is_pooled = len(graph.outputs[self._output].shape) == 2
        self._pooling = _pooling_of(export, is_pooled) if export else "mean"
        self._encoder = encoder
        self._arguments = Arguments(encoder, dict.fromkeys(graph.inputs, True))
        self._try([self._arguments((TRIAL_TEXTS[0],))])
        info = replace(info, labels=("the similarity",))
        self.info = replace(options.apply_to(info), task="regression", output="score")

    def score(self, inputs: Sequence[Input], batcher: Batcher) -> Scores:
        texts: dict[str, int] = {}
        pairs = [[texts.setdefault(str(x), len(texts)) for x in values_of(item)] for item in inputs]
        vectors = batcher.run([self._arguments((text,)) for text in texts], self._forward)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.array([[vectors[first] @ vectors[second]] for first, second in pairs])

    def coverage(self, document: Document) -> Coverage:
        if len(document.texts) != 2 or len(document.names) != 2:
            raise InputError("A similarity is between two texts. Give a pair.")
        return self._encoder.coverage(document, apart=True)

    def _forward(self, batch: Arrays) -> Floats:
        states = np.asarray(self._graph.run(self._output, batch), dtype=float)
        if states.ndim == 2:
            return states
        if self._pooling == "cls":
            return states[:, 0]
        mask = batch.get("attention_mask", np.ones(states.shape[:2]))[..., None]
        return np.asarray((states * mask).sum(axis=1) / mask.sum(axis=1))


class StringScorer(GraphScorer):
    """A graph that takes a text, or a row's fields by name, as skl2onnx makes of a pipeline."""

    def __init__(self, graph: Graph, info: ModelInfo, options: ModelOptions) -> None:
        super().__init__(graph)
        is_text = {name: each.type == "tensor(string)" for name, each in graph.inputs.items()}
        row = self._arrays({name: TRIAL_TEXTS[0] if x else 0 for name, x in is_text.items()})
        with suppress(Exception):  # It may refuse a category that it has not seen.
            info = self._with_own_labels(info, row)
        self.info = options.apply_to(info)
        if options.task == "regression":
            self.info = replace(self.info, output="score")

    def score(self, inputs: Sequence[Input], batcher: Batcher) -> Scores:
        return batcher.run([self._arrays(self._fields(item)) for item in inputs], self._forward)

    def _fields(self, item: Input) -> Mapping[str, Any]:
        names = [*self._graph.inputs]
        if isinstance(item, Mapping) and {*names} <= {*item}:
            return item
        if len(names) == 1:
            return {names[0]: single_text(item)}
        if isinstance(item, tuple) and len(item) == len(names):
            return dict(zip(names, item, strict=True))
        raise InputError(
            f"This ONNX model takes the fields {quote_all(names)}, not {quote(item)}. Give a "
            "mapping with those names."
        )

    def _arrays(self, fields: Mapping[str, Any]) -> Arrays:
        arrays = {}
        for name, each in self._graph.inputs.items():
            value = fields[name]
            if each.type == "tensor(string)":
                value = "" if value is None else str(value)
            shape = [1] * (len(each.shape) - 1)
            arrays[name] = np.full(shape, np.nan if value is None else value, dtype=object)
        return arrays


def _names_identity(config: Mapping[str, Any]) -> bool:
    """Tell whether a cross-encoder's configuration says that its scores are its logits."""
    named = config.get("sentence_transformers", {}).get("activation_fn")
    return str(named or config.get("sbert_ce_default_activation_function")).endswith("Identity")


def _pooling_of(export: Export, is_pooled: bool) -> str:
    """Return an embedder's pooling, and refuse one with steps that are not in its graph."""
    settings = export.settings("config_sentence_transformers.json")
    modules = {each["type"].rpartition(".")[2]: each for each in export.settings("modules.json")}
    pooling = export.settings(f"{modules.get('Pooling', {}).get('path', '1_Pooling')}/config.json")
    modes = [key for key, value in pooling.items() if key.startswith("pooling_mode_") and value]
    mode = str(pooling.get("pooling_mode") or "+".join(modes) or "mean")
    mode = {"pooling_mode_cls_token": "cls", "pooling_mode_mean_tokens": "mean"}.get(mode, mode)
    steps = [] if is_pooled else [*({*modules} - {"Transformer", "Pooling", "Normalize"})]
    steps += [] if is_pooled or mode in ("cls", "mean") else [mode]
    similarity = settings.get("similarity_fn_name") or "cosine"
    steps += [] if similarity == "cosine" else [similarity]
    prompt = (settings.get("prompts") or {}).get(settings.get("default_prompt_name"))
    if steps := steps + ([prompt] if prompt else []):
        raise ModelError(
            f"This embedder's scores need {quote_all(steps)}, which its ONNX file lacks. Load it "
            'with SentenceTransformer(name, backend="onnx"), and pass a function that scores pairs.'
        )
    return mode
