"""A transformers pipeline as a model, with the parameters that it was built with."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from transformers import (
    FillMaskPipeline,
    ImageClassificationPipeline,
    Pipeline,
    TextClassificationPipeline,
    TextGenerationPipeline,
    TokenClassificationPipeline,
    ZeroShotClassificationPipeline,
)

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.model import Coverage, Model, ModelInfo, ModelOutput
from whyso.core.types import Input, Task
from whyso.models.fields import field_order, texts_of
from whyso.models.function import to_model_output
from whyso.models.hf.checkpoint import Checkpoint
from whyso.models.hf.classifier import SequenceClassifier, ZeroShotClassifier
from whyso.models.hf.encoding import preserving_settings
from whyso.models.hf.factory import TRIAL_TEXTS, make_classifier, scores_agree
from whyso.models.hf.info import DEFAULT_HYPOTHESIS, network_info
from whyso.models.hf.language import make_generator
from whyso.models.hf.library import quiet
from whyso.models.hf.masked_word import MaskedWordModel
from whyso.models.hf.spans import Tagger
from whyso.models.labels import as_labels
from whyso.models.options import ModelOptions
from whyso.models.torch.running import Snapshot, eval_mode

_TASK_OF_ACTIVATION: dict[str, Task] = {
    "softmax": "single-label",
    "sigmoid": "multi-label",
    "none": "regression",
}
_ACTIVATION_OF_TASK = {task: name for name, task in _TASK_OF_ACTIVATION.items()}
# Of the methods that the library's guide has a subclass override, those that follow tokenizing.
_AFTER_TOKENIZING = {"forward", "_forward", "postprocess"}


class PipelineModel:
    """A text or zero-shot classification pipeline that is itself called, with `arguments`.

    `reader` is a classifier that tokenizes as the pipeline does, to tell what is read; or None.
    """

    def __init__(
        self, pipeline: Any, info: ModelInfo, reader: SequenceClassifier | None, **arguments: Any
    ) -> None:
        self.source, self.info = pipeline.model, replace(info, batch_size=min(info.batch_size, 64))
        self._pipeline, self._reader, self._arguments = pipeline, reader, arguments

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        pipeline, texts = self._pipeline, map(texts_of, inputs)
        items = [{"text": x[0], "text_pair": x[1]} if x[1:] else str(x[0]) for x in texts]
        tokenizer = pipeline.tokenizer
        with eval_mode(self.source), preserving_settings(tokenizer), Snapshot([pipeline]), quiet():
            pad_token = tokenizer.pad_token
            try:
                results = pipeline(items, **self._arguments)
            finally:
                if pad_token is None:  # A zero-shot pipeline gives its tokenizer one.
                    tokenizer.pad_token = None
        if candidates := self._arguments.get("candidate_labels"):
            rows = [dict(zip(each["labels"], each["scores"], strict=True)) for each in results]
            return ModelOutput(np.array([[row[label] for label in candidates] for row in rows]))
        output, labels = to_model_output(results, None), _network_labels(self.source)
        if output.labels is None or {*output.labels} != {*labels}:
            return output
        # In the order of the network's outputs, where the pipeline sorts them by score.
        scores = output.scores[:, [*map(output.labels.index, labels)]]
        return ModelOutput(scores, None if self.info.labels else labels)

    def coverage(self, document: Document) -> Coverage:
        """Return which parts of a document the pipeline reads, as far as that is known."""
        if document.form == "chat":
            raise InputError("This pipeline is given a text or a pair, not a chat. Pass that.")
        field_order(document)
        return self._reader.coverage(document) if self._reader else Coverage({})


def from_pipeline(pipeline: Any, options: ModelOptions) -> Model:
    """Return the model that gives this pipeline's scores."""
    checkpoint = Checkpoint(pipeline.model, pipeline.tokenizer)
    if isinstance(pipeline, ZeroShotClassificationPipeline):
        return _from_zero_shot(pipeline, checkpoint, options)
    if isinstance(pipeline, TextClassificationPipeline):
        return _from_text_classification(pipeline, checkpoint, options)
    if _is_stock(pipeline, ImageClassificationPipeline):
        checkpoint = Checkpoint(pipeline.model, pipeline.image_processor)
        return make_classifier(checkpoint, _with_activation(options, pipeline))
    if _is_stock(pipeline, TextGenerationPipeline):
        return make_generator(checkpoint, options, pipeline, _parameters(pipeline)[0])
    if _is_stock(pipeline, TokenClassificationPipeline):
        preprocess, postprocess = _parameters(pipeline)
        aggregation = getattr(postprocess.get("aggregation_strategy"), "value", "first")
        return Tagger(checkpoint, options, aggregation, strides="tokenizer_params" in preprocess)
    if _is_stock(pipeline, FillMaskPipeline):
        preprocess, postprocess = _parameters(pipeline)
        candidates = [*map(int, postprocess.get("target_ids", ()))]
        return MaskedWordModel(checkpoint, options, candidates, preprocess.get("tokenizer_kwargs"))
    raise ModelError(
        f"whyso cannot give the scores of this {quote(type(pipeline).__name__)}. Use "
        "a pipeline for text or zero-shot classification; one for images, tokens, masks or text "
        "generation with the library's own steps; (model, tokenizer); or a function that calls it."
    )


