"""A network together with its preprocessor."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import PreTrainedTokenizerBase
from transformers.image_processing_base import ImageProcessingMixin

from whyso.core.errors import ModelError, quote, quote_all
from whyso.core.locks import lock_on
from whyso.models.hf.forward import forward, frozen
from whyso.models.hf.introspection import Head, innermost, listed_head

PREPROCESSORS = (PreTrainedTokenizerBase, ImageProcessingMixin)


@dataclass(frozen=True)
class Checkpoint:
    """A network and its preprocessor.

    Attributes:
        network: A transformers model, or a wrapper around one.
        preprocessor: Its tokenizer or image processor.
        missing: The weights that its files lacked, and that were drawn at random.
        revision: The commit on the hub, where whyso itself loaded it from there.
    """

    network: Any
    preprocessor: Any
    missing: tuple[str, ...] = ()
    revision: str | None = None

    @classmethod
    def from_pair(cls, source: Any) -> "Checkpoint":
        """Wrap (network, preprocessor) in either order, unchecked. Anything else is a network."""
        if not (isinstance(source, tuple) and len(source) == 2):
            return cls(source, None)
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
            missing = [name for name in missing if name in names and "pooler" not in name]
            advice = "Use a complete checkpoint."
        if missing:
            raise ModelError(
                f"The checkpoint {quote(network.name_or_path, 200)} lacks the weights "
                f"{quote_all(missing, 3)} of a {type(network).__name__}. Untrained weights would "
                f"stand in for them, and the results would be random. {advice}"
            )


def find_head(network: Any) -> Head:
    """Return a network's head. A class that the library does not list is run to find out."""
    classes = {base for each in {*map(type, network.modules())} for base in each.__mro__}
    head = listed_head(each.__name__ for each in classes)
    if head not in ("none", "language-model"):  # A custom classifier may extend the latter.
        return head
    inner, generates = innermost(network), getattr(network, "can_generate", bool)()
    is_stock = type(inner).__module__.startswith("transformers.")
    is_known = is_stock and (generates or inner.base_model is inner)
    head = "none" if is_known else _observed_head(network)
    return "language-model" if head == "none" and generates else head


def _observed_head(network: Any) -> Head:
    ids = torch.tensor([[5, 6, 7]], device=network.device)
    try:
        with lock_on(network), frozen(network):
            output = forward(network, {"input_ids": ids, "attention_mask": torch.ones_like(ids)})
    except ModelError:
        return "none"
    if hasattr(output, "start_logits"):
        return "question-answering"
    shape = getattr(output, "logits", ids[0]).shape
    if len(shape) == 3 and shape[2] == network.config.num_labels:
        return "tagger"
    return "classifier" if len(shape) == 2 else "none"
