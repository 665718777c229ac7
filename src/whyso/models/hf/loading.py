"""Loading a checkpoint by hub name or from a folder."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import transformers
from transformers.models.auto import modeling_auto

from whyso.core.errors import ModelError, cause, quote, require
from whyso.models.hf.adapters import Adapter
from whyso.models.hf.checkpoint import Checkpoint, Head, is_listed, listed_head, stock_name
from whyso.models.hf.files import revision_of, save_times
from whyso.models.hf.library import loading, seeded
from whyso.models.hf.load_settings import LoadSettings, usable_device

_Loaded = TypeVar("_Loaded")
_CLASSIFIER = "a text or image classifier"
_FORMER_CLASSES = ("T5WithLMHeadModel",)
_ON_PROCESSOR = LoadSettings()


def keep_latest(count: int) -> Callable[[Callable[..., _Loaded]], Callable[..., _Loaded]]:
    """Decorate a loader whose first argument is a hub name or a folder, to reuse what it loads.

    The latest `count` results are kept. A folder whose files were saved again is loaded again.
    """

    def decorate(loader: Callable[..., _Loaded]) -> Callable[..., _Loaded]:
        cached = lru_cache(count)(lambda _, *arguments: loader(*arguments))

        def load_once(name: str, *arguments: Any) -> _Loaded:
            with loading():  # Outside the cache, so that two threads get one result.
                return cached(save_times(name), name, *arguments)

        return load_once

    return decorate


def load_checkpoint(name: str, settings: LoadSettings, head: Head) -> Checkpoint:
    """Load a network with this head. The latest one is kept for reuse."""
    adapter = find_adapter(name, settings.revision)
    if adapter and head == "none":  # Its weights fit only the network that it was trained on.
        head = saved_head(name, settings.revision)
    model_class = _auto_class(head, load_config(name, settings.revision))
    return _load_latest(name, settings, model_class, adapter and save_times(adapter.base))


def text_checkpoint(source: Any, device: str | None, reader: str) -> Checkpoint:
    """Return the checkpoint of a name, a pair or a pipeline. `reader` begins the refusal."""
    if isinstance(source, str):
        head = saved_head(source)
        head = head if head in ("classifier", "language-model") else "none"
        checkpoint = load_checkpoint(source, LoadSettings(device=usable_device(device)), head)
    elif isinstance(source, transformers.Pipeline):
        checkpoint = Checkpoint(source.model, source.tokenizer)
    else:
        checkpoint = Checkpoint.from_pair(source)
    if not checkpoint.reads_text:
        raise ModelError(
            f"{reader} a transformers model of text, not {quote(source)}. Give a hub name, a "
            "folder, (model, tokenizer) or a pipeline."
        )
    return checkpoint


def saved_head(name: str, revision: str | None = None) -> Head:
    """Return the head that a checkpoint was saved with."""
    config, adapter = load_config(name, revision), find_adapter(name, revision)
    if adapter and adapter.head:
        return adapter.head
    head = listed_head(_saved_classes(name, revision))
    if head == "none" and config.is_encoder_decoder and not _is_encoder_alone(config):
        is_seq2seq = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
        return "language-model" if is_seq2seq else "none"
    return head


def refuse_foreign_code(name: str, revision: str | None = None) -> None:
    """Refuse a checkpoint whose scores need more than the library's own classes give."""
    known = {each.lower() for each in (*dir(transformers), *_FORMER_CLASSES)}
    for saved_as in _saved_classes(name, revision):
        if stock_name(saved_as) not in known:
            raise ModelError(
                f"{quote(name, 200)} was saved from the class {quote(saved_as)}, which is not one "
                "of transformers' own, and a stock class could give other scores. Load it "
                "yourself, and pass (model, tokenizer)."
            )


@keep_latest(8)
def find_adapter(name: str, revision: str | None) -> Adapter | None:
    """Return the PEFT adapter of a hub name or a folder, or None where it holds a whole model."""
    return Adapter.find(name, revision)


def load_config(name: str, revision: str | None = None) -> Any:
    """Load a checkpoint's configuration. An adapter with none of its own has that of its base."""
    if not (adapter := find_adapter(name, revision)):
        return _load_config(name, revision)
    try:
        return _load_config(*adapter.source_of("config.json"))
    except ModelError as error:
        raise ModelError(
            f"The adapter {quote(name, 200)} needs the base model that its adapter_config.json "
            f"names. {error}"
        ) from error