def _from_text_classification(
    pipeline: Any, checkpoint: Checkpoint, options: ModelOptions
) -> Model:
    stock_class = TextClassificationPipeline
    preprocess, _ = _parameters(pipeline)
    arguments = {**preprocess, "truncation": _truncation(preprocess)}
    if options.hypothesis_template and _is_stock(pipeline, stock_class):
        return make_classifier(checkpoint, options, arguments)
    options.refuse("is a pipeline with steps of its own", "hypothesis_template")
    overridden, reader = _overridden(pipeline, stock_class), None
    if overridden <= _AFTER_TOKENIZING:
        reader = SequenceClassifier(checkpoint, ModelOptions(), arguments)
    if overridden & {"__call__", "postprocess"}:
        # It may give any labels and any kind of number, so its answers decide both.
        options.refuse_transformer_options("a pipeline with steps of its own")
        output = "score" if options.task == "regression" else None
        info = options.apply_to(network_info(checkpoint, takes="text", output=output))
        info = replace(info, runtime=replace(info.runtime, determinism="unknown"))
        return PipelineModel(pipeline, info, reader, top_k=None)
    fast = make_classifier(checkpoint, _with_activation(options, pipeline), arguments)
    call: dict[str, Any] = {"top_k": None}
    if options.task in _ACTIVATION_OF_TASK:
        call["function_to_apply"] = _ACTIVATION_OF_TASK[options.task]
    direct = PipelineModel(pipeline, fast.info, reader, **call)
    # Its answers name their labels, so they cannot be compared where a name is repeated.
    labels = _network_labels(pipeline.model)
    trials = TRIAL_TEXTS if len({*labels}) == len(labels) else ()
    return _choose(fast, direct, trials, is_stock=_is_stock(pipeline, stock_class))


def _from_zero_shot(pipeline: Any, checkpoint: Checkpoint, options: ModelOptions) -> Model:
    stock_class, (preprocess, postprocess) = ZeroShotClassificationPipeline, _parameters(pipeline)
    candidates = preprocess.get("candidate_labels")
    built_with = preprocess.get("hypothesis_template", DEFAULT_HYPOTHESIS)
    options = replace(
        options,
        labels=options.labels or (as_labels(candidates) if candidates else None),
        hypothesis_template=options.hypothesis_template or built_with,
        task=options.task or ("multi-label" if postprocess.get("multi_label") else None),
    )
    fast = ZeroShotClassifier(checkpoint, options)
    direct = PipelineModel(
        pipeline,
        fast.info,
        fast if _overridden(pipeline, stock_class) <= _AFTER_TOKENIZING else None,
        candidate_labels=[*(fast.info.labels or ())],
        hypothesis_template=options.hypothesis_template,
        multi_label=fast.info.task == "multi-label",
    )
    return _choose(fast, direct, TRIAL_TEXTS[:1], is_stock=_is_stock(pipeline, stock_class))


def _choose(fast: Model, direct: PipelineModel, trials: Sequence[Input], is_stock: bool) -> Model:
    """Return the fast model if it agrees on `trials`. No trial could clear the user's own code."""
    if is_stock and scores_agree(fast, direct, trials):
        return fast
    if fast.info.provenance.windows:
        raise SettingError(
            "Only this pipeline itself gives its scores, and it reads no windows. Leave `windows` "
            "out, or pass (model, tokenizer)."
        )
    return direct


def _parameters(pipeline: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arguments of the first step and the last. Only a call shows them."""

    def report(inputs: Any, workers: int, size: int, first: Any, middle: Any, last: Any) -> Any:
        return first, last

    stub = copy.copy(pipeline)
    stub.get_iterator = report
    with quiet():
        preprocess, postprocess = Pipeline.__call__(stub, [""])
    return preprocess, postprocess


def _truncation(arguments: Mapping[str, Any]) -> Any:
    """Return how a pipeline truncates: only if asked to, or given `max_length` and no padding."""
    if (given := arguments.get("truncation")) is None:
        return bool(arguments.get("max_length")) and not arguments.get("padding")
    return False if given == "do_not_truncate" else given


def _with_activation(options: ModelOptions, pipeline: Any) -> ModelOptions:
    """Declare the task that the pipeline's `function_to_apply` implies, unless the user did."""
    _, postprocess = _parameters(pipeline)
    if not options.task and (activation := postprocess.get("function_to_apply")):
        return replace(options, task=_TASK_OF_ACTIVATION[activation.value])
    return options


def _is_stock(pipeline: Any, stock_class: type) -> bool:
    return type(pipeline) is stock_class and not _overridden(pipeline, stock_class)


def _overridden(pipeline: Any, stock_class: type) -> set[str]:
    """Return the methods of the library's class that a subclass or the object itself replaces."""
    lookup = inspect.getattr_static
    methods = {name for name, _ in inspect.getmembers(stock_class, inspect.isfunction)}
    return {x for x in methods - {"__init__"} if lookup(pipeline, x) is not lookup(stock_class, x)}


def _network_labels(network: Any) -> tuple[str, ...]:
    return tuple(name for _, name in sorted(network.config.id2label.items()))
