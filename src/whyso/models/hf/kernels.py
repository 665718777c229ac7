"""Running linear layers on the faster of torch's two matrix libraries, in full float32."""

import platform
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from whyso.models.hf.products import Intercepting, Product

_SMALLEST_WEIGHT = 2**16  # Below this, converting the input costs more than is gained.


def fastest_kernels(network: Any) -> AbstractContextManager[Any]:
    """For this thread only. The network itself is not touched."""
    plain = isinstance(network, PreTrainedModel) and network.device.type == "cpu"
    return Intercepting(_by_onednn) if plain and _onednn_is_faster() else nullcontext()


def is_large_float32(weight: Tensor) -> bool:
    return _is_float32(weight) and weight.ndim == 2 and weight.numel() >= _SMALLEST_WEIGHT


def padded_rows(rows: Tensor) -> Tensor:
    """As a matrix. oneDNN keeps megabytes for each shape that it has seen, so it is shown few."""
    rows = rows.reshape(-1, rows.shape[-1])
    step = max(32, 1 << max(0, len(rows).bit_length() - 4))
    return torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % step)).contiguous()


def unpadded(result: Tensor, rows: Tensor) -> Tensor:
    return result[: rows.shape[:-1].numel()].view(*rows.shape[:-1], -1)


@cache
def processor() -> str:
    """Its maker and, on Linux, its instruction sets."""
    try:
        return Path("/proc/cpuinfo").read_text()
    except OSError:
        return platform.processor()


def _by_onednn(product: Product) -> Tensor:
    rows, bias = product.rows, product.bias
    if (
        not product.turned
        and is_large_float32(product.weight)
        and all(_is_float32(each) and each.is_cpu for each in (rows, bias) if each is not None)
        and rows.numel() > 0
        and not torch.is_autocast_enabled("cpu")
    ):
        made = replace(product, rows=padded_rows(rows).to_mkldnn()).result()
        return unpadded(made.to_dense(), rows)
    return product.result()


def _is_float32(tensor: Tensor) -> bool:
    plain = type(tensor) in (Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return plain and tensor.dtype == torch.float32


@cache
def _onednn_is_faster() -> bool:
    # Torch's default, MKL, leaves AVX-512 unused on AMD processors. A timing would choose
    # differently from run to run, and the last digits of a result with it.
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and "AuthenticAMD" in processor() and bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call]