def load_pretrained(
    name: str, model_class: Any, description: str, settings: LoadSettings = _ON_PROCESSOR
) -> Checkpoint:
    """Load a network, with its adapter if it is one. `description` names its kind in an error."""
    is_for_images = model_class is transformers.AutoModelForImageClassification
    if is_for_images:
        require("image", "An image classifier", "PIL", "skimage")
    loader = transformers.AutoImageProcessor if is_for_images else transformers.AutoTokenizer
    revision = settings.revision
    adapter, home = find_adapter(name, revision), (name, revision)
    config = adapter and load_config(name, revision)
    try:
        with seeded():  # A head that is missing is filled at random.
            if adapter:
                network, missing = adapter.load(model_class, config, settings)
                file = "preprocessor_config.json" if is_for_images else "tokenizer_config.json"
                home = adapter.source_of(file)
            else:
                network, report = model_class.from_pretrained(
                    name,
                    revision=revision,
                    output_loading_info=True,
                    trust_remote_code=False,
                    **settings.arguments,
                )
                missing = report["missing_keys"]
            preprocessor = loader.from_pretrained(
                home[0], revision=home[1], trust_remote_code=False
            )
        if settings.device:
            network.to(settings.device)
    except Exception as error:
        raise _loading_error(name, description, error, settings) from error
    # With its files missing, a tokenizer loads all the same, and knows no words.
    if not is_for_images and len(preprocessor) <= len(preprocessor.all_special_tokens) + 1:
        raise ModelError(
            f"{quote(name, 200)} has no tokenizer. Save one there with "
            "tokenizer.save_pretrained(), or pass (model, tokenizer)."
        )
    commit = revision_of(name, revision)
    own_name = name if adapter else None
    return Checkpoint(network, preprocessor, tuple(sorted(missing)), commit, own_name)


@keep_latest(8)
def _load_config(name: str, revision: str | None) -> Any:
    try:
        return transformers.AutoConfig.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
    except Exception as error:
        raise _loading_error(name, _CLASSIFIER, error, LoadSettings(revision)) from error


def _saved_classes(name: str, revision: str | None) -> list[str]:
    """Return the names of the classes that a checkpoint was saved from."""
    adapter = find_adapter(name, revision)
    if adapter and adapter.base_class:
        return [adapter.base_class]
    return [*(load_config(name, revision).architectures or ())]


@keep_latest(1)
def _load_latest(name: str, settings: LoadSettings, model_class: Any, _: object) -> Checkpoint:
    """The last argument is only for the cache: when an adapter's base was saved."""
    is_classifier = model_class in (
        transformers.AutoModelForSequenceClassification,
        transformers.AutoModelForImageClassification,
    )
    description = _CLASSIFIER if is_classifier else "a transformer"
    return load_pretrained(name, model_class, description, settings)


def _auto_class(head: Head, config: Any) -> Any:
    """Return the library's class that loads a checkpoint with this head."""
    if head == "classifier" and _is_for_images(config):
        return transformers.AutoModelForImageClassification
    if head == "language-model" and config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    if head == "none" and _is_encoder_alone(config):
        return transformers.AutoModelForTextEncoding
    return {
        "classifier": transformers.AutoModelForSequenceClassification,
        "tagger": transformers.AutoModelForTokenClassification,
        "question-answering": transformers.AutoModelForQuestionAnswering,
        "multiple-choice": transformers.AutoModelForMultipleChoice,
        "language-model": transformers.AutoModelForCausalLM,
        "masked-word": transformers.AutoModelForMaskedLM,
        "none": transformers.AutoModel,
    }[head]


def _is_encoder_alone(config: Any) -> bool:
    """Tell whether only the encoder of an encoder-decoder was saved, as by `T5EncoderModel`."""
    saved_as = config.architectures or ()
    is_encoder = is_listed(saved_as, modeling_auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES)
    return is_encoder and not is_listed(saved_as, modeling_auto.MODEL_MAPPING_NAMES)


def _is_for_images(config: Any) -> bool:
    classifiers = modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES
    if type(config) in transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING:
        return is_listed(config.architectures or (), classifiers)
    return type(config) in transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING


def _loading_error(
    name: str, description: str, error: Exception, settings: LoadSettings
) -> ModelError:
    if refusal := settings.error_for(name, error):
        return refusal
    if isinstance(error, OSError) and not Path(name).is_dir():
        at = f" at the revision {quote(settings.revision)}" if settings.revision else ""
        return ModelError(
            f"The model {quote(name, 200)} could not be found or downloaded{at}: it is no folder "
            f"here, and the Hugging Face hub did not give it ({cause(error)}). Check the name and "
            "your connection, and log in if it is private."
        )
    message = (
        f"Cannot load {quote(name, 200)} as {description} ({cause(error)}). It must be one that "
        "was saved with save_pretrained(), and needs no code of its own."
    )
    if description == _CLASSIFIER:
        message += " Load any other yourself, and pass a function or (model, tokenizer)."
    return ModelError(message)
