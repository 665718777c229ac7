"""Telling what a network is, through subclasses, adapters and compiled wrappers."""

from typing import Any

from transformers import PreTrainedModel

from whyso.core.errors import ModelError

_LIBRARIES = ("transformers", "peft", "torch")


def has_head(network: Any, mark: str) -> bool:
    """Whether the name of a class in it, or of one that such a class extends, holds `mark`."""
    classes = {type(each) for each in network.modules()}
    return any(mark in base.__name__ for each in classes for base in each.__mro__)


def innermost(network: Any) -> Any:
    """The transformers model inside any wrappers."""
    return next((each for each in network.modules() if isinstance(each, PreTrainedModel)), network)


def has_own_forward(network: Any) -> bool:
    """Whether any part of its forward pass is code from outside the libraries."""
    forwards = (getattr(each.forward, "__module__", None) or "" for each in network.modules())
    return any(name.partition(".")[0] not in _LIBRARIES for name in forwards)


def refuse_virtual_tokens(network: Any, purpose: str) -> None:
    """Refuse prompt tuning and its kin, whose added positions belong to no part of the text."""
    if getattr(getattr(network, "active_peft_config", None), "is_prompt_learning", False):
        raise ModelError(
            f"This adapter adds virtual tokens to the text, so {purpose}. Explain the model "
            'with a method that edits the text, such as "lime".'
        )
