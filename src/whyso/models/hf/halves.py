"""Linear layers in 16 bits, where the hardware is faster at that. The rest stays in float32."""

from typing import Any

import torch
from torch import Tensor

from whyso.models.hf.kernels import is_large_float32, padded_rows, processor, unpadded
from whyso.models.hf.products import Intercepting, Product


def faster_type(network: Any) -> torch.dtype | None:
    """None where 16 bits would gain nothing."""
    layers = (each for each in network.modules() if not isinstance(each, torch.nn.Embedding))
    weights = (weight for layer in layers for weight in layer.parameters(recurse=False))
    if network.dtype != torch.float32 or not any(map(is_large_float32, weights)):
        return None
    if network.device.type == "cuda":
        tensor_cores = torch.cuda.get_device_capability(network.device) >= (7, 0)
        return torch.float16 if tensor_cores else None
    # Torch offers bfloat16 on other processors too, but emulates it, slowly.
    native = {"avx512_bf16", "amx_bf16"} & {*processor().split()}
    return torch.bfloat16 if network.device.type == "cpu" and native else None


class Halves:
    """Keeps copies of the weights, so it must not outlive one explanation."""

    def __init__(self, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._copies: dict[int, tuple[Tensor, Tensor]] = {}

    def applied(self) -> Intercepting:
        return Intercepting(self._compute)

    def _compute(self, product: Product) -> Tensor:
        weight, bias = product.weight, product.bias
        if not (isinstance(weight, torch.nn.Parameter) and is_large_float32(weight)):
            return product.result()
        if id(weight) not in self._copies:
            self._copies[id(weight)] = (
                weight,
                (weight.T if product.turned else weight).to(self._dtype),
            )
        rows = padded_rows(product.rows.to(self._dtype))
        result = torch.nn.functional.linear(rows, self._copies[id(weight)][1])
        result = unpadded(result, product.rows).float()
        return result if bias is None else result.add_(bias)
