"""Switching attention heads off, one at a time (Michel et al. 2019)."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from whyso.core.errors import ModelError, SettingError, quote
from whyso.core.internals import Ablation, GradientTarget, Part
from whyso.core.labels import find_label
from whyso.core.model import ModelInfo
from whyso.core.types import Label
from whyso.models.hf.forward import at_rest, forward
from whyso.models.hf.internals.slopes import focused
from whyso.models.hf.internals.subject import Subject, within_memory
from whyso.models.hf.internals.tap import Call, listening

_TOKENS_AT_ONCE = 1_024


class _Prediction(NamedTuple):
    target: Label
    scale: Literal["log-odds", "score", "log-probability"]
    of: Callable[[Tensor], Tensor]


def ablate(
    subject: Subject,
    info: ModelInfo | None,
    tokenizer: Any,
    target: Label | None,
    part: Part,
    layers: Sequence[int],
    heads: Sequence[int],
    advance: Callable[[int], None],
) -> Ablation:
    """`info` describes the model where it is a classifier."""
    logits = _logits(subject, part, [None])
    prediction = (
        _classified(info, logits, target) if info else _written(subject, tokenizer, logits, target)
    )
    intact = float(prediction.of(logits)[0])
    every = [(layer, head) for layer in layers for head in heads]
    step, values = max(1, _TOKENS_AT_ONCE // len(subject.tokens)), []
    for start in range(0, len(every), step):
        values += prediction.of(_logits(subject, part, every[start : start + step])).tolist()
        advance(len(values))
    drops = (intact - np.array(values)).reshape(len(layers), len(heads))
    return Ablation(prediction.target, prediction.scale, intact, tuple(map(tuple, drops.tolist())))


def _logits(subject: Subject, part: Part, off: Sequence[tuple[int, int] | None]) -> Tensor:
    """One row per head that is switched off."""
    heard = []

    def gate(call: Call) -> Tensor:
        heard.append(call.number)
        output = call.output.clone()
        for row, head in enumerate(off):
            if head and (call.part, call.number) == (part, head[0]):
                output[row, :, head[1]] = 0
        return output

    with within_memory(), at_rest(subject.network), listening(subject.network, gate):
        logits = getattr(forward(subject.network, subject.arguments(len(off))), "logits", None)
    if not heard:
        raise ModelError(
            "Head ablation cannot be done on this model: its attention does not go through the "
            "library's attention interface. Leave it out."
        )
    if logits is None:
        raise _no_prediction()
    return torch.as_tensor(logits)


def _classified(info: ModelInfo, logits: Tensor, target: Label | None) -> _Prediction:
    labels = info.labels or ()
    column = int(logits[0].argmax()) if target is None else find_label(labels, target)
    scale: Literal["score", "log-odds"] = "score" if info.output == "score" else "log-odds"
    focus = GradientTarget(column, None, scale)
    return _Prediction(labels[column], scale, lambda x: focused(x.cpu().double(), info.task, focus))


def _written(subject: Subject, tokenizer: Any, logits: Tensor, target: Label | None) -> _Prediction:
    if not subject.network.can_generate():
        raise _no_prediction()
    ids, text = subject.output_ids, subject.output
    if text is not None and target is not None:
        raise SettingError("This model's prediction is its `output`. Leave `target` out.")
    if text is None:
        ids = [int(logits[0, -1].argmax())]
        if not isinstance(target, str | None):
            raise SettingError(f"Give the next token as a text, not as {quote(target)}.")
        if target is not None:
            ids = tokenizer.encode(target, add_special_tokens=False)
        if len(ids) != 1:
            raise SettingError(
                f"The target {quote(target)} is {len(ids)} tokens. Give the one token that comes "
                "next, with the space before it."
            )
        text = tokenizer.decode(ids)

    def chance(each: Tensor) -> Tensor:
        logs = each[:, -len(ids) :].float().log_softmax(dim=-1)
        return logs[:, torch.arange(len(ids)), ids].cpu().double().sum(dim=1)

    return _Prediction(text, "log-probability", chance)


def _no_prediction() -> ModelError:
    return ModelError(
        "Head ablation needs a prediction, and this model makes none for a whole text. Use a "
        "classifier or a model that generates, or leave it out."
    )
