"""A transformers pipeline as a model, with the parameters that it was built with."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from transformers import (
    ImageClassificationPipeline,
    TextClassificationPipeline,
    TextGenerationPipeline,
    TokenClassificationPipeline,
    ZeroShotClassificationPipeline,
)

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.model import Coverage, Model, ModelInfo, ModelOutput
from whyso.core.types import Input, Task
from whyso.models.function import read_answer
from whyso.models.hf.agreement import TEXTS, agrees
from whyso.models.hf.classifier import Classifier, field_order, texts_of
from whyso.models.hf.encoding import settings_kept
from whyso.models.hf.head import DEFAULT_TEMPLATE, identified
from whyso.models.hf.heads import classifier
from whyso.models.hf.language import generator
from whyso.models.hf.library import quiet
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.spans import Tagger
from whyso.models.hf.zero_shot import ZeroShot
from whyso.models.labels import as_labels
from whyso.models.options import ModelOptions
from whyso.models.torch.running import Snapshot, resting

_TASKS: dict[str, Task] = {
    "softmax": "single-label",
    "sigmoid": "multi-label",
    "none": "regression",
}
_FUNCTIONS = {task: name for name, task in _TASKS.items()}
_READING = ("__call__", "_sanitize_parameters", "run_single", "preprocess", "_parse_and_tokenize")
_SCORING = ("forward", "_forward", "postprocess")


class PipelineModel:
    """A text or zero-shot classification pipeline, which is called itself for every input.

    `stock` is the same network behind the library's own steps. It tells what is read, where the
    pipeline makes its tokens in the same way.
    """

    def __init__(
        self, pipeline: Any, info: ModelInfo, stock: Classifier | None, **arguments: Any
    ) -> None:
        self.source, self.info = pipeline.model, replace(info, batch_size=min(info.batch_size, 64))
        self._pipeline, self._stock, self._arguments = pipeline, stock, arguments

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        pipeline, given = self._pipeline, [*map(texts_of, inputs)]
        items = [{"text": x[0], "text_pair": x[1]} if x[1:] else str(x[0]) for x in given]
        with (
            resting(self.source, gradients=False),
            settings_kept(pipeline.tokenizer),
            Snapshot([pipeline]),
            quiet(),
        ):
            padding = pipeline.tokenizer.pad_token
            try:
                results = pipeline(items, **self._arguments)
            finally:
                if padding is None:  # A zero-shot pipeline gives its tokenizer one.
                    pipeline.tokenizer.pad_token = None
        if "candidate_labels" in self._arguments:
            rows = [dict(zip(each["labels"], each["scores"], strict=True)) for each in results]
            candidates = self._arguments["candidate_labels"]
            return ModelOutput(np.array([[row[label] for label in candidates] for row in rows]))
        answer, own = read_answer(results, None), _own_labels(self.source)
        if answer.labels is None or {*answer.labels} != {*own}:
            return answer
        # In the order of the network's outputs, where the pipeline sorts them by score.
        scores = answer.scores[:, [*map(answer.labels.index, own)]]
        return ModelOutput(scores, None if self.info.labels else own)

    def read(self, document: Document) -> Coverage:
        if document.form == "chat":
            raise InputError("This pipeline is given a text or a pair, not a chat. Pass that.")
        field_order(document)
        return self._stock.read(document) if self._stock else Coverage({})


def from_pipeline(pipeline: Any, options: ModelOptions) -> Model:
    """The model that gives this pipeline's scores."""
    # A pipeline keeps the arguments that it was built with nowhere else.
    before, after = pipeline._preprocess_params, pipeline._postprocess_params
    checkpoint = Checkpoint(pipeline.model, pipeline.tokenizer)
    if isinstance(pipeline, ZeroShotClassificationPipeline):
        return _zero_shot(pipeline, options, before, after)
    if isinstance(pipeline, TextClassificationPipeline):
        return _text_classifier(pipeline, options, before, after)
    if _is_stock(pipeline, ImageClassificationPipeline):
        checkpoint = Checkpoint(pipeline.model, pipeline.image_processor)
        return classifier(checkpoint, _with_function(options, after), {})
    if _is_stock(pipeline, TextGenerationPipeline):
        return generator(checkpoint, options, pipeline)
    if _is_stock(pipeline, TokenClassificationPipeline) and not before.get("is_split_into_words"):
        aggregation = getattr(after.get("aggregation_strategy"), "value", "first")
        return Tagger(checkpoint, options, aggregation, strides="tokenizer_params" in before)
    raise ModelError(
        f"whyso cannot give the scores of this {quote(type(pipeline).__name__)}. Use "
        "a pipeline for text or zero-shot classification; one for images, tokens or text "
        "generation with the library's own steps; (model, tokenizer); or a function that calls it."
    )


