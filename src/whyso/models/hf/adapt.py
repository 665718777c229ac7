"""From a name, a (model, tokenizer) pair or a pipeline to a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.image_processing_base import ImageProcessingMixin

from whyso.core.errors import ModelError, SettingError, brief, require
from whyso.core.model import Model
from whyso.core.types import Task
from whyso.models.function import FunctionModel
from whyso.models.hf.classifier import Classifier
from whyso.models.hf.language import Local
from whyso.models.hf.loading import Checkpoint, load, saved_head
from whyso.models.hf.similarity import Similarity
from whyso.models.hf.spans import Answerer, Tagger
from whyso.models.hf.zero_shot import DEFAULT_TEMPLATE, ZeroShot
from whyso.models.language.prompted import Prompted
from whyso.models.language.writer import Writer
from whyso.models.options import Options, as_labels

_PREPROCESSORS = (PreTrainedTokenizerBase, ImageProcessingMixin)
_TASKS: dict[str, Task] = {
    "softmax": "single-label",
    "sigmoid": "multi-label",
    "none": "regression",
}


def from_name(name: str, options: Options) -> Model:
    """A hub name or a folder."""
    head, task = saved_head(name), options.task
    if task == "similarity":
        head = "none"
    elif head in ("none", "writer"):
        classifies = task not in (None, "generation") or options.hypothesis_template
        writes = options.template or task == "generation" or (head == "writer" and not classifies)
        head = "writer" if writes else "classifier"
    return _by_head(load(name, options.device, head), options)


def from_object(source: Any, options: Options) -> Model:
    """Something that the user has loaded. It stays on its device, in its own precision."""
    if options.device is not None:
        raise SettingError(
            "device is for a model given by name. Move your own model with model.to(device)."
        )
    if hasattr(source, "postprocess"):
        return _from_pipeline(source, options)
    network, tokenizer = source if isinstance(source, tuple) else (source, None)
    if isinstance(network, _PREPROCESSORS):
        network, tokenizer = tokenizer, network
    # A wrapper, such as an adapter or a compiled module, passes on to the model inside.
    usable = isinstance(network, PreTrainedModel) or hasattr(network, "config")
    if not usable or not isinstance(tokenizer, _PREPROCESSORS):
        raise ModelError(
            "A transformers model needs its tokenizer or image processor beside it. "
            "Pass (model, tokenizer) or (model, processor)."
        )
    return _by_head(Checkpoint(network, tokenizer), options)


def _by_head(checkpoint: Checkpoint, options: Options) -> Model:
    network = checkpoint.network
    kinds = " ".join(type(each).__name__ for each in network.modules())
    if options.task == "similarity":
        return Similarity(checkpoint, options)
    if "ForTokenClassification" in kinds:
        return Tagger(checkpoint, options)
    if "ForQuestionAnswering" in kinds:
        return Answerer(checkpoint, options)
    if "Classification" in kinds or not getattr(network, "can_generate", bool)():
        return _classifier(checkpoint, options, {})
    return (Prompted if options.is_prompted else Writer)(Local(checkpoint), options)


def _from_pipeline(pipeline: Any, options: Options) -> Model:
    from transformers import (
        ImageClassificationPipeline,
        TextClassificationPipeline,
        TextGenerationPipeline,
        TokenClassificationPipeline,
        ZeroShotClassificationPipeline,
    )

    # A pipeline keeps the arguments that it was built with nowhere else.
    before = dict(getattr(pipeline, "_preprocess_params", {}))
    after = getattr(pipeline, "_postprocess_params", {})
    checkpoint = Checkpoint(pipeline.model, pipeline.tokenizer)
    if type(pipeline) is ZeroShotClassificationPipeline:
        template = before.get("hypothesis_template", DEFAULT_TEMPLATE)
        candidates = before.get("candidate_labels")
        options = replace(
            options,
            labels=options.labels or (as_labels(candidates) if candidates else None),
            hypothesis_template=options.hypothesis_template or template,
            task=options.task or ("multi-label" if after.get("multi_label") else None),
        )
        return _classifier(checkpoint, options, {})
    of_images = type(pipeline) is ImageClassificationPipeline
    if of_images or type(pipeline) is TextClassificationPipeline:
        if function := after.get("function_to_apply"):
            options = replace(options, task=options.task or _TASKS[function.value])
        if of_images:
            checkpoint = Checkpoint(pipeline.model, pipeline.image_processor)
        return _classifier(checkpoint, options, before)
    if isinstance(pipeline, TextClassificationPipeline):
        # A subclass may change any step, so only the pipeline itself knows its scores.
        def custom_pipeline(inputs: list[Any]) -> Any:
            pairs = [{"text": x[0], "text_pair": x[1]} if type(x) is tuple else x for x in inputs]
            return pipeline(pairs, top_k=None)

        model = FunctionModel(custom_pipeline, options)
        model.source = pipeline.model  # The function is new each time, so it cannot be the lock.
        return model
    if type(pipeline) in (TextGenerationPipeline, TokenClassificationPipeline):
        return _by_head(checkpoint, options)
    raise ModelError(
        f"The pipeline {brief(type(pipeline).__name__)} is not a classifier that whyso knows. "
        "Use one for classification or text generation, or wrap it in a function."
    )


def _classifier(checkpoint: Checkpoint, options: Options, arguments: Mapping[str, Any]) -> Model:
    of_images = isinstance(checkpoint.preprocessor, ImageProcessingMixin)
    if of_images and options.windows:
        raise SettingError("Windows are for text models. Leave them out.")
    if options.hypothesis_template is not None:
        if of_images:
            raise SettingError("A hypothesis template is for text models. Leave it out.")
        return ZeroShot(checkpoint, options, arguments)
    outputs = checkpoint.network.config.num_labels
    if options.labels and len(options.labels) != outputs:
        raise SettingError(
            f"The model has {outputs} output(s), and {len(options.labels)} label(s) were given. "
            f"Name each output, or for zero-shot add a hypothesis template ({DEFAULT_TEMPLATE!r})."
        )
    if options.task == "single-label" and outputs == 1:
        raise SettingError('A model with one output is "multi-label" or "regression".')
    if of_images:
        require("image", "An image classifier", "PIL", "skimage")
        from whyso.models.hf.image import ImageClassifier

        return ImageClassifier(checkpoint, options)
    return Classifier(checkpoint, options, arguments)
