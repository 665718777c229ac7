"""Warnings about a network that its user cannot see from its answers."""

from collections.abc import Iterator

import torch

from whyso.core.errors import listing
from whyso.core.records import Notice
from whyso.models.hf.loading import Checkpoint

_ADVICE = "Its answers are then arbitrary: use a checkpoint that was fine-tuned for the task."


def warnings_for(checkpoint: Checkpoint) -> Iterator[Notice]:
    """An untrained head, and weights too coarse to show small effects."""
    if reason := _untrained(checkpoint):
        yield Notice("untrained-head", f"{reason} {_ADVICE}")
    yield from rounding(checkpoint)


def rounding(checkpoint: Checkpoint) -> Iterator[Notice]:
    dtype = checkpoint.network.dtype
    if dtype in (torch.float16, torch.bfloat16):
        yield Notice(
            "low-precision",
            f"The model runs in {precision(checkpoint)}, whose rounding can hide small weights. "
            "Load it in float32 to see them.",
        )


def precision(checkpoint: Checkpoint) -> str:
    """The name of the network's number type."""
    return str(checkpoint.network.dtype).removeprefix("torch.")


def _untrained(checkpoint: Checkpoint) -> str | None:
    if checkpoint.missing:
        return (
            "The model's head is untrained: the checkpoint lacks "
            f"{listing(checkpoint.missing, 2)}, so these were filled at random."
        )
    network = checkpoint.network
    body = set(network.base_model.modules())
    linear = (each for each in network.modules() if isinstance(each, torch.nn.Linear))
    head = [layer for layer in linear if layer not in body]
    if not head:
        return None
    if head[-1].bias is not None:
        # A new head's bias is zero, and one step of training moves it.
        fresh = not head[-1].bias.any()
        return "The model's head looks untrained: its bias is still zero." if fresh else None
    saved_as = network.config.architectures or ()
    if checkpoint.missing is None and not any("Classif" in name for name in saved_as):
        return (
            "The model's head is untrained, unless you have trained it since: "
            "it did not come from a classifier's checkpoint."
        )
    return None
