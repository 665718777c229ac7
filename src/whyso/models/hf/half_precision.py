"""Linear layers in 16 bits, where the hardware is faster at that. The rest stays in float32."""

from typing import Any

import torch
from torch import Tensor

from whyso.models.hf.kernels import is_large_float32, pad_rows, unpad_rows
from whyso.models.hf.linear_calls import LinearCall


def faster_dtype(network: Any) -> torch.dtype | None:
    """Return the 16-bit type in which a network would run faster, or None where there is none."""
    layers = (each for each in network.modules() if not isinstance(each, torch.nn.Embedding))
    weights = (weight for layer in layers for weight in layer.parameters(recurse=False))
    if network.dtype != torch.float32 or not any(map(is_large_float32, weights)):
        return None
    if network.device.type == "cuda":
        has_tensor_cores = torch.cuda.get_device_capability(network.device) >= (7, 0)
        return torch.float16 if has_tensor_cores else None
    # Torch offers bfloat16 on other processors too, but emulates it, slowly.
    is_native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if network.device.type == "cpu" and is_native else None


class HalfPrecision:
    """Computes linear layers in a 16-bit type.

    It keeps copies of the weights, which may change later, so it must not outlive one run.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._copies: dict[Tensor, Tensor] = {}

    def compute(self, call: LinearCall) -> Tensor:
        """Return a linear layer's output, in float32."""
        weight, bias = call.weight, call.bias
        if not (isinstance(weight, torch.nn.Parameter) and is_large_float32(weight)):
            return call.result()
        if weight not in self._copies:
            self._copies[weight] = (weight.T if call.transposed else weight).to(self._dtype)
        rows = pad_rows(call.rows.to(self._dtype))
        result = torch.nn.functional.linear(rows, self._copies[weight])
        result = unpad_rows(result, call.rows).float()
        return result if bias is None else result.add_(bias)
