"""Finding an attention layer's output projection and residual stream in a traced pass.

No module is known by its name. A part counts only if it rebuilds what the network computed.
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
from whyso.models.hf.introspection import tolerance_for


class ModuleCall(NamedTuple):
    """A module that has returned, with its first input and output as (positions, width)."""

    module: Any
    input: Tensor
    output: Tensor

    @property
    def is_norm(self) -> bool:
        """Whether the module is a normalisation, of which most architectures have their own."""
        return "Norm" in type(self.module).__name__


@contextmanager
def recording(network: Any, trace: list[ModuleCall]) -> Iterator[None]:
    """Append to `trace` each call in this thread that gives a state of the network's width."""
    width, thread = network.config.get_text_config().hidden_size, threading.get_ident()

    def record(module: Any, args: Any, kwargs: Any, output: Any) -> None:
        given = args[0] if args else kwargs.get("hidden_states")
        made = output[0] if isinstance(output, tuple) and output else output
        are_states = all(isinstance(each, Tensor) and each.ndim > 1 for each in (given, made))
        if are_states and made.shape[-1] == width and threading.get_ident() == thread:
            trace.append(ModuleCall(module, given.flatten(0, -2), made.flatten(0, -2)))

    with ExitStack() as stack:
        for module in network.modules():
            stack.enter_context(module.register_forward_hook(record, with_kwargs=True))
        yield


def rows_agree(found: Tensor, expected: Tensor) -> bool:
    """Compare row by row, so that one position with vast activations hides nothing."""
    if found.shape != expected.shape:
        return False
    gaps = (found.float().to(expected.device) - expected.float()).norm(dim=-1)
    allowed = tolerance_for(expected.dtype, 2e-3) * expected.float().norm(dim=-1) + 1e-12
    return bool((gaps <= allowed).all())


def as_array(tensor: Tensor) -> Float32s:
    """Convert a tensor on any device to a float32 array."""
    return np.asarray(tensor.detach().float().cpu().numpy())


def find_projection(
    trace: list[ModuleCall], among: range, heads: Tensor
) -> tuple[int, Tensor] | None:
    """Return which call projects the heads' outputs, and its matrix as (inputs, width)."""
    for at in reversed(among):  # From the last, so that an adapter's wrapper comes before its core.
        module, given, made = trace[at]
        if hasattr(module, "weight") and _is_equal(given, heads):
            matrix, bias = _matrix_and_bias(module, given)
            return (at, matrix) if rows_agree(given.float() @ matrix + bias, made) else None
    return None


def find_residual(
    trace: list[ModuleCall], start: int, projected_at: int, attention: Any
) -> Residual | None:
    """Return the stream around the module `attention`, which attended before the call `start`."""
    added = trace[projected_at].output
    norms = [at for at in range(projected_at + 1, len(trace)) if trace[at].is_norm][:2]
    attended = next((call.input for call in trace[start:] if call.module is attention), None)
    if not norms or attended is None:
        return None
    norm, summed, normed = trace[norms[0]]
    earlier = reversed(trace[:start])
    before = next(
        (x.input for x in earlier if x.is_norm and _is_equal(x.output, attended)), attended
    )
    if before is not attended and _is_sum(summed, before, added):  # A norm precedes the attention.
        return Residual(as_array(before), as_array(summed))
    if len(norms) < 2 or not _is_sum(summed, attended, added):
        return None

    def reaches_next_norm(stream: Tensor) -> bool:
        between = trace[norms[0] + 1 : norms[1]]
        return any(_is_sum(trace[norms[1]].input, stream, call.output) for call in between)

    # With no norm before the block, the next one may belong to it or only to what follows.
    if reaches_next_norm(summed):
        return Residual(as_array(attended), as_array(summed))
    if not (isinstance(norm, torch.nn.LayerNorm) and reaches_next_norm(normed)):
        return None
    centred = summed.float() - summed.float().mean(dim=-1, keepdim=True)
    spread = (centred.square().mean(dim=-1) + norm.eps).sqrt()
    gain = torch.ones_like(centred[0]) if norm.weight is None else norm.weight.float()
    shift = 0 if norm.bias is None else norm.bias.float()
    if not rows_agree(gain * centred / spread[:, None] + shift, normed):
        return None
    return Residual(*map(as_array, (attended, normed, gain, spread)))


def _is_equal(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and torch.equal(one, other.to(one))


def _is_sum(total: Tensor, one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and _is_equal(total, one + other.to(one.device))


def _matrix_and_bias(module: Any, like: Tensor) -> tuple[Tensor, Tensor]:
    size = like.shape[1]
    bias = module(like.new_zeros(1, 1, size))[0].float()
    if type(module) in (torch.nn.Linear, Conv1D):
        return (module.weight if type(module) is Conv1D else module.weight.T).float(), bias
    # An adapter or a quantised layer keeps its matrix in a form of its own, so it is run.
    return module(torch.eye(size).to(like)[None])[0].float() - bias, bias
