"""Finding an attention layer's projection and residual stream from the numbers that flow.

No module is known by its name. Each part counts only if it rebuilds what the model computed.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

from whyso.core.internals import Residual
from whyso.core.types import Float32s


class Event(NamedTuple):
    """A module that has returned, with its first input and output as (positions, width)."""

    module: Any
    input: Tensor
    output: Tensor

    @property
    def is_norm(self) -> bool:
        return "Norm" in type(self.module).__name__


@contextmanager
def recording(network: Any, events: list[Event]) -> Iterator[None]:
    """Append each module that gives a state of the model's width."""
    width, thread = network.config.get_text_config().hidden_size, threading.get_ident()

    def record(module: Any, args: Any, kwargs: Any, output: Any) -> None:
        given = args[0] if args else kwargs.get("hidden_states")
        made = output[0] if isinstance(output, tuple) and output else output
        states = all(isinstance(each, Tensor) and each.ndim > 1 for each in (given, made))
        if states and made.shape[-1] == width and threading.get_ident() == thread:
            events.append(Event(module, given.flatten(0, -2), made.flatten(0, -2)))

    with ExitStack() as stack:
        for module in network.modules():
            stack.callback(module.register_forward_hook(record, with_kwargs=True).remove)
        yield


def agree(found: Tensor, expected: Tensor) -> bool:
    """Row by row, so that one position with vast activations hides nothing."""
    if found.shape != expected.shape:
        return False
    tolerance = max(2e-3, 4 * torch.finfo(expected.dtype).eps)
    gaps = (found.float().to(expected.device) - expected.float()).norm(dim=-1)
    return bool((gaps <= tolerance * expected.float().norm(dim=-1) + 1e-12).all())


def as_array(tensor: Tensor) -> Float32s:
    return np.asarray(tensor.detach().float().cpu().numpy())


def find_projection(events: list[Event], span: range, heads: Tensor) -> tuple[int, Tensor] | None:
    """Which of these events projects the heads' outputs, and its matrix as (inputs, width)."""
    for at in reversed(span):  # From the last, so that an adapter's wrapper comes before its core.
        module, given, made = events[at]
        if hasattr(module, "weight") and given.shape == heads.shape and torch.equal(given, heads):
            matrix, bias = _as_matrix(module, given)
            return (at, matrix) if agree(given.float() @ matrix + bias, made) else None
    return None


def find_residual(events: list[Event], start: int, projected: int, owner: Any) -> Residual | None:
    """The stream around the attention module `owner`, which attended before the event `start`."""
    added = events[projected].output
    norms = [at for at in range(projected + 1, len(events)) if events[at].is_norm][:2]
    read = next((each.input for each in events[start:] if each.module is owner), None)
    if not norms or read is None:
        return None
    norm, summed, normed = events[norms[0]]
    feeding = (e.input for e in reversed(events[:start]) if e.is_norm and _same(e.output, read))
    if _is_sum(summed, before := next(feeding, read), added) and before is not read:
        return Residual(as_array(before), as_array(summed))
    if len(norms) < 2 or not _is_sum(summed, read, added):
        return None

    def goes_on(stream: Tensor) -> bool:
        between = events[norms[0] + 1 : norms[1]]
        return any(_is_sum(events[norms[1]].input, stream, each.output) for each in between)

    # With no norm before the block, the next one may belong to it or only to what follows.
    if goes_on(summed):
        return Residual(as_array(read), as_array(summed))
    if not (isinstance(norm, torch.nn.LayerNorm) and goes_on(normed)):
        return None
    centred = summed.float() - summed.float().mean(dim=-1, keepdim=True)
    spread = (centred.square().mean(dim=-1) + norm.eps).sqrt()
    gain = torch.ones_like(centred[0]) if norm.weight is None else norm.weight.float()
    shift = 0 if norm.bias is None else norm.bias.float()
    if not agree(gain * centred / spread[:, None] + shift, normed):
        return None
    return Residual(*map(as_array, (read, normed, gain, spread)))


def _same(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and torch.equal(one, other.to(one))


def _is_sum(total: Tensor, one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and _same(total, one + other.to(one.device))


def _as_matrix(module: Any, like: Tensor) -> tuple[Tensor, Tensor]:
    size = like.shape[1]
    bias = module(like.new_zeros(1, 1, size))[0].float()
    if type(module) in (torch.nn.Linear, Conv1D):
        return (module.weight if type(module) is Conv1D else module.weight.T).float(), bias
    # An adapter or a quantised layer keeps its matrix in a form of its own, so it is asked.
    return module(torch.eye(size).to(like)[None])[0].float() - bias, bias
