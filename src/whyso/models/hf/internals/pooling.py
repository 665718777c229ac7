"""Replacing the last layer's attention from the positions that a transformer classifier pools."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whyso.core.errors import ModelError
from whyso.core.pooling import ImposedAttention
from whyso.core.types import Floats, Scores
from whyso.models.hf.forward import at_rest, forward, logits_of
from whyso.models.hf.internals.capture import visible
from whyso.models.hf.internals.embeddings import shifted_by
from whyso.models.hf.internals.subject import Subject
from whyso.models.hf.internals.tap import Call, has_two_stacks, listening
from whyso.models.torch.pooling import TorchPooling, chances
from whyso.models.torch.running import as_floats


def pooling_of(subject: Subject) -> "TransformerPooling":
    """Refuse a model whose own weights, put back, do not give its own output."""
    if has_two_stacks(subject.network):
        raise ModelError(
            "An encoder-decoder has no one layer of attention that pools its input. Rate its "
            'attention as a method instead: whyso.evaluate(..., methods=["attention", "lime"]).'
        )
    return TransformerPooling(subject)


class TransformerPooling(TorchPooling):
    """Only the last block is run again, on the pooled positions, where that gives the same."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._network = subject, subject.network
        self._rows = np.flatnonzero(subject.pooled()).tolist()
        self.words = np.array([not token.special for token in subject.tokens])
        calls: list[Call] = []
        with self.resting(gradients=False):
            expected = forward(self._network, subject.arguments())[0]
            with suppress(ModelError), listening(self._network, calls.append):
                forward(self._network, subject.arguments())
            if not calls:
                raise _refusal()
            last = self._last = calls[-1]
            own = last.weights[:, :, self._rows].flatten(1, 2)
            self._stack, self._entering = self._find_block()
            if not self._gives(own, expected):
                self._stack = None
                if not self._gives(own, expected):
                    raise _refusal()
        self.weights = as_floats(own[0])
        where = "every position" if len(self._rows) > 1 else "the pooled position"
        self.place = f"all {last.weights.shape[1]} heads of the last layer, from {where}"

    def resting(self, *, gradients: bool) -> AbstractContextManager[None]:
        return at_rest(self._network, gradients=gradients)

    def logits(self, weights: Tensor) -> Tensor:
        arguments = self._subject.arguments(len(weights))
        if self._stack is None:
            return self._with(weights, arguments, values=self._last.values)
        cut = {k: v[:, self._rows] if isinstance(v, Tensor) else v for k, v in arguments.items()}
        mixed = _mixed(torch.unflatten(weights, 1, (-1, len(self._rows))), self._last.values)
        with self._last_block_only(), listening(self._network, lambda call: mixed):
            return torch.as_tensor(forward(self._network, cut)[0])

    def saliency(self, target: int) -> Floats:
        heard: list[tuple[Tensor, Tensor]] = []

        def shift(ids: Tensor, embedded: Tensor) -> Tensor:
            heard.append((torch.zeros_like(embedded, requires_grad=True), embedded))
            return heard[-1][0]

        with self.resting(gradients=True), shifted_by(self._network, shift):
            logits = self._with(torch.as_tensor(self.weights[None]), self._subject.arguments())
            (slope,) = torch.autograd.grad(chances(logits)[0, target], heard[0][0])
        return as_floats((slope * heard[0][1]).sum(dim=2)[0].abs())

    def without_each(self) -> Scores:
        encoded = self._subject.encoded
        edits = [
            {k: np.delete(v, at) for k, v in encoded.items()} for at in np.flatnonzero(self.words)
        ]
        rows, logits = zip(*logits_of(self._network, edits, len(edits)), strict=True)
        found = np.concatenate(logits)[np.argsort(np.concatenate(rows))]
        return as_floats(chances(torch.as_tensor(found)))

    def everywhere(self, kind: ImposedAttention, rng: np.random.Generator) -> Scores:
        def impose(call: Call) -> Tensor:
            weights = (
                rng.random(call.weights.shape) if kind == "random" else np.ones(call.weights.shape)
            )
            weights *= 1 if (seen := visible(call)) is None else seen
            return _mixed(
                torch.as_tensor(weights / weights.sum(axis=-1, keepdims=True)), call.values
            )

        with self.resting(gradients=False), listening(self._network, impose):
            return as_floats(chances(forward(self._network, self._subject.arguments())[0]))

    def _with(
        self, weights: Tensor, arguments: dict[str, Any], values: Tensor | None = None
    ) -> Tensor:
        """A whole pass, with these weights in the last layer."""

        def swap(call: Call) -> Tensor | None:
            if call.number != self._last.number:
                return None
            output, own = call.output.clone(), call.values if values is None else values
            output[:, self._rows] = _mixed(torch.unflatten(weights, 1, (-1, len(self._rows))), own)
            return output

        with listening(self._network, swap):
            return torch.as_tensor(forward(self._network, arguments)[0])

    def _gives(self, weights: Tensor, expected: Tensor) -> bool:
        try:
            found = self.logits(weights)
        except (ModelError, RuntimeError):
            return False
        tolerance = max(1e-3, 16 * torch.finfo(expected.dtype).eps)
        return torch.allclose(found.float(), expected.float(), atol=tolerance, rtol=tolerance)

    def _find_block(self) -> tuple[Any, Any]:
        """The list of blocks, and what enters the last of them at the pooled positions."""
        lists = (each for each in self._network.modules() if isinstance(each, torch.nn.ModuleList))
        stack = next(
            (s for s in lists if len(s) and self._last.module in set(s[-1].modules())), None
        )
        entering: list[Any] = []
        if stack is not None:
            with stack[-1].register_forward_pre_hook(lambda _, args: entering.append(args[:1])):
                forward(self._network, self._subject.arguments())
        return (
            (stack, entering[-1][0][:, self._rows]) if entering and entering[-1] else (None, None)
        )

    @contextmanager
    def _last_block_only(self) -> Iterator[None]:
        stack = self._stack
        blocks, last = stack._modules, stack[-1]

        def enter(_: Any, args: Any) -> Any:
            return (self._entering.expand(len(args[0]), -1, -1), *args[1:])

        try:
            stack._modules = {"0": last}
            with last.register_forward_pre_hook(enter):
                yield
        finally:
            stack._modules = blocks


def _mixed(weights: Tensor, values: Tensor) -> Tensor:
    """From (batch, heads, queries, keys) to the layer's output: (batch, queries, heads, size)."""
    repeated = values.repeat_interleave(weights.shape[1] // values.shape[1], dim=1)
    return (weights.to(values) @ repeated).transpose(1, 2).contiguous()


def _refusal() -> ModelError:
    return ModelError(
        "This model's attention cannot be replaced: it does not go through the library's "
        'attention interface. Rate it as a method: whyso.evaluate(..., methods=["attention"]).'
    )