def _text_classifier(
    pipeline: Any, options: ModelOptions, before: Mapping[str, Any], after: Mapping[str, Any]
) -> Model:
    kind, checkpoint = TextClassificationPipeline, Checkpoint(pipeline.model, pipeline.tokenizer)
    before = {**before, "truncation": _truncation(before)}
    if options.hypothesis_template and _is_stock(pipeline, kind):
        return classifier(checkpoint, options, before)
    options.refuse("is a pipeline with steps of its own", "hypothesis_template")
    reader = (
        None
        if _overrides(pipeline, kind, _READING)
        else Classifier(checkpoint, ModelOptions(), before)
    )
    if _overrides(pipeline, kind, ("__call__", "postprocess")):
        # It may give any labels and any kind of number, so its answers decide both.
        options.refuse_neural("a pipeline with steps of its own")
        output = "score" if options.task == "regression" else None
        info = options.over(identified(checkpoint, takes="text", output=output))
        return PipelineModel(
            pipeline,
            replace(info, runtime=replace(info.runtime, determinism="unknown")),
            reader,
            top_k=None,
        )
    fast = classifier(checkpoint, _with_function(options, after), before)
    function = {"function_to_apply": _FUNCTIONS[options.task]} if options.task in _FUNCTIONS else {}
    own = PipelineModel(pipeline, fast.info, reader, top_k=None, **function)
    if not _is_stock(pipeline, kind):
        return _faster_of(fast, own, None)
    # Its answers name their labels, so they cannot be compared where a name is repeated.
    names = _own_labels(pipeline.model)
    return _faster_of(fast, own, TEXTS if len({*names}) == len(names) else ())


def _zero_shot(
    pipeline: Any, options: ModelOptions, before: Mapping[str, Any], after: Mapping[str, Any]
) -> Model:
    kind, candidates = ZeroShotClassificationPipeline, before.get("candidate_labels")
    template = options.hypothesis_template or before.get("hypothesis_template", DEFAULT_TEMPLATE)
    options = replace(
        options,
        labels=options.labels or (as_labels(candidates) if candidates else None),
        hypothesis_template=template,
        task=options.task or ("multi-label" if after.get("multi_label") else None),
    )
    fast = ZeroShot(Checkpoint(pipeline.model, pipeline.tokenizer), options, {})
    own = PipelineModel(
        pipeline,
        fast.info,
        None if _overrides(pipeline, kind, _READING) else fast,
        candidate_labels=[*(fast.info.labels or ())],
        hypothesis_template=template,
        multi_label=fast.info.task == "multi-label",
    )
    return _faster_of(fast, own, TEXTS[:1] if _is_stock(pipeline, kind) else None)


def _faster_of(fast: Model, own: Model, trials: Sequence[Input] | None) -> Model:
    """No trial could vouch for steps of the user's own, so those have none."""
    if trials is not None and agrees(fast, own, trials):
        return fast
    if fast.info.provenance.windows:
        raise SettingError(
            "Only this pipeline itself gives its scores, and it reads no windows. Leave `windows` "
            "out, or pass (model, tokenizer)."
        )
    return own


def _truncation(arguments: Mapping[str, Any]) -> Any:
    """A pipeline cuts no text unless it is asked to. So does `max_length`, without padding."""
    if (given := arguments.get("truncation")) is None:
        return bool(arguments.get("max_length")) and not arguments.get("padding")
    return False if given == "do_not_truncate" else given


def _with_function(options: ModelOptions, after: Mapping[str, Any]) -> ModelOptions:
    function = after.get("function_to_apply")
    return replace(options, task=options.task or _TASKS[function.value]) if function else options


def _is_stock(pipeline: Any, kind: type) -> bool:
    return type(pipeline) is kind and not _overrides(pipeline, kind, (*_READING, *_SCORING))


def _overrides(pipeline: Any, kind: type, steps: Sequence[str]) -> bool:
    return any(
        step in vars(pipeline)
        or getattr(type(pipeline), step, None) is not getattr(kind, step, None)
        for step in steps
    )


def _own_labels(network: Any) -> tuple[str, ...]:
    return tuple(name for _, name in sorted(network.config.id2label.items()))
