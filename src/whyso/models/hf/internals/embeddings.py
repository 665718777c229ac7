"""Changing the word embeddings by a hook, so that ids, positions and masks stay as they are."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from whyso.core.errors import ModelError
from whyso.models.hf.internals.tap import has_two_stacks


def tables_of(network: Any) -> list[Any]:
    """The word embeddings. An encoder and a decoder each have a module of their own."""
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
def shifted_by(network: Any, shift: Callable[[Tensor, Tensor], Tensor]) -> Iterator[None]:
    """Add `shift(ids, embeddings)` wherever this thread looks words up."""
    thread = threading.get_ident()

    def add(module: Any, args: Any, output: Tensor) -> Tensor:
        return output + shift(args[0], output) if threading.get_ident() == thread else output

    with ExitStack() as stack:
        for table in set(tables_of(network)):
            stack.callback(table.register_forward_hook(add).remove)
        yield
