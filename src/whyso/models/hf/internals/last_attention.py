"""Replacing the last layer's attention, from the positions that a transformer classifier pools."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyso.core.errors import ModelError
from whyso.core.internals import ImposedAttention
from whyso.core.memory import is_out_of_memory
from whyso.core.types import Floats, Scores
from whyso.models.hf.checkpoint import has_two_stacks
from whyso.models.hf.forward import (
    classifier_logits,
    forward,
    frozen,
    in_order,
    run_in_batches,
    tolerance_for,
)
from whyso.models.hf.internals.attention_input import TransformerInput
from whyso.models.hf.internals.hooks import (
    AttentionCall,
    AttentionHook,
    attention_hook,
    differentiable_embeddings,
)
from whyso.models.torch.pooling import TorchPooling, probabilities, saliency_of
from whyso.models.torch.running import as_floats

_NOT_REPLACEABLE = (
    "This model's attention cannot be replaced: it does not go through the library's "
    'attention interface. Rate it as a method: whyso.evaluate(..., methods=["attention"]).'
)


class LastLayerAttention(TorchPooling):
    """The attention with which a transformer pools one input.

    Only the last block is run again, on the pooled positions, where that gives the same. A model
    whose own weights, put back, do not give its own output is refused.
    """

    def __init__(self, item: TransformerInput) -> None:
        if has_two_stacks(item.network):
            raise ModelError(
                "An encoder-decoder has no one layer of attention that pools its input. Rate its "
                'attention as a method instead: whyso.evaluate(..., methods=["attention", "lime"]).'
            )
        self._input, self._network = item, item.network
        self._rows = np.flatnonzero(item.pooled()).tolist()
        self.words = np.array([not token.special for token in item.tokens])
        calls: list[AttentionCall] = []
        with frozen(self._network):
            expected = forward(self._network, item.arguments())[0]
            with suppress(ModelError):
                self._run(calls.append, item.arguments())
            if not calls:
                raise ModelError(_NOT_REPLACEABLE)
            self._last = calls[-1]
            weights = self._last.weights[:, :, self._rows].flatten(1, 2)
            self._last_block = self._find_last_block()
            if not self._gives(expected, weights):
                self._last_block = None
                if not self._gives(expected, weights):
                    raise ModelError(_NOT_REPLACEABLE)
        self.weights = as_floats(weights[0])
        where = "every position" if len(self._rows) > 1 else "the pooled position"
        self.place = f"all {self._last.weights.shape[1]} heads of the last layer, from {where}"

    def saliency(self, target: int) -> Floats:
        """Return the size of gradient × input for each token, with the weights held fixed."""
        with self._running(gradients=True), differentiable_embeddings(self._network) as embedded:
            logits = self._whole_pass(torch.as_tensor(self.weights[None]), None)
            return saliency_of(logits, target, embedded[0])

    def leave_one_out(self) -> Scores:
        """Return the probabilities with each of the text's tokens deleted in turn."""
        edits = [
            {key: np.delete(values, at) for key, values in self._input.encoded.items()}
            for at in np.flatnonzero(self.words)
        ]
        run = partial(classifier_logits, self._network)
        batches = run_in_batches(self._network, edits, run, limit=self._batch_limit)
        return as_floats(probabilities(torch.as_tensor(np.array(in_order(batches)))))

    def with_imposed_attention(self, kind: ImposedAttention, rng: np.random.Generator) -> Scores:
        """Return the probabilities with uniform or random attention in every layer."""

        def impose(call: AttentionCall) -> Tensor:
            shape, visible = call.weights.shape, call.visible()
            weights = rng.random(shape) if kind == "random" else np.ones(shape)
            if visible is not None:
                weights *= visible
            weights /= weights.sum(axis=-1, keepdims=True)
            return _attend(torch.as_tensor(weights), call.values)

        with frozen(self._network):
            return as_floats(probabilities(self._run(impose, self._input.arguments())))

    def _running(self, *, gradients: bool) -> AbstractContextManager[None]:
        return frozen(self._network, gradients=gradients)

    def _logits(self, weights: Tensor) -> Tensor:
        if self._last_block is None:
            return self._whole_pass(weights, self._last.values)
        arguments = {
            key: value[:, self._rows] if isinstance(value, Tensor) else value
            for key, value in self._input.arguments(len(weights)).items()
        }
        output = self._pooled_output(weights, self._last.values)
        with self._only(*self._last_block):
            return self._run(lambda call: output, arguments)

    def _whole_pass(self, weights: Tensor, values: Tensor | None) -> Tensor:
        """Run every layer, with these weights in the last. By default they mix its own values."""

        def swap(call: AttentionCall) -> Tensor | None:
            if call.number != self._last.number:
                return None
            output = call.output.clone()
            mixed = call.values if values is None else values
            output[:, self._rows] = self._pooled_output(weights, mixed)
            return output

        return self._run(swap, self._input.arguments(len(weights)))

    def _run(self, hook: AttentionHook, arguments: dict[str, Any]) -> Tensor:
        with attention_hook(self._network, hook):
            return torch.as_tensor(forward(self._network, arguments)[0])

    def _pooled_output(self, weights: Tensor, values: Tensor) -> Tensor:
        return _attend(torch.unflatten(weights, 1, (-1, len(self._rows))), values)

    def _gives(self, expected: Tensor, weights: Tensor) -> bool:
        try:
            found = self._logits(weights)
        except (ModelError, RuntimeError) as error:
            if is_out_of_memory(error):
                raise
            return False
        tolerance = tolerance_for(expected.dtype, 1e-3, roundings=16)
        return torch.allclose(found.float(), expected.float(), tolerance, tolerance)

    def _find_last_block(self) -> tuple[str, Tensor] | None:
        """Return the path of the list of blocks, and the pooled states that enter the last."""
        given: list[Any] = []
        for path, blocks in self._network.named_modules():
            is_list = isinstance(blocks, torch.nn.ModuleList) and len(blocks) > 0
            if is_list and self._last.module in set(blocks[-1].modules()):
                with blocks[-1].register_forward_pre_hook(lambda _, args: given.append(args)):
                    forward(self._network, self._input.arguments())
                return (path, given[-1][0][:, self._rows]) if given and given[-1] else None
        return None

    @contextmanager
    def _only(self, path: str, states: Tensor) -> Iterator[None]:
        """Have the network run only its last block, on the states that entered it."""
        blocks = self._network.get_submodule(path)

        def feed(_: Any, args: Any) -> Any:
            return (states.expand(len(args[0]), -1, -1), *args[1:])

        try:
            self._network.set_submodule(path, torch.nn.ModuleList([blocks[-1]]))
            with blocks[-1].register_forward_pre_hook(feed):
                yield
        finally:
            self._network.set_submodule(path, blocks)


def _attend(weights: Tensor, values: Tensor) -> Tensor:
    """Map (batch, heads, queries, keys) to the layer's output: (batch, queries, heads, size)."""
    repeated = values.repeat_interleave(weights.shape[1] // values.shape[1], dim=1)
    return (weights.to(values) @ repeated).transpose(1, 2).contiguous()
