"""One forward pass of a network, which leaves it unchanged and reports failures as `ModelError`."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import numpy as np
import torch

from whyso.core.errors import Error, ModelError, cause
from whyso.core.types import Floats
from whyso.models.hf.kernels import fastest_kernels
from whyso.models.hf.library import quiet
from whyso.models.torch.running import Snapshot, as_floats, eval_mode

_TEXT_ADVICE = "Check that it reads text, and that the tokenizer is its own."
_CLASSIFIER_ADVICE = (
    "Check that it is a classifier, and that the tokenizer or image processor is its own."
)


def as_arguments(network: Any, batch: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Stack encoded texts of one length into the arguments of a forward pass."""
    arguments: dict[str, Any] = {
        key: torch.from_numpy(np.stack([each[key] for each in batch])).long().to(network.device)
        for key in batch[0]
    }
    accepted = inspect.signature(network.forward).parameters
    if "use_cache" in accepted:
        arguments["use_cache"] = False
    if "return_dict" in accepted or any(x.kind is x.VAR_KEYWORD for x in accepted.values()):
        arguments["return_dict"] = True
    return arguments


def forward(network: Any, arguments: dict[str, Any], advice: str = _TEXT_ADVICE) -> Any:
    """Call a network, within `frozen`. A failure becomes a `ModelError` that ends with `advice`.

    A full GPU is raised as it is, since the caller may try a smaller batch.
    """
    try:
        return network(**arguments)
    except (Error, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise ModelError(
            f"{type(network).__name__} failed on its input ({cause(error)}). {advice}"
        ) from error


def classifier_logits(
    network: Any, arguments: dict[str, Any], modes: Sequence[AbstractContextManager[Any]] = ()
) -> Floats:
    """Return a classifier's logits, (batch, outputs), from a pass inside each of `modes`."""
    with frozen(network), ExitStack() as stack:
        for mode in modes:
            stack.enter_context(mode)
        logits = getattr(forward(network, arguments, _CLASSIFIER_ADVICE), "logits", None)
    if logits is None or logits.ndim != 2:
        raise ModelError(
            f"{type(network).__name__} does not give one row of logits per input. Load it with "
            "AutoModelForSequenceClassification or AutoModelForImageClassification."
        )
    return as_floats(logits)


@contextmanager
def frozen(network: Any, *, gradients: bool = False) -> Iterator[None]:
    """Run a block quietly, without dropout, and with no gradients for the network's parameters.

    Afterwards the network and its configurations are as they were found. With `gradients`, other
    tensors may have them.
    """
    config = network.config.get_text_config()
    settings = (network.config, config, getattr(network, "generation_config", None))
    with (
        ExitStack() as stack,
        quiet(),
        Snapshot(filter(None, settings)),
        eval_mode(network, gradients=gradients),
    ):
        if getattr(config, "pad_token_id", 0) is None:
            # A decoder refuses batches without a padding id. No token has this one.
            config.pad_token_id = -1
        if gradients:
            for parameter in network.parameters():
                stack.callback(parameter.requires_grad_, parameter.requires_grad)
                parameter.requires_grad = False
        else:
            stack.enter_context(fastest_kernels(network))
        yield


@contextmanager
def reporting_full_gpu() -> Iterator[None]:
    """Turn a full GPU into a `ModelError`, where there is no smaller batch to try."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise ModelError(
            'The GPU ran out of memory. Give a shorter text, or use the device "cpu".'
        ) from error
