"""The slope of a classifier's value as each token is faded out of its attention."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyso.core.errors import ModelError
from whyso.core.types import FieldName, Floats, Masks
from whyso.models.hf.encoding import Encoded, InputEncoder, Texts
from whyso.models.hf.forward import as_arguments, forward, frozen
from whyso.models.hf.placement import device_of
from whyso.models.hf.windows import WindowCuts
from whyso.models.torch.running import as_floats


class KeyBiasGradients:
    """Takes gradients in a bias on each token's attention scores, shared by all layers and heads.

    A bias of minus infinity hides the token, so the slope hints at what deleting it would do.
    `value_of` maps logits of (batch, outputs) to the value that is explained.
    """

    def __init__(
        self,
        network: Any,
        encoder: InputEncoder,
        texts: Texts,
        names: Sequence[FieldName],
        cuts: WindowCuts | None,
        value_of: Callable[[Tensor], Tensor],
    ) -> None:
        self._network, self._value_of = network, value_of
        self.places: list[tuple[FieldName | None, int]] = []
        self._windows: list[tuple[Encoded, slice]] = []
        for window, offsets in _placed_windows(texts, cuts):
            encoded, tokens = encoder.encode_and_locate(window, names)
            shifts = dict[FieldName | None, int](zip(names, offsets, strict=False))
            first = len(self.places)
            # Its last character, since a token may begin with the space before its word.
            self.places += [(t.field, shifts.get(t.field, 0) + t.span[1] - 1) for t in tokens]
            self._windows.append((encoded, slice(first, len(self.places))))

    def at(self, kept: Masks) -> tuple[float, Floats] | None:
        slopes, logits = np.zeros(len(kept)), []
        with frozen(self._network, gradients=True):
            for encoded, rows in self._windows:
                edit = {key: values[kept[rows]] for key, values in encoded.items()}
                try:
                    own, slopes[rows][kept[rows]] = self._run(edit)
                except (ModelError, RuntimeError, MemoryError):
                    return (
                        None  # It takes no such bias, or lacks the memory. Edits then give hints.
                    )
                logits.append(own)
        value = float(self._value_of(torch.stack(logits).mean(dim=0)))
        return (value, slopes / len(logits)) if np.isfinite([value, *slopes]).all() else None

    def _run(self, encoded: Encoded) -> tuple[Tensor, Floats]:
        network, length = self._network, len(encoded["input_ids"])
        bias = torch.zeros(
            length, dtype=network.dtype, device=device_of(network), requires_grad=True
        )
        mask = {"attention_mask": bias.expand(1, 1, length, length)}
        logits = forward(network, as_arguments(network, [encoded]) | mask)[0].cpu().double()
        (slopes,) = torch.autograd.grad(self._value_of(logits).sum(), bias)
        return logits.detach(), as_floats(slopes)


def _placed_windows(texts: Texts, cuts: WindowCuts | None) -> Iterator[tuple[Texts, list[int]]]:
    """Yield each window, and the offset at which each of its texts begins in the whole."""
    if cuts is None:
        yield texts, [0] * len(texts)
        return
    text = texts[cuts.which]
    bounds = pairwise((0, *cuts.offsets, len(text)))
    for window, (start, end) in zip(cuts.apply(texts), bounds, strict=True):
        offset = end - len(text[start:end].lstrip())
        yield window, [offset * (at == cuts.which) for at in range(len(texts))]
