"""Skipping work that a head never reads: the padding, and most of the last layer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from whyso.models.hf.encoding import InputEncoder
from whyso.models.hf.forward import as_arguments, frozen
from whyso.models.hf.kernels import LinearCall, LinearInterceptor
from whyso.models.hf.packing import Tokens, pack, unpacked
from whyso.models.hf.placement import is_offloaded
from whyso.models.torch.running import Snapshot

_TRIAL_TEXT = "Only one of these words is read at last."


@dataclass(frozen=True)
class LastLayerPruning:
    """The calls to linear layers whose output is read at one position only. There may be none."""

    position: int = 0  # Or -1.
    # By the call's number. The weight alone would not do: ALBERT uses the same in every layer.
    weights: dict[int, Tensor] = field(default_factory=dict)
    by_token: frozenset[int] = frozenset()  # All calls that have a row for each token.

    def applied(self, lengths: Sequence[int], ids: Tensor) -> LinearInterceptor:
        """Return the block for one pass over `ids`, of whose rows so many tokens are real."""
        real = Tokens(lengths, ids.shape[1], ids.device)
        read = Tokens(lengths, ids.shape[1], ids.device, self.position)

        def compute(call: LinearCall) -> Tensor:
            shape = call.rows.shape
            if call.number not in self.by_token or real.leading_axes(shape) != len(shape) - 1:
                return replace(call, rows=unpacked(call.rows)).result()
            tokens = read if self.weights.get(call.number) is call.weight else real
            result = replace(call, rows=tokens.rows_of(call.rows)).result()
            return pack(result, tokens, (*shape[:-1], result.shape[-1]))

        return LinearInterceptor(compute)


def find_pruning(network: Any, tokenizer: Any) -> LastLayerPruning:
    """Find such calls from a pass on one text: where the logits' gradient is 0, nothing is read."""
    (encoded,) = InputEncoder(tokenizer, network).encode([(_TRIAL_TEXT,)])
    # A compiled network would be compiled anew for each way of intercepting it.
    is_compiled = type(network).__module__.startswith("torch.")
    # The gradients would hold all of an offloaded network's weights in memory.
    if is_compiled or is_offloaded(network) or (length := len(encoded["input_ids"])) < 3:
        return LastLayerPruning()
    calls: list[LinearCall] = []
    results: list[Tensor] = []

    def record(call: LinearCall) -> Tensor:
        result = call.result()
        if result.shape[:-1] in ((1, length), (length,)):
            calls.append(call)
            results.append(result.requires_grad_())
        return result

    try:
        with frozen(network, gradients=True):
            before = Snapshot(network.modules())
            with LinearInterceptor(record):
                total = network(**as_arguments(network, [encoded])).logits.square().sum()
            if before.changed():  # It rebuilds itself for a short text, as BigBird does.
                return LastLayerPruning()
            gradients = torch.autograd.grad(total, results, allow_unused=True)
    except Exception:
        return LastLayerPruning()  # It has no gradients, as a quantised network has none.
    read = [
        (call, gradient.reshape(length, -1).any(dim=1).nonzero().flatten().tolist())
        for call, gradient in zip(calls, gradients, strict=True)
        if gradient is not None
    ]
    for position in (0, -1):
        if weights := {call.number: call.weight for call, at in read if at == [position % length]}:
            return LastLayerPruning(position, weights, frozenset(call.number for call in calls))
    return LastLayerPruning()
