"""Running linear layers on the faster of torch's two matrix libraries, in full float32."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from whyso.models.hf.linear_calls import LinearCall, LinearInterceptor

_SMALLEST_WEIGHT = 2**16  # Below this, converting the input costs more than is gained.


def fastest_kernels(network: Any) -> AbstractContextManager[Any]:
    """Return a block in which this thread's linear layers use oneDNN, where that is faster."""
    is_plain = isinstance(network, PreTrainedModel) and network.device.type == "cpu"
    return LinearInterceptor(_with_onednn) if is_plain and onednn_is_faster() else nullcontext()


def onednn_is_faster() -> bool:
    """Tell whether this is an AMD processor with AVX-512, which torch's default MKL leaves unused.

    A timing would choose differently from run to run, and the last digits of a result with it.
    """
    is_amd = str(torch.cpu.get_capabilities().get("cpu_name")).startswith("AMD")
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_amd and is_wide and bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call]


def is_large_float32(weight: Tensor) -> bool:
    """Tell whether a weight is a plain float32 matrix that repays converting its input."""
    return _is_float32(weight) and weight.ndim == 2 and weight.numel() >= _SMALLEST_WEIGHT


def pad_rows(rows: Tensor) -> Tensor:
    """Flatten to a matrix with a round number of rows. oneDNN keeps megabytes for each shape."""
    rows = rows.reshape(-1, rows.shape[-1])
    step = max(32, 1 << max(0, len(rows).bit_length() - 4))
    return torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % step)).contiguous()


def unpad_rows(result: Tensor, rows: Tensor) -> Tensor:
    """Give the result for `pad_rows(rows)` the leading shape of `rows`."""
    return result[: rows.shape[:-1].numel()].view(*rows.shape[:-1], -1)


def _with_onednn(call: LinearCall) -> Tensor:
    rows, bias = call.rows, call.bias
    if (
        not call.transposed
        and is_large_float32(call.weight)
        and all(_is_float32(each) and each.is_cpu for each in (rows, bias) if each is not None)
        and rows.numel() > 0
        and not torch.is_autocast_enabled("cpu")
    ):
        result = replace(call, rows=pad_rows(rows).to_mkldnn()).result()
        return unpad_rows(result.to_dense(), rows)
    return call.result()


def _is_float32(tensor: Tensor) -> bool:
    is_plain = type(tensor) in (Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return is_plain and tensor.dtype == torch.float32
