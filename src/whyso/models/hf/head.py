"""What a classifier's outputs are: its task, its labels, and the way from logits to scores."""

from typing import Any

from scipy.special import expit, softmax

from whyso.core.errors import SettingError
from whyso.core.model import ModelInfo
from whyso.core.types import Floats, Label, Scores, Task
from whyso.models.hf import health
from whyso.models.hf.loading import Checkpoint
from whyso.models.options import Options


def describe(checkpoint: Checkpoint, options: Options, **more: Any) -> ModelInfo:
    """What the network says of itself, with what the user declared on top."""
    config = checkpoint.network.config
    if options.task in ("generation", "similarity") or options.template or options.max_tokens:
        raise SettingError(
            f"{type(checkpoint.network).__name__} is a classifier. A template, max_tokens and that "
            "task are for a language model."
        )
    task = options.task or _task(config)
    return options.over(
        identified(
            checkpoint,
            labels=None if options.hypothesis_template else _labels(config),
            task=task,
            output="score" if task == "regression" else "probability",
            hypothesis_template=options.hypothesis_template,
            windows=options.windows,
            **more,
        )
    )


def identified(checkpoint: Checkpoint, **more: Any) -> ModelInfo:
    """What holds for a network with any head."""
    network = checkpoint.network
    return ModelInfo(
        name=str(network.name_or_path or type(network).__name__),
        revision=getattr(network.config, "_commit_hash", None),
        precision=health.precision(checkpoint),
        device=network.device.type,
        steady=True,
        size=sum(each.nbytes for each in network.parameters()),
        libraries=("torch", "transformers"),
        **more,
    )


def activate(logits: Floats, task: Task | None) -> Scores:
    """In float64, so that a confident probability keeps its log-odds."""
    if task == "regression":
        return logits
    return expit(logits) if task == "multi-label" else softmax(logits, axis=1)


def _task(config: Any) -> Task:
    if config.problem_type == "regression":
        return "regression"
    apart = config.problem_type == "multi_label_classification" or config.num_labels == 1
    return "multi-label" if apart else "single-label"


def _labels(config: Any) -> tuple[Label, ...]:
    names = [str(config.id2label.get(column, column)) for column in range(config.num_labels)]
    return tuple(
        name if names.count(name) == 1 else f"{name} ({column})"
        for column, name in enumerate(names)
    )
