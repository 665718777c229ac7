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
from whyso.models.hf.forward import as_arguments, at_rest, logits_for
from whyso.models.hf.halves import Halves
from whyso.models.hf.thinning import Thinning

_WORTH_IT = 16  # Fewer texts would not repay the check.
_TRIAL = "Only one of these words is read at last."
_known: WeakKeyDictionary[Any, Thinning | None] = WeakKeyDictionary()


@dataclass(frozen=True)
class Haste:
    """Called like `logits_for`."""

    thinning: Thinning | None
    halves: Halves | None

    @classmethod
    def of(
        cls, network: Any, encoder: Encoder, encoded: Sequence[Encoded], halves: Halves | None
    ) -> "Haste":
        """Thinned, if one of these very texts then gets the network's own logits."""
        thinning = _thinning_of(network, encoder) if len(encoded) >= _WORTH_IT else None
        if thinning:
            by_length = sorted(encoded, key=lambda each: len(each["input_ids"]))
            arguments = as_arguments(network, [by_length[len(encoded) // 8]])
            if not _agree(network, arguments, cls(thinning, None)):
                thinning = None
        return cls(thinning, halves)

    def __call__(self, network: Any, arguments: dict[str, Any]) -> Floats:
        ids = arguments["input_ids"]
        modes: list[AbstractContextManager[Any]] = [self.halves.applied()] if self.halves else []
        # A decoder pools the last token that is not padding, wherever that stands.
        padding = getattr(network.config.get_text_config(), "pad_token_id", None)
        if self.thinning and (padding is None or not (ids == padding).any()):
            modes.append(self.thinning.applied(ids.shape[1]))
        logits = logits_for(network, arguments, modes)
        overflowed = self.halves and not np.isfinite(logits).all()
        return logits_for(network, arguments) if overflowed else logits


def _agree(network: Any, arguments: dict[str, Any], other: Callable[..., Floats]) -> bool:
    own = logits_for(network, arguments)
    tolerance = max(1e-4, 4 * torch.finfo(network.dtype).eps)
    try:
        return np.allclose(other(network, arguments), own, rtol=tolerance, atol=tolerance)
    except ModelError:
        return False


def _thinning_of(network: Any, encoder: Encoder) -> Thinning | None:
    if network not in _known:
        arguments = as_arguments(network, encoder.encode([(_TRIAL,)]))
        length = arguments["input_ids"].shape[1]
        try:
            with at_rest(network, gradients=True):
                found = Thinning.found_in(lambda: network(**arguments).logits, length)
        except Exception:
            found = None  # A network without gradients, such as a quantised one, runs in full.
        # A compiled network would be compiled anew for each way of stepping in.
        _known[network] = None if hasattr(network, "_orig_mod") or length < 3 else found
    return _known[network]
