"""Hooks that observe or replace a network's attention and its word embeddings.

The first go through the attention interface of transformers. The second leave ids, positions and
masks as they are.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.masking_utils import eager_mask

from whyso.core.errors import ModelError
from whyso.core.internals import Part
from whyso.core.types import Masks
from whyso.models.hf.checkpoint import has_two_stacks
from whyso.models.torch.running import Snapshot

_IMPLEMENTATION = "whyso"


@dataclass(frozen=True)
class AttentionCall:
    """What one attention layer computed in one pass."""

    part: Part
    number: int
    module: torch.nn.Module
    weights: torch.Tensor  # (batch, heads, queries, keys)
    values: torch.Tensor  # (batch, value heads, keys, head size)
    mask: torch.Tensor | None
    output: torch.Tensor  # (batch, queries, heads, head size)

    def visible(self) -> Masks | None:
        """Return which keys each query may see, or None where every query sees all."""
        if self.mask is None:
            return None
        seen = self.mask[0] > torch.finfo(self.mask.dtype).min / 2
        seen = seen.any(dim=0)[:, : self.weights.shape[-1]].expand(self.weights.shape[2:])
        return None if seen.all() else seen.cpu().numpy()


# Where it returns a tensor, that replaces the layer's output.
AttentionHook: TypeAlias = Callable[[AttentionCall], torch.Tensor | None]


# The library calls `_attend` with no argument of ours. This is set only inside `attention_hook`.
_dispatcher: ContextVar[Callable[..., Any] | None] = ContextVar("dispatcher", default=None)


@contextmanager
def attention_hook(network: Any, hook: AttentionHook) -> Iterator[None]:
    """Call `hook` at each attention layer of one forward pass, in this thread only."""
    running: Part = "encoder" if has_two_stacks(network) else "self"
    latest: dict[Part, int] = {}  # The number of the latest layer of each part.

    def dispatch(module: Any, *tensors: Any) -> torch.Tensor | None:
        part = running
        # Each layer of a decoder attends to its own tokens, and then to the encoder's.
        if part == "decoder" and latest.get("decoder", -1) > latest.get("cross", -1):
            part = "cross"
        declared, following = getattr(module, "layer_idx", None), latest.get(part, -1) + 1
        latest[part] = max(declared, following) if isinstance(declared, int) else following
        return hook(AttentionCall(part, latest[part], module, *tensors))

    def after_encoder(*_: object) -> None:
        nonlocal running
        if _dispatcher.get() is dispatch:
            running = "decoder"

    with attention_implementation(network, _IMPLEMENTATION), ExitStack() as stack:
        stack.callback(_dispatcher.reset, _dispatcher.set(dispatch))
        if running == "encoder":
            stack.enter_context(network.get_encoder().register_forward_hook(after_encoder))
        yield


@contextmanager
def attention_implementation(network: Any, name: str) -> Iterator[None]:
    """Switch a network's attention implementation for a block, where the network allows that."""
    models = [module for module in network.modules() if isinstance(module, PreTrainedModel)]
    # The library's switch cannot be undone exactly, so the configurations are restored instead.
    with Snapshot(config for model in models for config in _with_nested(model.config)):
        for model in models:  # Each, since the library refuses a subclass whose source it lacks.
            model.set_attn_implementation(name)
        yield


def _with_nested(config: Any) -> Iterator[Any]:
    yield config
    for name in config.sub_configs:
        if (nested := getattr(config, name, None)) is not None:
            yield from _with_nested(nested)


def _attend(module: Any, query: Any, key: Any, value: Any, *rest: Any, **options: Any) -> Any:
    output, weights = _eager_attention(module)(module, query, key, value, *rest, **options)
    if dispatcher := _dispatcher.get():
        mask = rest[0] if rest else options.get("attention_mask")
        replaced = dispatcher(module, weights, value, mask, output)
        output = output if replaced is None else replaced
    return output, weights


def _eager_attention(module: Any) -> Any:
    """Return the architecture's own attention function, which knows its biases, caps and sinks."""
    for base in type(module).__mro__:
        if function := getattr(sys.modules.get(base.__module__), "eager_attention_forward", None):
            return function
    raise NotImplementedError(f"{type(module).__name__} has no eager attention")


AttentionInterface.register(_IMPLEMENTATION, _attend)
# Without a mask of the same name, padding, causality and windows would silently vanish.
AttentionMaskInterface.register(_IMPLEMENTATION, eager_mask)


def embedding_tables(network: Any) -> list[Any]:
    """Return the modules that embed words. An encoder and a decoder each have one."""
    stacks = [network]
    if has_two_stacks(network):
        stacks = [network.get_encoder(), network.get_decoder()]
    try:
        tables = [stack.get_input_embeddings() for stack in stacks]
    except (AttributeError, NotImplementedError):
        tables = [None]
    if not all(isinstance(table, torch.nn.Module) for table in tables):
        raise ModelError(
            f"{type(network).__name__} has no word embeddings to take gradients at. Use LIME."
        )
    return tables


@contextmanager
def embedding_hook(network: Any, hook: Callable[[Tensor, Tensor], Tensor]) -> Iterator[None]:
    """Use `hook(ids, embeddings)` in place of the embeddings, wherever this thread looks up ids."""
    thread = threading.get_ident()

    def replace(module: Any, args: Any, output: Tensor) -> Tensor:
        return hook(args[0], output) if threading.get_ident() == thread else output

    with ExitStack() as stack:
        for table in set(embedding_tables(network)):
            stack.enter_context(table.register_forward_hook(replace))
        yield


@contextmanager
def differentiable_embeddings(network: Any) -> Iterator[list[Tensor]]:
    """Let gradients reach the embeddings, and collect each tensor of them that is looked up."""
    collected: list[Tensor] = []

    def collect(ids: Tensor, embedded: Tensor) -> Tensor:
        collected.append(embedded.detach().requires_grad_())
        return collected[-1].clone()  # The network may add to it in place.

    with embedding_hook(network, collect):
        yield collected
