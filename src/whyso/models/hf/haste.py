"""Faster passes for edits, each checked against the network's own."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from whyso.core.errors import ModelError
from whyso.core.types import Floats
from whyso.models.hf.encoding import Encoded, Encoder
from whyso.models.hf.forward import as_arguments, at_rest, batches, logits_for, padded
from whyso.models.hf.halves import Halves
from whyso.models.hf.products import Intercepting, Product
from whyso.models.hf.thinning import Thinning
from whyso.models.hf.wrappers import has_own_forward
from whyso.models.torch.running import Snapshot

WORTH_IT = 16  # Fewer texts would not repay the check.
_BATCH_TRIAL = 8
_TRIAL = "Only one of these words is read at last."
_known: WeakKeyDictionary[Any, Thinning | None] = WeakKeyDictionary()


@dataclass(frozen=True)
class Haste:
    """Called like `logits_for`."""

    thinning: Thinning | None = None
    halves: Halves | None = None
    padding: int | None = None  # The token to pad with, where that is known to change nothing.
    pause: Callable[[], None] | None = None
    alone: bool = False  # Whether each text needs a pass of its own.

    @classmethod
    def of(cls, network: Any, encoder: Encoder, encoded: Sequence[Encoded]) -> "Haste":
        """Thinned and padded, if one of these very texts then gets the network's own logits."""
        if has_own_forward(network):
            return cls(alone=not cls()._batches_alike(network, encoded))
        if thinning := _thinning_of(network, encoder):
            by_length = sorted(encoded, key=lambda each: len(each["input_ids"]))
            text, longest = by_length[len(encoded) // 8], len(by_length[-1]["input_ids"])
            own = logits_for(network, as_arguments(network, [text]))
            token, extra = encoder.tokenizer.pad_token_id, min(8, longest - len(text["input_ids"]))
            masks = thinning.position == 0 and "attention_mask" in text and token is not None
            for padding in (token, None) if masks and extra else (None,):
                trial = [text] if padding is None else padded([text], padding, extra)
                if cls(thinning)._gives(network, as_arguments(network, trial), own):
                    return cls(thinning, padding=padding)
        return cls()

    def __call__(self, network: Any, arguments: dict[str, Any]) -> Floats:
        ids = arguments["input_ids"]
        modes: list[AbstractContextManager[Any]] = [_pausing(self.pause)] if self.pause else []
        modes += [self.halves.applied()] if self.halves else []
        # A decoder pools the last token that is not padding, wherever that stands.
        token = getattr(network.config.get_text_config(), "pad_token_id", None)
        holds_padding = token is not None and bool((ids == token).any())
        if self.thinning and not (holds_padding and self.thinning.position):
            modes.append(self.thinning.applied(ids.shape[1]))
        logits = logits_for(network, arguments, modes)
        overflowed = self.halves and not np.isfinite(logits).all()
        return logits_for(network, arguments) if overflowed else logits

    def _batches_alike(self, network: Any, encoded: Sequence[Encoded]) -> bool:
        """Whether some of these texts get the same logits together as they do alone."""
        batch = [encoded[row] for row in max(batches(network, encoded), key=len)[:_BATCH_TRIAL]]
        own = np.concatenate([logits_for(network, as_arguments(network, [e])) for e in batch])
        return len(batch) > 1 and self._gives(network, as_arguments(network, batch), own)

    def _gives(self, network: Any, arguments: dict[str, Any], own: Floats) -> bool:
        tolerance = max(1e-4, 4 * torch.finfo(network.dtype).eps)
        try:
            found = self(network, arguments)
        except ModelError:
            return False
        return found.shape == own.shape and np.allclose(found, own, rtol=tolerance, atol=tolerance)


def _pausing(pause: Callable[[], None]) -> Intercepting:
    """Every mode here is for this thread alone, so the network is as usual to any other."""

    def paused(product: Product) -> torch.Tensor:
        pause()
        return product.result()

    return Intercepting(paused)


def _thinning_of(network: Any, encoder: Encoder) -> Thinning | None:
    if network not in _known:
        arguments = as_arguments(network, encoder.encode([(_TRIAL,)]))
        length = arguments["input_ids"].shape[1]
        try:
            with at_rest(network, gradients=True):
                before = Snapshot(network.modules())
                found = Thinning.found_in(lambda: network(**arguments).logits, length)
                # One that rebuilds itself for a short text, as BigBird does, runs others otherwise.
                found = None if before.changed() else found
        except Exception:
            found = None  # A network without gradients, such as a quantised one, runs in full.
        # A compiled network would be compiled anew for each way of stepping in.
        _known[network] = None if hasattr(network, "_orig_mod") or length < 3 else found
    return _known[network]
