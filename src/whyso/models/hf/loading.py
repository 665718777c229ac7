"""Loading a checkpoint by hub name or from a folder."""

from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from huggingface_hub import try_to_load_from_cache
from transformers.models.auto import modeling_auto

from whyso.core.errors import ModelError, SettingError, cause, quote, require
from whyso.models.hf.checkpoint import Checkpoint, Head, is_listed, listed_head, stock_name
from whyso.models.hf.library import loading, seeded

_Loaded = TypeVar("_Loaded")
_CLASSIFIER = "a text or image classifier"
_FORMER_CLASSES = ("T5WithLMHeadModel",)


def keep_latest(count: int) -> Callable[[Callable[..., _Loaded]], Callable[..., _Loaded]]:
    """Decorate a loader whose first argument is a hub name or a folder, to reuse what it loads.

    The latest `count` results are kept. A folder whose files were saved again is loaded again.
    """

    def decorate(loader: Callable[..., _Loaded]) -> Callable[..., _Loaded]:
        cached = lru_cache(count)(lambda _, *arguments: loader(*arguments))

        def load_once(name: str, *arguments: Any) -> _Loaded:
            files = (*Path(name).glob("*"), *Path(name).glob("[0-9]*_*/*"))  # As in 1_Pooling.
            times = sorted(file.stat().st_mtime_ns for file in files if file.is_file())
            with loading():  # Outside the cache, so that two threads get one result.
                return cached(tuple(times), name, *arguments)

        return load_once

    return decorate


def load_checkpoint(name: str, device: str | None, head: Head) -> Checkpoint:
    """Load a network with this head, by default onto a GPU. The latest one is kept for reuse."""
    return _load_onto(name, usable_device(device), _auto_class(head, load_config(name)))


def text_checkpoint(source: Any, device: str | None, reader: str) -> Checkpoint:
    """Return the checkpoint of a name, a pair or a pipeline. `reader` begins the refusal."""
    if isinstance(source, str):
        head = saved_head(source)
        head = head if head in ("classifier", "language-model") else "none"
        checkpoint = load_checkpoint(source, device, head)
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


def saved_head(name: str) -> Head:
    """Return the head that a checkpoint was saved with."""
    config = load_config(name)
    head = listed_head(config.architectures or ())
    if head == "none" and config.is_encoder_decoder and not _is_encoder_alone(config):
        is_seq2seq = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
        return "language-model" if is_seq2seq else "none"
    return head


def refuse_foreign_code(name: str) -> None:
    """Refuse a checkpoint whose scores need more than the library's own classes give."""
    known = {each.lower() for each in (*dir(transformers), *_FORMER_CLASSES)}
    for saved_as in load_config(name).architectures or ():
        if stock_name(saved_as) not in known:
            raise ModelError(
                f"{quote(name, 200)} was saved from the class {quote(saved_as)}, which is not one "
                "of transformers' own, and a stock class could give other scores. Load it "
                "yourself, and pass (model, tokenizer)."
            )
    if Path(name, "adapter_config.json").is_file() and find_spec("peft") is None:
        raise ModelError(f"{quote(name, 200)} holds an adapter, which needs: pip install peft")


@keep_latest(8)
def load_config(name: str) -> Any:
    """Load a checkpoint's configuration."""
    try:
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise _loading_error(name, _CLASSIFIER, error) from error


def load_pretrained(name: str, model_class: Any, description: str) -> Checkpoint:
    """Load a network in float32 onto the processor. `description` names its kind in an error."""
    is_for_images = model_class is transformers.AutoModelForImageClassification
    if is_for_images:
        require("image", "An image classifier", "PIL", "skimage")
    try:
        with seeded():  # A head that is missing is filled at random.
            network, report = model_class.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
            )
            loader = (
                transformers.AutoImageProcessor if is_for_images else transformers.AutoTokenizer
            )
            preprocessor = loader.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise _loading_error(name, description, error) from error
    # With its files missing, a tokenizer loads all the same, and knows no words.
    if not is_for_images and len(preprocessor) <= len(preprocessor.all_special_tokens) + 1:
        raise ModelError(
            f"{quote(name, 200)} has no tokenizer. Save one there with "
            "tokenizer.save_pretrained(), or pass (model, tokenizer)."
        )
    missing = tuple(sorted(report["missing_keys"]))
    return Checkpoint(network, preprocessor, missing, revision_of(name))


def revision_of(name: str) -> str | None:
    """Return the commit that a hub name was just loaded at, as the local cache shows it."""
    if Path(name).is_dir():
        return None
    for file in ("config.json", "modules.json", "adapter_config.json"):
        if isinstance(path := try_to_load_from_cache(name, file), str):
            return Path(path).parent.name
    return None


def usable_device(device: str | None) -> str:
    """Return the device that was asked for, once it is seen to work. By default, a GPU if any."""
    if not device and torch.cuda.is_available():
        device = "cuda"
    device = device or ("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, TypeError) as error:
        raise SettingError(
            f'Cannot use the device {quote(device)} ({cause(error)}). Try "cpu".'
        ) from error
    return device


@keep_latest(1)
def _load_onto(name: str, device: str, model_class: Any) -> Checkpoint:
    is_classifier = model_class in (
        transformers.AutoModelForSequenceClassification,
        transformers.AutoModelForImageClassification,
    )
    checkpoint = load_pretrained(
        name, model_class, _CLASSIFIER if is_classifier else "a transformer"
    )
    checkpoint.network.to(device)
    return checkpoint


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
        "language-model": transformers.AutoModelForCausalLM,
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


def _loading_error(name: str, description: str, error: Exception) -> ModelError:
    if isinstance(error, OSError) and not Path(name).is_dir():
        return ModelError(
            f"The model {quote(name, 200)} could not be found or downloaded: it is no folder here, "
            f"and the Hugging Face hub did not give it ({cause(error)}). Check the name and your "
            "connection, and log in if it is private."
        )
    message = (
        f"Cannot load {quote(name, 200)} as {description} ({cause(error)}). It must be one that "
        "was saved with save_pretrained(), and needs no code of its own."
    )
    if description == _CLASSIFIER:
        message += " Load any other yourself, and pass a function or (model, tokenizer)."
    return ModelError(message)
