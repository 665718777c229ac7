"""Faults of a network that its answers do not show: missing weights, and coarse numbers."""

from collections.abc import Iterator
from typing import Any

import torch

from whyso.core.errors import ModelError, quote, quote_all
from whyso.core.model import Runtime
from whyso.core.records import ResultWarning
from whyso.models.hf.loading import Checkpoint


def refuse_missing(checkpoint: Checkpoint, body: Any = None) -> None:
    """Refuse weights that were filled at random: anywhere, or only in this part of the network."""
    network, missing = checkpoint.network, [*checkpoint.missing]
    if body is not None:
        own = {id(each) for each in body.parameters()}
        inside = {name for name, each in network.named_parameters() if id(each) in own}
        missing = [name for name in missing if name in inside and "pooler" not in name]
    if missing:
        way_out = (
            "Use a complete checkpoint."
            if body is not None
            else "Use a checkpoint that was fine-tuned for the task, and saved with its head. For "
            'an embedding model, give task="similarity" (--task similarity).'
        )
        raise ModelError(
            f"The checkpoint {quote(network.name_or_path, 200)} lacks the weights "
            f"{quote_all(missing, 3)} of a {type(network).__name__}. Untrained weights would stand "
            f"in for them, and the results would be random. {way_out}"
        )


def rounding(network: Any) -> Iterator[ResultWarning]:
    """A warning where the weights are too coarse to show small effects."""
    if network.dtype in (torch.float16, torch.bfloat16):
        yield ResultWarning(
            "low-precision",
            f"The model runs in {precision(network)}, whose rounding can hide small weights. "
            "Load it in float32 to see them.",
        )


def precision(network: Any) -> str:
    """The name of the network's number type."""
    return str(network.dtype).removeprefix("torch.")


def runtime_of(network: Any) -> Runtime:
    """Describe where and at what precision a network runs."""
    return Runtime(
        determinism="likely",
        device=network.device.type,
        precision=precision(network),
        weight_bytes=sum(each.nbytes for each in network.parameters()),
    )
