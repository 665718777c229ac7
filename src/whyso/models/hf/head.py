"""What a classifier's outputs are: its task, its labels, and the way from logits to scores."""

from typing import Any

from scipy.special import expit, softmax

from whyso.core.errors import SettingError
from whyso.core.model import ModelInfo, Provenance
from whyso.core.types import Floats, Label, Scores, Task
from whyso.models.hf import health
from whyso.models.hf.loading import Checkpoint
from whyso.models.options import ModelOptions

DEFAULT_TEMPLATE = "This example is {}."


def describe(
    checkpoint: Checkpoint, options: ModelOptions, *, raw: bool = False, **more: Any
) -> ModelInfo:
    """What the network says of itself, with what the user declared on top.

    With `raw`, its scores are its logits, whatever the task.
    """
    config = checkpoint.network.config
    if options.task in ("generation", "similarity") or options.template or options.max_tokens:
        raise SettingError(
            f"{type(checkpoint.network).__name__} is a classifier. A template, max_tokens and that "
            "task are for a language model."
        )
    task, labels = options.task or _task(config), labels_of(config)
    if options.hypothesis_template is None:
        _check_outputs(len(labels), options)
    # An index names a class. It names neither a regression's output nor a lone label's absence.
    indexed = options.hypothesis_template is None and task != "regression" and len(labels) > 1
    return options.over(
        identified(
            checkpoint,
            options,
            labels=None if options.hypothesis_template else labels,
            label_ids=(*range(len(labels)),) if indexed else None,
            task=task,
            output="score" if raw or task == "regression" else "probability",
            **more,
        )
    )


def identified(
    checkpoint: Checkpoint, options: ModelOptions | None = None, **more: Any
) -> ModelInfo:
    """What holds for a network with any head."""
    network = checkpoint.network
    return ModelInfo(
        name=str(network.name_or_path or type(network).__name__),
        runtime=health.runtime_of(network),
        provenance=Provenance(
            revision=getattr(network.config, "_commit_hash", None),
            libraries=("torch", "transformers"),
            hypothesis_template=options.hypothesis_template if options else None,
            windows=bool(options and options.windows),
        ),
        **more,
    )


def activate(logits: Floats, info: ModelInfo) -> Scores:
    """In float64, so that a confident probability keeps its log-odds."""
    if info.output == "score":
        return logits
    return expit(logits) if info.task == "multi-label" else softmax(logits, axis=1)


def _check_outputs(count: int, options: ModelOptions) -> None:
    if options.labels and len(options.labels) != count:
        raise SettingError(
            f"The model has {count} output(s), and {len(options.labels)} label(s) were given. "
            f"Name each output, or for zero-shot add a hypothesis template ({DEFAULT_TEMPLATE!r})."
        )
    if options.task == "single-label" and count == 1:
        raise SettingError('A model with one output is "multi-label" or "regression".')


def _task(config: Any) -> Task:
    if config.problem_type == "regression":
        return "regression"
    apart = config.problem_type == "multi_label_classification" or config.num_labels == 1
    return "multi-label" if apart else "single-label"


def labels_of(config: Any) -> tuple[Label, ...]:
    """The names of the outputs, in order. One that is repeated gets its index."""
    names = [str(config.id2label.get(column, column)) for column in range(config.num_labels)]
    return tuple(
        name if names.count(name) == 1 else f"{name} ({column})"
        for column, name in enumerate(names)
    )
