"""Listening in on attention, through the library's attention interface."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface, PretrainedConfig
from transformers.masking_utils import eager_mask

from whyso.core.internals import Part

_NAME = "whyso"


@dataclass(frozen=True)
class Call:
    """One layer at work. `output` is (batch, queries, heads, head size)."""

    part: Part
    number: int
    module: torch.nn.Module
    weights: torch.Tensor
    values: torch.Tensor
    mask: torch.Tensor | None
    output: torch.Tensor


Listener = Callable[[Call], torch.Tensor | None]  # What it returns replaces the output.


def has_two_stacks(network: Any) -> bool:
    """One stack that was taken out of an encoder-decoder still has the whole's configuration."""
    return bool(network.config.is_encoder_decoder) and any(
        name.rpartition(".")[2] == "decoder" for name, _ in network.named_modules()
    )


class _Tap:
    def __init__(self, network: Any, listener: Listener) -> None:
        self._listener = listener
        self.stack: Part = "encoder" if has_two_stacks(network) else "self"
        self._last: dict[Part, int] = {}

    def __call__(self, module: Any, *tensors: Any) -> torch.Tensor | None:
        part = self.stack
        # Each layer of a decoder attends to its own tokens, and then to the encoder's.
        if part == "decoder" and self._last.get("decoder", -1) > self._last.get("cross", -1):
            part = "cross"
        own, following = getattr(module, "layer_idx", None), self._last.get(part, -1) + 1
        self._last[part] = max(own, following) if isinstance(own, int) else following
        return self._listener(Call(part, self._last[part], module, *tensors))


_tap: ContextVar[_Tap | None] = ContextVar("tap", default=None)


@contextmanager
def listening(network: Any, listener: Listener) -> Iterator[None]:
    """For one forward pass. Another thread that uses the network meanwhile is not heard."""
    tap = _Tap(network, listener)

    def encoded(*_: object) -> None:
        if _tap.get() is tap:
            tap.stack = "decoder"

    with ExitStack() as stack:
        stack.enter_context(implementation(network, _NAME))
        stack.callback(_tap.reset, _tap.set(tap))
        if has_two_stacks(network):
            stack.callback(network.get_encoder().register_forward_hook(encoded).remove)
        yield


@contextmanager
def implementation(network: Any, name: str) -> Iterator[None]:
    """Set on each configuration directly, since the library's switch cannot be undone exactly."""
    found = (getattr(module, "config", None) for module in network.modules())
    configs = {id(each): each for each in found if isinstance(each, PretrainedConfig)}.values()
    before = [config._attn_implementation_internal for config in configs]
    try:
        for config in configs:
            config._attn_implementation_internal = name
        yield
    finally:
        for config, own in zip(configs, before, strict=True):
            config._attn_implementation_internal = own


def _attend(module: Any, query: Any, key: Any, value: Any, *rest: Any, **options: Any) -> Any:
    output, weights = _own_eager(module)(module, query, key, value, *rest, **options)
    if tap := _tap.get():
        mask = rest[0] if rest else options.get("attention_mask")
        replaced = tap(module, weights, value, mask, output)
        output = output if replaced is None else replaced
    return output, weights


def _own_eager(module: Any) -> Any:
    """The architecture's own function, which knows its biases, caps and sinks."""
    for kind in type(module).__mro__:
        if function := getattr(sys.modules.get(kind.__module__), "eager_attention_forward", None):
            return function
    raise NotImplementedError(f"{type(module).__name__} has no eager attention")


AttentionInterface.register(_NAME, _attend)
# Without a mask of the same name, padding, causality and windows would silently vanish.
AttentionMaskInterface.register(_NAME, eager_mask)
