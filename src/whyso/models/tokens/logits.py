"""Making labelled scores of a network's output."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from whyso.core.errors import ModelError
from whyso.core.model import ModelInfo
from whyso.core.types import Floats, Scores, Task

_TASK_OF_PROBLEM: dict[Any, Task] = {
    "regression": "regression",
    "multi_label_classification": "multi-label",
}


def as_rows(output: Floats, count: int) -> Floats:
    """Return the output for a batch with one row per input, also where it was squeezed."""
    if output.ndim < 2 and (count == 1 or output.size == count):
        return output.reshape(count, -1)
    if output.ndim != 2 or len(output) != count:
        raise ModelError(
            f"The model gave {count} input(s) an output of the shape {output.shape}, not one row "
            "of logits each. For a tagger or a language model, give the transformers model."
        )
    return output


def sum_to_one(outputs: Floats) -> bool:
    """Tell whether outputs have been through a softmax already."""
    sums_agree = np.abs(outputs.sum(axis=1) - 1).max() < 1e-4
    return bool(outputs.shape[1] > 1 and outputs.min() >= 0 and sums_agree)


def with_config(info: ModelInfo, config: Mapping[str, Any], width: int) -> ModelInfo:
    """Add the labels and the task that a transformers configuration gives `width` outputs."""
    own = {int(column): str(name) for column, name in (config.get("id2label") or {}).items()}
    if own and len(own) != width:
        raise ModelError(
            f"The model has {width} output(s), and its configuration names {len(own)} label(s). "
            "Put the config.json of this model beside it."
        )
    names = [own.get(column, f"LABEL_{column}") for column in range(width)]
    labels = [x if names.count(x) == 1 else f"{x} ({column})" for column, x in enumerate(names)]
    usual: Task = "multi-label" if width == 1 else "single-label"
    task = _TASK_OF_PROBLEM.get(config.get("problem_type"), usual)
    ids = (*range(width),) if width > 1 and task != "regression" else None
    return replace(
        info, labels=(*labels,) if config else (*range(width),), label_ids=ids, task=task
    )


def activate(logits: Floats, task: Task | None) -> Scores:
    """Return the probabilities of logits: a sigmoid of each, or a softmax over several."""
    from scipy.special import expit, softmax

    if logits.shape[1] == 1 and task == "single-label":
        raise ModelError('A model with one output is "multi-label" or "regression".')
    is_sigmoid = task == "multi-label" or logits.shape[1] == 1
    return expit(logits) if is_sigmoid else softmax(logits, axis=1)
