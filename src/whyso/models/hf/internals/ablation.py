"""Switching attention heads off, one at a time (Michel et al. 2019)."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from whyso.core.errors import ModelError, SettingError, quote
from whyso.core.internals import Ablation, GradientTarget, Part
from whyso.core.labels import find_label
from whyso.core.memory import BatchLimit
from whyso.core.model import ModelInfo
from whyso.core.types import Label
from whyso.models.hf.forward import forward, frozen
from whyso.models.hf.internals.attention_input import TransformerInput
from whyso.models.hf.internals.gradients import target_value
from whyso.models.hf.internals.hooks import AttentionCall, attention_hook

_MAX_TOKENS = 1_024  # Per batch.
_NO_PREDICTION = (
    "Head ablation needs a prediction, and this model makes none for a whole text. Use a "
    "classifier or a model that generates, or leave it out."
)


def ablate(
    item: TransformerInput,
    info: ModelInfo | None,
    tokenizer: Any,
    target: Label | None,
    part: Part,
    layers: Sequence[int],
    heads: Sequence[int],
    advance: Callable[[int], None],
) -> Ablation:
    """Measure how far a prediction falls without each head alone.

    `info` is None unless the model is a classifier. `target` is a label or a language model's next
    token, by default the likeliest. `advance` is told how many heads are done.
    """
    logits = _logits_without(item, part, [None])
    scale: Literal["log-odds", "score", "log-probability"]
    if info:
        labels = info.labels or ()
        column = int(logits[0].argmax()) if target is None else find_label(labels, target)
        target, scale = labels[column], "score" if info.output == "score" else "log-odds"
        focus = GradientTarget(column, None, scale)
    else:
        target, ids = _predicted_text(item, tokenizer, logits, target)
        scale = "log-probability"

    def value_of(batch: Tensor) -> Tensor:
        if info:
            return target_value(batch.cpu().double(), info.task, focus)
        table = batch[:, -len(ids) :].float().log_softmax(dim=-1)
        return table[:, torch.arange(len(ids)), ids].cpu().double().sum(dim=1)

    intact = float(value_of(logits)[0])
    pairs = [(layer, head) for layer in layers for head in heads]
    step, values = max(1, _MAX_TOKENS // len(item.tokens)), []
    limit = BatchLimit()
    for start in range(0, len(pairs), step):
        batch = pairs[start : start + step]
        for _, found in limit.run(batch, lambda some: value_of(_logits_without(item, part, some))):
            values += found.tolist()
            advance(len(values))
    drops = (intact - np.array(values)).reshape(len(layers), len(heads))
    return Ablation(target, scale, intact, tuple(map(tuple, drops.tolist())))


def _logits_without(
    item: TransformerInput, part: Part, pairs: Sequence[tuple[int, int] | None]
) -> Tensor:
    """Return a row of logits for each (layer, head) that is switched off, or None for no head."""
    network, hooked = item.network, []

    def switch_off(call: AttentionCall) -> Tensor:
        hooked.append(call.number)
        output = call.output.clone()
        for row, pair in enumerate(pairs):
            if pair and (call.part, call.number) == (part, pair[0]):
                output[row, :, pair[1]] = 0
        return output

    with frozen(network), attention_hook(network, switch_off):
        logits = getattr(forward(network, item.arguments(len(pairs))), "logits", None)
    if not hooked:
        raise ModelError(
            "Head ablation cannot be done on this model: its attention does not go through the "
            "library's attention interface. Leave it out."
        )
    if logits is None:
        raise ModelError(_NO_PREDICTION)
    return torch.as_tensor(logits)


def _predicted_text(
    item: TransformerInput, tokenizer: Any, logits: Tensor, target: Label | None
) -> tuple[str, list[int]]:
    """Return the text and the ids of an encoder-decoder's output, or of a decoder's next token."""
    if not item.network.can_generate():
        raise ModelError(_NO_PREDICTION)
    if item.output is not None:
        if target is not None:
            raise SettingError("This model's prediction is its `output`. Leave `target` out.")
        return item.output, item.output_ids
    if target is None:
        ids = [int(logits[0, -1].argmax())]
    elif isinstance(target, str):
        ids = tokenizer.encode(target, add_special_tokens=False)
    else:
        raise SettingError(f"Give the next token as a text, not as {quote(target)}.")
    if len(ids) != 1:
        raise SettingError(
            f"The target {quote(target)} is {len(ids)} tokens. Give the one token that comes "
            "next, with the space before it."
        )
    return tokenizer.decode(ids), ids
