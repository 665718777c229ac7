"""Making a model from a name, (model, tokenizer), a pipeline or a sentence-transformers object."""

from typing import Any

from transformers import Pipeline

from whyso.core.errors import ModelError, SettingError
from whyso.core.model import Model
from whyso.models.hf import sentences
from whyso.models.hf.checkpoint import PREPROCESSORS, Checkpoint, innermost
from whyso.models.hf.factory import from_checkpoint
from whyso.models.hf.files import find_file
from whyso.models.hf.load_settings import LoadSettings
from whyso.models.hf.loading import load_checkpoint, refuse_foreign_code, saved_head
from whyso.models.hf.pipelines import from_pipeline
from whyso.models.hf.similarity import MeanPooledSimilarity, SentenceSimilarity
from whyso.models.options import ModelOptions

# A wrapper, such as an adapter or a compiled module, passes these on to the model inside.
_NETWORK_ATTRIBUTES = ("modules", "config", "device", "dtype", "name_or_path")


def from_name(name: str, options: ModelOptions) -> Model:
    """Load the model of a hub name or a folder."""
    settings, task, revision = LoadSettings.of(name, options), options.task, options.revision
    saved_class = sentences.saved_class(name, revision)
    embeds = saved_class not in (None, "CrossEncoder")
    if task == "similarity" and embeds:
        return SentenceSimilarity(sentences.load(name, settings), options, name)
    generates = options.template or options.verdict is not None or task == "generation"
    if saved_class == "CrossEncoder" and task != "similarity" and not generates:
        return sentences.from_cross_encoder(sentences.load(name, settings), options, name)
    if embeds and not (task or generates or _has_own_head(name, revision)):
        return SentenceSimilarity(sentences.load(name, settings), options, name)
    refuse_foreign_code(name, revision)
    if task == "similarity":
        return MeanPooledSimilarity(load_checkpoint(name, settings, "none"), options)
    head, classifies = saved_head(name, revision), task or options.hypothesis_template
    if head in ("none", "language-model", "masked-word") and generates:
        head = "language-model"
    elif head == "none" or (head in ("language-model", "masked-word") and classifies):
        head = "classifier"
    return from_checkpoint(load_checkpoint(name, settings, head), options)


def _has_own_head(name: str, revision: str | None) -> bool:
    """Tell whether a model with a task's head was saved over the files of an embedder."""
    if find_file(name, "config.json", revision) is None:  # As with static embeddings.
        return False
    return saved_head(name, revision) not in ("none", "language-model", "masked-word")


def from_object(source: Any, options: ModelOptions) -> Model:
    """Wrap something that the user has loaded. It stays on its device, in its own precision."""
    if options.device is not None:
        raise SettingError(
            "device is for a model given by name. Move your own model with model.to(device)."
        )
    if hasattr(source, "transformers_model"):  # It is from sentence-transformers.
        if hasattr(source, "predict"):
            return sentences.from_cross_encoder(Checkpoint(source), options)
        if options.task not in (None, "similarity"):
            raise SettingError('The task of an embedding model is "similarity". Leave `task` out.')
        return SentenceSimilarity(Checkpoint(source), options)
    if isinstance(source, Pipeline):
        if options.task == "similarity":
            raise SettingError("A similarity needs (model, tokenizer), not a pipeline. Pass that.")
        return from_pipeline(source, options)
    checkpoint = Checkpoint.from_pair(source)
    if not isinstance(checkpoint.preprocessor, PREPROCESSORS):
        raise ModelError(
            "A transformers model needs its tokenizer or image processor beside it. "
            "Pass (model, tokenizer) or (model, processor)."
        )
    if not all(hasattr(checkpoint.network, name) for name in _NETWORK_ATTRIBUTES):
        raise ModelError(
            f"{type(checkpoint.network).__name__} is not a transformers model. Pass (model, "
            "tokenizer) with one that is, or a function from a list of texts to scores."
        )
    if options.task != "similarity":
        return from_checkpoint(checkpoint, options)
    inner = innermost(checkpoint.network)
    if inner.base_model is inner and sentences.came_from_embedder(checkpoint.network):
        return SentenceSimilarity(Checkpoint(sentences.rebuild_embedder(checkpoint)), options)
    return MeanPooledSimilarity(checkpoint, options)
