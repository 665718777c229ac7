"""Intercepting a network's linear layers, in one thread only and without changing the network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


@dataclass(frozen=True)
class LinearCall:
    """The operands of one call to a linear layer."""

    number: int  # How many such calls came before it.
    rows: Tensor
    weight: Tensor
    bias: Tensor | None
    transposed: bool  # GPT-2 keeps its weights as (in, out).

    def result(self) -> Tensor:
        """Compute the layer's output as torch would."""
        if self.transposed and self.bias is not None:
            return torch.addmm(self.bias, self.rows, self.weight)
        return torch.nn.functional.linear(self.rows, self.weight, self.bias)


class LinearInterceptor(TorchFunctionMode):
    """A block inside which `compute` gives the output of each linear layer."""

    def __init__(self, compute: Callable[[LinearCall], Tensor]) -> None:
        super().__init__()
        self._compute, self._count = compute, -1

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        transposed = function is torch.addmm
        if kwargs or not (transposed or function is torch.nn.functional.linear):
            return function(*args, **kwargs or {})
        if transposed:
            bias, rows, weight = args
        else:
            rows, weight, bias = (*args, None)[:3]
        self._count += 1
        return self._compute(LinearCall(self._count, rows, weight, bias, transposed))
