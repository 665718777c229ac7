"""Running linear layers on the faster of torch's two matrix libraries, in full float32."""

import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel

_SMALLEST_WEIGHT = 2**16  # Below this, converting the input costs more than is gained.


def fastest_kernels(network: Any) -> AbstractContextManager[Any]:
    """For this thread only. The network itself is not touched."""
    plain = isinstance(network, PreTrainedModel) and network.device.type == "cpu"
    return _OneDnnLinear() if plain and _onednn_is_faster() else nullcontext()


class _OneDnnLinear(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is torch.nn.functional.linear and not kwargs and _is_plain(*args):
            rows = args[0].reshape(-1, args[0].shape[-1])
            # oneDNN keeps megabytes for each shape that it has seen, so it is shown only a few.
            step = max(32, 1 << max(0, len(rows).bit_length() - 4))
            padded = torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % step)).contiguous()
            made = function(padded.to_mkldnn(), *args[1:]).to_dense()
            return made[: len(rows)].view(*args[0].shape[:-1], -1)
        return function(*args, **kwargs or {})


def _is_plain(rows: Any, weight: Any, bias: Any = None) -> bool:
    return (
        all(
            type(each) in (torch.Tensor, torch.nn.Parameter)
            and each.dtype == torch.float32
            and each.layout == torch.strided
            and each.is_cpu
            for each in (rows, weight, *[bias] * (bias is not None))
        )
        and rows.numel() > 0
        and weight.ndim == 2
        and weight.numel() >= _SMALLEST_WEIGHT
        and not torch.is_autocast_enabled("cpu")
    )


@cache
def _onednn_is_faster() -> bool:
    # Torch's default, MKL, leaves AVX-512 unused on AMD processors. A timing would choose
    # differently from run to run, and the last digits of a result with it.
    try:
        processor = Path("/proc/cpuinfo").read_text()
    except OSError:
        processor = platform.processor()
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return wide and "AuthenticAMD" in processor and bool(torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call]
