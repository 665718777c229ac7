"""Stepping in at a network's linear layers, for this thread only and without touching it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


@dataclass(frozen=True)
class Product:
    """One linear layer at work. `number` counts those that came before it."""

    number: int
    rows: Tensor
    weight: Tensor
    bias: Tensor | None
    turned: bool  # GPT-2 keeps its weights as (in, out).

    def result(self) -> Tensor:
        if self.turned and self.bias is not None:
            return torch.addmm(self.bias, self.rows, self.weight)
        return torch.nn.functional.linear(self.rows, self.weight, self.bias)


class Intercepting(TorchFunctionMode):
    """Inside this block, `compute` gives the result of each linear layer."""

    def __init__(self, compute: Callable[[Product], Tensor]) -> None:
        super().__init__()
        self._compute, self._count = compute, -1

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        turned = function is torch.addmm
        if kwargs or not (turned or function is torch.nn.functional.linear):
            return function(*args, **kwargs or {})
        rows, weight = args[1:] if turned else args[:2]
        bias = args[0] if turned else args[2] if len(args) > 2 else None
        self._count += 1
        return self._compute(Product(self._count, rows, weight, bias, turned))
