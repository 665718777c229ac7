"""Faster linear layers: on oneDNN, or in 16 bits. They are intercepted in one thread only."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel

from whyso.models.hf.placement import device_of, is_offloaded

_SMALLEST_WEIGHT = 2**16  # Below this, converting the input costs more than is gained.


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


def fastest_kernels(network: Any) -> AbstractContextManager[Any]:
    """Return a block in which this thread's linear layers use oneDNN, where that is faster."""
    is_plain = isinstance(network, PreTrainedModel) and device_of(network).type == "cpu"
    return LinearInterceptor(_with_onednn) if is_plain and onednn_is_faster() else nullcontext()


def onednn_is_faster() -> bool:
    """Tell whether this is an AMD processor with AVX-512, which torch's default MKL leaves unused.

    A timing would choose differently from run to run, and the last digits of a result with it.
    """
    is_amd = str(torch.cpu.get_capabilities().get("cpu_name")).startswith("AMD")
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_amd and is_wide and bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call]


def _is_large_float32(weight: Tensor) -> bool:
    """Tell whether a weight is a plain float32 matrix that repays converting its input."""
    return _is_float32(weight) and weight.ndim == 2 and weight.numel() >= _SMALLEST_WEIGHT


def round_rows(count: int) -> int:
    """Round a number of rows up. oneDNN keeps megabytes for each shape that it has met."""
    step = 8 if count < 32 else 1 << max(5, count.bit_length() - 5)
    return count + -count % step


def _pad_rows(rows: Tensor) -> Tensor:
    """Flatten to a matrix with a round number of rows."""
    rows = rows.reshape(-1, rows.shape[-1])
    spare = round_rows(len(rows)) - len(rows)
    return (torch.nn.functional.pad(rows, (0, 0, 0, spare)) if spare else rows).contiguous()


def _unpad_rows(result: Tensor, rows: Tensor) -> Tensor:
    """Give the result for `pad_rows(rows)` the leading shape of `rows`."""
    if rows.ndim == 2 and len(rows) == len(result):
        return result
    return result[: rows.shape[:-1].numel()].view(*rows.shape[:-1], -1)


def _with_onednn(call: LinearCall) -> Tensor:
    rows, weight, bias = call.rows, call.weight, call.bias
    if not (
        _is_large_float32(weight)
        and all(_is_float32(each) and each.is_cpu for each in (rows, bias) if each is not None)
        and (bias is None or bias.shape == (weight.shape[call.transposed],))
        and rows.numel() > 0
        and not torch.is_autocast_enabled("cpu")
    ):
        return call.result()
    if not torch.is_grad_enabled() and (dense_linear := _dense_onednn_linear()):
        weight = weight.T if call.transposed else weight
        bias = None if bias is None else bias.contiguous()
        return _unpad_rows(dense_linear(_pad_rows(rows), weight, bias), rows)
    if call.transposed:
        return call.result()
    return _unpad_rows(replace(call, rows=_pad_rows(rows).to_mkldnn()).result().to_dense(), rows)


@cache
def _dense_onednn_linear() -> Callable[[Tensor, Tensor, Tensor | None], Tensor] | None:
    """Return oneDNN's linear layer for plain tensors, or None where this torch has no such one.

    The public way copies the input and the output. This operator does not, but it has no gradient
    and is private, so it is checked before use.
    """

    def linear(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
        return result

    x = torch.arange(9, dtype=torch.float32, device="cpu").view(3, 3)
    try:
        is_right = all(torch.equal(linear(x, w, x[1]), x @ w.T + x[1]) for w in (x, x.T))
    except (AttributeError, RuntimeError, TypeError):
        return None
    return linear if is_right else None


def _is_float32(tensor: Tensor) -> bool:
    is_plain = type(tensor) in (Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return is_plain and tensor.dtype == torch.float32


def keep_freed_memory() -> None:
    """Have glibc reuse a layer's temporaries, which it would return to the system and fault in.

    It keeps up to twice the largest block, of at most 32 MiB, that was ever freed. This one is
    never touched, so it costs nothing here or with any other allocator.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")


def faster_dtype(network: Any) -> torch.dtype | None:
    """Return the 16-bit type in which a network would run faster, or None where there is none."""
    layers = (each for each in network.modules() if not isinstance(each, torch.nn.Embedding))
    weights = (weight for layer in layers for weight in layer.parameters(recurse=False))
    if network.dtype != torch.float32 or not any(map(_is_large_float32, weights)):
        return None
    if is_offloaded(network):  # The copies would hold in memory what was offloaded to save it.
        return None
    if device_of(network).type == "cuda":
        has_tensor_cores = torch.cuda.get_device_capability(device_of(network)) >= (7, 0)
        return torch.float16 if has_tensor_cores else None
    # Torch offers bfloat16 on other processors too, but emulates it, slowly.
    is_native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if device_of(network).type == "cpu" and is_native else None


class HalfPrecision:
    """Computes linear layers in a 16-bit type.

    It keeps copies of the weights, which may change later, so it must not outlive one run.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self._copies: dict[Tensor, Tensor] = {}

    def compute(self, call: LinearCall) -> Tensor:
        """Return a linear layer's output, in float32."""
        weight, bias = call.weight, call.bias
        if not (isinstance(weight, torch.nn.Parameter) and _is_large_float32(weight)):
            return call.result()
        if weight not in self._copies:
            self._copies[weight] = (weight.T if call.transposed else weight).to(self.dtype)
        rows = _pad_rows(call.rows.to(self.dtype))
        result = torch.nn.functional.linear(rows, self._copies[weight])
        result = _unpad_rows(result, call.rows).float()
        return result if bias is None else result.add_(bias)
