"""Loading a model by hub name or from a folder."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeAlias

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer

from whyso.core.errors import Error, ModelError, SettingError, cause, quote, require
from whyso.models.hf.library import BUILDING, building, quiet

Head: TypeAlias = Literal["classifier", "writer", "tagger", "answerer", "none"]
_FORMER_CLASSES = ("T5WithLMHeadModel",)
_HEADS: dict[str, Head] = {
    "ForSequenceClassification": "classifier",
    "ForImageClassification": "classifier",
    "ForTokenClassification": "tagger",
    "ForQuestionAnswering": "answerer",
    "ForCausalLM": "writer",
}


@dataclass(frozen=True)
class Checkpoint:
    """A network and its preprocessor. `missing` names the weights that its files lacked."""

    network: Any
    preprocessor: Any  # A tokenizer or an image processor.
    missing: tuple[str, ...] = ()


def load(name: str, device: str | None, head: Head = "classifier") -> Checkpoint:
    """Load in float32, onto a GPU where there is one. The latest model is kept for reuse."""
    config = None if head == "classifier" else config_of(name)
    device, stamps = usable_device(device), file_stamps(name)
    with BUILDING:  # Outside the cache, so that two threads get one network.
        return _load(name, device, stamps, config and _class_for(head, config))


def checkpoint_of(source: Any, device: str | None) -> Checkpoint:
    """To look inside: from a name, a pair in either order, or a pipeline. It is not checked."""
    if isinstance(source, str):
        head = saved_head(source)
        return load(source, device, head if head in ("classifier", "writer") else "none")
    pair = (source.model, source.tokenizer) if hasattr(source, "postprocess") else source
    if not (isinstance(pair, tuple) and len(pair) == 2):
        pair = (pair, None)
    return Checkpoint(*(pair[::-1] if isinstance(pair[1], transformers.PreTrainedModel) else pair))


def saved_head(name: str) -> Head:
    """What a checkpoint was saved with."""
    config = config_of(name)
    saved_as = " ".join(config.architectures or ())
    for mark, head in _HEADS.items():
        if mark in saved_as:
            return head
    seq2seq = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    writes = (
        seq2seq and "EncoderModel" not in saved_as
        if config.is_encoder_decoder
        else "LMHead" in saved_as
    )
    return "writer" if writes else "none"


def refuse_foreign_code(name: str) -> None:
    """Refuse a checkpoint whose scores need more than the library's own classes give."""
    known = {each.lower() for each in (*dir(transformers), *_FORMER_CLASSES)}
    for saved_as in config_of(name).architectures or ():
        if saved_as.removeprefix("FSDP").lower() not in known:
            raise ModelError(
                f"{quote(name, 200)} was saved from the class {quote(saved_as)}, which is not one "
                "of transformers' own, and a stock class could give other scores. Load it "
                "yourself, and pass (model, tokenizer)."
            )
    if Path(name, "adapter_config.json").is_file() and find_spec("peft") is None:
        raise ModelError(f"{quote(name, 200)} holds an adapter, which needs: pip install peft")


def config_of(name: str) -> Any:
    """A checkpoint's configuration."""
    return _config(name, file_stamps(name))


def usable_device(device: str | None) -> str:
    """The device that was asked for, or else the best one."""
    device = device or best_device()
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, TypeError) as error:
        raise SettingError(
            f'Cannot use the device {quote(device)} ({cause(error)}). Try "cpu".'
        ) from error
    return device


def file_stamps(name: str) -> tuple[int, ...]:
    """A folder's files may have been saved again since they were last loaded."""
    files = (*Path(name).glob("*"), *Path(name).glob("[0-9]*_*/*"))  # Modules, as in 1_Pooling.
    return tuple(sorted(file.stat().st_mtime_ns for file in files if file.is_file()))


@lru_cache(maxsize=8)
def _config(name: str, stamps: tuple[int, ...]) -> Any:
    try:
        with quiet():
            return AutoConfig.from_pretrained(name, trust_remote_code=False)
    except Exception as error:
        raise ModelError(_why_not(name, "a text or image classifier", error)) from error


def _class_for(head: Head, config: Any) -> Any:
    if head == "writer":
        apart = config.is_encoder_decoder
        return transformers.AutoModelForSeq2SeqLM if apart else transformers.AutoModelForCausalLM
    if head == "none" and "EncoderModel" in " ".join(config.architectures or ()):
        return transformers.AutoModelForTextEncoding
    return {
        "tagger": transformers.AutoModelForTokenClassification,
        "answerer": transformers.AutoModelForQuestionAnswering,
    }.get(head, transformers.AutoModel)


@lru_cache(maxsize=1)
def _load(name: str, device: str, stamps: tuple[int, ...], head: Any) -> Checkpoint:
    network, preprocessor, missing = fetch(
        name, head, "a transformer" if head else "a text or image classifier"
    )
    return Checkpoint(network.to(device), preprocessor, missing)


def fetch(name: str, head: Any, kind: str) -> tuple[Any, Any, tuple[str, ...]]:
    """A network in float32, its preprocessor, and the weights that it lacked.

    `head` is one of the library's Auto classes, or None for whichever classifier fits.
    """
    try:
        with building(seed=0):  # A head that is missing is filled at random.
            of_images = head is None and _is_for_images(name)
            if of_images:
                require("image", "An image classifier", "PIL", "skimage")
            usual = (
                "AutoModelForImageClassification"
                if of_images
                else "AutoModelForSequenceClassification"
            )
            network, report = (head or getattr(transformers, usual)).from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
            )
            reader: Any = transformers.AutoImageProcessor if of_images else AutoTokenizer
            preprocessor = reader.from_pretrained(name, trust_remote_code=False)
    except Error:
        raise
    except Exception as error:
        raise ModelError(_why_not(name, kind, error)) from error
    # With its files missing, a tokenizer loads all the same, and knows no words.
    if not of_images and len(preprocessor) <= len(preprocessor.all_special_tokens) + 1:
        raise ModelError(
            f"{quote(name, 200)} has no tokenizer. Save one there with "
            "tokenizer.save_pretrained(), or pass (model, tokenizer)."
        )
    return network, preprocessor, tuple(sorted(report["missing_keys"]))


def best_device() -> str:
    """A GPU, where there is one."""
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _is_for_images(name: str) -> bool:
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if type(config) not in transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING:
        return type(config) in transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING
    return any("ImageClassification" in each for each in config.architectures or ())


def _why_not(name: str, kind: str, error: Exception) -> str:
    quoted = quote(name, 200)
    if isinstance(error, OSError) and not Path(name).is_dir():
        return (
            f"The model {quoted} could not be found or downloaded: it is no folder here, and the "
            f"Hugging Face hub did not give it ({cause(error)}). Check the name and your "
            "connection, and log in if it is private."
        )
    return (
        f"Cannot load {quoted} as {kind} ({cause(error)}). It must be one that was saved with "
        "save_pretrained(), and needs no code of its own."
        + " Load any other yourself, and pass a function or (model, tokenizer)."
        * ("classifier" in kind)
    )
