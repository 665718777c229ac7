"""A network with its preprocessor, and telling what it is through subclasses and wrappers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.image_processing_base import ImageProcessingMixin
from transformers.models.auto import modeling_auto

from whyso.core.errors import ModelError, quote, quote_all
from whyso.core.locks import lock_on
from whyso.core.memory import OutOfMemory
from whyso.models.hf.forward import forward, frozen
from whyso.models.hf.placement import device_of

Head: TypeAlias = Literal[
    "classifier",
    "tagger",
    "question-answering",
    "multiple-choice",
    "language-model",
    "masked-word",
    "none",
]

_LIBRARIES = ("transformers", "peft", "torch")
# For each head, the library's classes by model type.
_CLASS_NAMES: tuple[tuple[Head, dict[str, Any]], ...] = (
    ("classifier", modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES),
    ("classifier", modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES),
    ("tagger", modeling_auto.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING_NAMES),
    ("question-answering", modeling_auto.MODEL_FOR_QUESTION_ANSWERING_MAPPING_NAMES),
    ("multiple-choice", modeling_auto.MODEL_FOR_MULTIPLE_CHOICE_MAPPING_NAMES),
    ("language-model", modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES),
    # BART is listed under both, and writes text unless a fill-mask pipeline holds it.
    ("language-model", modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES),
    ("masked-word", modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES),
)
PREPROCESSORS = (PreTrainedTokenizerBase, ImageProcessingMixin)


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


def refuse_virtual_tokens(network: Any, consequence: str) -> None:
    """Refuse prompt tuning and its kin, whose added positions belong to no part of the text."""
    if getattr(getattr(network, "active_peft_config", None), "is_prompt_learning", False):
        raise ModelError(
            f"This adapter adds virtual tokens to the text, so {consequence}. Explain the model "
            'with a method that edits the text, such as "lime".'
        )


@dataclass(frozen=True)
class Checkpoint:
    """A transformers model, or a wrapper around one, with its tokenizer or image processor."""

    network: Any
    preprocessor: Any = None
    missing: tuple[str, ...] = ()  # The weights that its files lacked, which are random.
    revision: str | None = None  # The commit on the hub, where whyso loaded it from there.
    name: str | None = None  # Where it is not the network's own, as an adapter's is not.

    @classmethod
    def from_pair(cls, source: Any) -> "Checkpoint":
        """Wrap (network, preprocessor) in either order, unchecked. Anything else is a network."""
        if not (isinstance(source, tuple) and len(source) == 2):
            return cls(source)
        return cls(*reversed(source)) if isinstance(source[0], PREPROCESSORS) else cls(*source)

    @property
    def reads_text(self) -> bool:
        """Whether this really is a transformers network with a tokenizer."""
        has_tokenizer = isinstance(self.preprocessor, PreTrainedTokenizerBase)
        return has_tokenizer and hasattr(self.network, "base_model")

    def refuse_missing(self, body: Any = None) -> None:
        """Refuse weights that were drawn at random: anywhere, or only in the part `body`."""
        network, missing = self.network, [*self.missing]
        advice = (
            "Use a checkpoint that was fine-tuned for the task, and saved with its head. For "
            'an embedding model, give task="similarity" (--task similarity).'
        )
        if body is not None:
            in_body = {id(each) for each in body.parameters()}
            names = {name for name, each in network.named_parameters() if id(each) in in_body}
            # A wrapper, such as an adapter, puts its own path before the names.
            missing = [
                x
                for x in missing
                if "pooler" not in x and any(f".{name}".endswith(f".{x}") for name in names)
            ]
            advice = "Use a complete checkpoint."
        if missing:
            raise ModelError(
                f"The checkpoint {quote(self.name or network.name_or_path, 200)} lacks the weights "
                f"{quote_all(missing, 3)} of a {type(network).__name__}. Untrained weights would "
                f"stand in for them, and the results would be random. {advice}"
            )


def find_head(network: Any) -> Head:
    """Return a network's head. A class that the library does not list is run to find out."""
    classes = {base for each in {*map(type, network.modules())} for base in each.__mro__}
    head = listed_head(each.__name__ for each in classes)
    if head not in ("none", "language-model", "masked-word"):  # A classifier may extend those.
        return head
    inner, generates = innermost(network), getattr(network, "can_generate", bool)()
    is_stock = type(inner).__module__.startswith("transformers.")
    fills = head == "masked-word"
    is_known = is_stock and (generates or fills or inner.base_model is inner)
    if not is_known and (observed := _observed_head(network)) != "none":
        return observed
    return "language-model" if generates else "masked-word" if fills else "none"


def _observed_head(network: Any) -> Head:
    ids = torch.tensor([[5, 6, 7]], device=device_of(network))
    try:
        with lock_on(network), frozen(network):
            output = forward(network, {"input_ids": ids, "attention_mask": torch.ones_like(ids)})
    except OutOfMemory:
        raise
    except ModelError:
        return "none"
    if hasattr(output, "start_logits"):
        return "question-answering"
    shape = getattr(output, "logits", ids[0]).shape
    if len(shape) == 3 and shape[2] == network.config.num_labels:
        return "tagger"
    return "classifier" if len(shape) == 2 else "none"
