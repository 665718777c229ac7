"""Changing the word embeddings by a hook, so that ids, positions and masks stay as they are."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from whyso.core.errors import ModelError
from whyso.models.hf.introspection import has_two_stacks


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
