"""Telling what a network is, through subclasses, adapters and compiled wrappers."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import torch
from transformers import PreTrainedModel
from transformers.models.auto import modeling_auto

from whyso.core.errors import ModelError

Head: TypeAlias = Literal["classifier", "tagger", "question-answering", "language-model", "none"]

_LIBRARIES = ("transformers", "peft", "torch")
# For each head, the library's classes by model type.
_CLASS_NAMES: tuple[tuple[Head, dict[str, Any]], ...] = (
    ("classifier", modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES),
    ("classifier", modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES),
    ("tagger", modeling_auto.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING_NAMES),
    ("question-answering", modeling_auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES),
    ("language-model", modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES),
)


def is_listed(class_names: Iterable[str], mapping: dict[str, Any]) -> bool:
    """Tell whether one of the library's auto-class mappings lists any of these classes."""
    entries = ([entry] if isinstance(entry, str) else entry for entry in mapping.values())
    listed = {name.lower() for entry in entries for name in entry}
    return any(stock_name(name) in listed for name in class_names)


def stock_name(class_name: str) -> str:
    """Return a class name in lower case, without the prefix that sharded training adds."""
    return class_name.removeprefix("FSDP").lower()


def listed_head(class_names: Iterable[str]) -> Head:
    """Return the head that the library lists any of these classes under."""
    names = {*class_names}
    return next((head for head, mapping in _CLASS_NAMES if is_listed(names, mapping)), "none")


def innermost(network: Any) -> Any:
    """Return the transformers model inside any wrappers."""
    return next((each for each in network.modules() if isinstance(each, PreTrainedModel)), network)


def is_compiled(network: Any) -> bool:
    """Tell whether a network is the wrapper that `torch.compile` returns."""
    return type(network).__module__.startswith("torch.")


def has_custom_forward(network: Any) -> bool:
    """Tell whether any part of the forward pass is code from outside the libraries."""
    modules = (getattr(each.forward, "__module__", None) or "" for each in network.modules())
    return any(name.partition(".")[0] not in _LIBRARIES for name in modules)


def has_forward_hooks(network: Any) -> bool:
    """Tell whether the outermost module has forward hooks. Only a hook's handle shows them."""
    with network.register_forward_hook(lambda *_: None) as handle:
        return len(handle.hooks_dict_ref()) > 1


def has_two_stacks(network: Any) -> bool:
    """Tell whether a network holds both an encoder and a decoder.

    Its configuration does not tell: a stack that was taken out keeps that of the whole.
    """
    return bool(network.config.is_encoder_decoder) and any(
        name.rpartition(".")[2] == "decoder" for name, _ in network.named_modules()
    )


def tolerance_for(dtype: torch.dtype, least: float, roundings: int = 4) -> float:
    """Return how far two results may differ: so many roundings of `dtype`, or `least` if more."""
    return max(least, roundings * torch.finfo(dtype).eps)


def refuse_virtual_tokens(network: Any, consequence: str) -> None:
    """Refuse prompt tuning and its kin, whose added positions belong to no part of the text."""
    if getattr(getattr(network, "active_peft_config", None), "is_prompt_learning", False):
        raise ModelError(
            f"This adapter adds virtual tokens to the text, so {consequence}. Explain the model "
            'with a method that edits the text, such as "lime".'
        )
