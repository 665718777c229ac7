"""Calling a plain module on token ids, and finding the logits in what it returns."""

import inspect
from collections.abc import Mapping
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from whyso.core.errors import ModelError, quote
from whyso.core.model import Runtime
from whyso.core.types import Floats
from whyso.models.tokens.arguments import is_lengths
from whyso.models.tokens.encoders import Arrays
from whyso.models.tokens.logits import as_rows, sum_to_one
from whyso.models.torch.running import as_floats, dtype_name, eval_mode

_OUTPUT_NAMES = ("logits", "probabilities", "probs", "scores")


class ModuleCall:
    """A module as a function from a batch of arrays to a row of outputs for each input.

    Attributes:
        inner: The module inside any wrappers that only pass their arguments on.
        parameters: The names of the parameters of its `forward`, and whether each is required.
        takes_any: Whether it also takes arguments of any other name.
    """

    def __init__(self, module: Any) -> None:
        self._module = self.inner = module
        self.parameters, self.takes_any = _parameters_of(module)
        while not self.parameters and len(children := [*self.inner.children()]) == 1:
            self.inner = children[0]
            self.parameters, self.takes_any = _parameters_of(self.inner)
        if not (self.parameters or self.takes_any):
            self.parameters = {"input_ids": True}
        self._takes_offsets = self.parameters.pop("offsets", False)

    @property
    def runtime(self) -> Runtime:
        """The module's device, precision and size."""
        device, dtype = self._placement()
        weights = (
            each for each in self._module.parameters() if not torch.nn.parameter.is_lazy(each)
        )
        size = sum(each.nbytes for each in weights)
        return Runtime(
            determinism="likely", device=device.type, precision=dtype_name(dtype), weight_bytes=size
        )

    def running(self) -> AbstractContextManager[None]:
        """Return the block in which to call it: without dropout, and left as it was found."""
        return eval_mode(self._module)

    def __call__(self, batch: Arrays) -> Floats:
        device, dtype = self._placement()
        # Packed sequences need their lengths on the processor.
        tensors = {
            name: torch.tensor(
                array,
                dtype=dtype if array.dtype.kind == "f" else None,
                device="cpu" if is_lengths(name) else device,
            )
            for name, array in batch.items()
        }
        count, first = len(next(iter(batch.values()))), next(iter(self.parameters), None)
        leading = [tensors.pop(first)] if first in tensors else []
        if self._takes_offsets:  # An EmbeddingBag takes the texts end to end.
            tensors["offsets"] = torch.arange(count, device=device) * leading[0].shape[1]
            leading = [leading[0].flatten()]
        return as_rows(as_floats(_logits_in(self._module(*leading, **tensors))), count)

    def is_activated(self, batch: Arrays) -> bool:
        """Tell whether the module's outputs are those of a softmax or a sigmoid, and no logits."""
        with _LastActivation() as last:
            outputs = self(batch)
        if sum_to_one(outputs):
            return True
        if isinstance(self.inner, torch.jit.ScriptModule):  # Its calls cannot be watched.
            in_range = 0 <= outputs.min() <= outputs.max() <= 1
            return bool(in_range and "aten::sigmoid" in str(self.inner.inlined_graph))
        return bool(np.isin(outputs, last.values).all())

    def _placement(self) -> tuple[torch.device, torch.dtype]:
        tensors = chain(self._module.parameters(), self._module.buffers())
        first = next((each for each in tensors if each.is_floating_point()), torch.empty(0))
        return first.device, first.dtype


class _LastActivation(TorchFunctionMode):
    """Records the values that come out of the last sigmoid or softmax in its block."""

    def __init__(self) -> None:
        super().__init__()
        self.values = np.empty(0)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") in ("sigmoid", "sigmoid_", "special_expit", "softmax"):
            self.values = as_floats(result)
        return result


def load_whole(path: Path) -> Any:
    """Load onto the processor whatever `torch.save` wrote. It can run any code."""
    return torch.load(path, map_location="cpu", weights_only=False)


def _parameters_of(module: Any) -> tuple[dict[str, bool], bool]:
    if isinstance(module, torch.jit.ScriptModule):
        arguments = module.forward.schema.arguments[1:]  # type: ignore[attr-defined]
        return {each.name: not each.has_default_value() for each in arguments}, False
    found = inspect.signature(module.forward).parameters.values()
    named = (each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    takes_any = any(each.kind == each.VAR_KEYWORD for each in found)
    return {each.name: each.default is each.empty for each in named}, takes_any


def _logits_in(output: Any) -> torch.Tensor:
    """Return a tensor itself, the one that is named as the logits, or a tuple's first."""
    if isinstance(output, torch.Tensor):
        return output
    is_mapping = isinstance(output, Mapping)
    named = (output.get(x) if is_mapping else getattr(output, x, None) for x in _OUTPUT_NAMES)
    tensors = [each for each in named if isinstance(each, torch.Tensor)]
    if not tensors and (is_mapping or isinstance(output, tuple | list)):
        values = output.values() if is_mapping else output
        # A loss, which may come first, is None or a single number.
        tensors = [each for each in values if isinstance(each, torch.Tensor) and each.ndim]
        tensors = [] if is_mapping and len(tensors) > 1 else tensors
    if not tensors:
        shown = [*output] if is_mapping else output
        raise ModelError(
            f"Cannot find the logits in the module's output, {quote(shown)}. Return them alone, "
            'first in a tuple, or under the name "logits".'
        )
    return tensors[0]
