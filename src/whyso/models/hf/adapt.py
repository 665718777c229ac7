"""From a name, (model, tokenizer), a pipeline or a sentence-transformers object to a model."""

from typing import Any

from transformers import Pipeline, PreTrainedTokenizerBase
from transformers.image_processing_base import ImageProcessingMixin

from whyso.core.errors import ModelError, SettingError, quote
from whyso.core.model import Model
from whyso.models.hf import sentences
from whyso.models.hf.cross_encoder import cross_encoder
from whyso.models.hf.heads import by_head
from whyso.models.hf.loading import Checkpoint, load, refuse_foreign_code, saved_head, usable_device
from whyso.models.hf.pipelines import from_pipeline
from whyso.models.hf.similarity import LibrarySimilarity, MeanSimilarity
from whyso.models.hf.wrappers import innermost
from whyso.models.options import ModelOptions

_PREPROCESSORS = (PreTrainedTokenizerBase, ImageProcessingMixin)
# A wrapper, such as an adapter or a compiled module, passes these on to the model inside.
_OF_A_NETWORK = ("modules", "config", "device", "dtype", "name_or_path")


def from_name(name: str, options: ModelOptions) -> Model:
    """A hub name or a folder."""
    device, task = usable_device(options.device), options.task
    kind = sentences.saved_kind(name)
    embeds = kind not in (None, "CrossEncoder")
    if task == "similarity" and embeds:
        return LibrarySimilarity(sentences.load(name, device), options, name)
    writes = options.template or task == "generation"
    if kind == "CrossEncoder" and task != "similarity" and not writes:
        return cross_encoder(sentences.load(name, device), options, name)
    if embeds and sentences.is_setfit(name):
        raise ModelError(
            f"{quote(name, 200)} is a SetFit model. Its head is a pickle, which can run code when "
            "it is loaded. Load it yourself, and pass its predict_proba with its labels."
        )
    refuse_foreign_code(name)
    if task == "similarity":
        return MeanSimilarity(load(name, device, "none"), options)
    if (head := saved_head(name)) in ("none", "writer"):
        classifies = task not in (None, "generation") or options.hypothesis_template
        head = "writer" if writes or (head == "writer" and not classifies) else "classifier"
    return by_head(load(name, device, head), options)


def from_object(source: Any, options: ModelOptions) -> Model:
    """Something that the user has loaded. It stays on its device, in its own precision."""
    if options.device is not None:
        raise SettingError(
            "device is for a model given by name. Move your own model with model.to(device)."
        )
    if hasattr(source, "transformers_model"):
        return _from_sentence_model(source, options)
    if isinstance(source, Pipeline):
        if options.task == "similarity":
            raise SettingError("A similarity needs (model, tokenizer), not a pipeline. Pass that.")
        return from_pipeline(source, options)
    network, tokenizer = source if isinstance(source, tuple) else (source, None)
    if isinstance(network, _PREPROCESSORS):
        network, tokenizer = tokenizer, network
    if not isinstance(tokenizer, _PREPROCESSORS):
        raise ModelError(
            "A transformers model needs its tokenizer or image processor beside it. "
            "Pass (model, tokenizer) or (model, processor)."
        )
    if not all(hasattr(network, each) for each in _OF_A_NETWORK):
        raise ModelError(
            f"{type(network).__name__} is not a transformers model. Pass (model, tokenizer) with "
            "one that is, or a function from a list of texts to scores."
        )
    checkpoint = Checkpoint(network, tokenizer)
    if options.task != "similarity":
        return by_head(checkpoint, options)
    if sentences.came_from_embedder(network) and innermost(network).base_model is innermost(
        network
    ):
        return LibrarySimilarity(sentences.around(checkpoint), options)
    return MeanSimilarity(checkpoint, options)


def _from_sentence_model(model: Any, options: ModelOptions) -> Model:
    if hasattr(model, "predict"):
        return cross_encoder(model, options)
    if options.task not in (None, "similarity"):
        raise SettingError('The task of an embedding model is "similarity". Leave `task` out.')
    return LibrarySimilarity(model, options)
