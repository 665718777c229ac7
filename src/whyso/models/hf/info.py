"""The `ModelInfo` of a network: its name, precision, task and labels."""

from dataclasses import replace
from typing import Any

from scipy.special import expit, softmax

from whyso.core.errors import SettingError
from whyso.core.model import ModelInfo, Provenance, Runtime
from whyso.core.types import Floats, Label, Scores
from whyso.models.hf.checkpoint import Checkpoint
from whyso.models.hf.placement import device_of
from whyso.models.options import ModelOptions
from whyso.models.torch.running import dtype_name

DEFAULT_HYPOTHESIS = "This example is {}."
_TASK_OF_PROBLEM = {"regression": "regression", "multi_label_classification": "multi-label"}
_LEGACY_ACTIVATION = "sbert_ce_default_activation_function"


def network_info(
    checkpoint: Checkpoint, name: str | None = None, libraries: tuple[str, ...] = (), **fields: Any
) -> ModelInfo:
    """Describe a network with any head. `libraries` are those beyond torch and transformers."""
    network = checkpoint.network
    libraries += ("peft",) if hasattr(network, "peft_config") else ()
    return ModelInfo(
        name=name or checkpoint.name or str(network.name_or_path or type(network).__name__),
        runtime=Runtime(
            determinism="likely",
            device=device_of(network).type,
            precision=dtype_name(network.dtype),
            weight_bytes=sum(each.nbytes for each in network.parameters()),
        ),
        provenance=Provenance(checkpoint.revision, ("torch", "transformers", *libraries)),
        **fields,
    )


def classifier_info(
    checkpoint: Checkpoint, options: ModelOptions, raw_logits: bool = False, **fields: Any
) -> ModelInfo:
    """Describe a classifier from its configuration, with what the user declared on top.

    With `raw_logits`, its scores are its logits, whatever the task.
    """
    network = checkpoint.network
    if options.task in ("generation", "similarity") or options.template or options.max_tokens:
        raise SettingError(
            f"{type(network).__name__} is a classifier. A template, max_tokens and that task are "
            "for a language model."
        )
    labels, problem = label_names(network.config), network.config.problem_type
    usual_task = "multi-label" if len(labels) == 1 else "single-label"
    task = options.task or _TASK_OF_PROBLEM.get(problem, usual_task)
    if options.hypothesis_template is None:
        if options.labels and len(options.labels) != len(labels):
            raise SettingError(
                f"The model has {len(labels)} output(s), and {len(options.labels)} label(s) were "
                "given. Name each output, or for zero-shot add a hypothesis template "
                f"({DEFAULT_HYPOTHESIS!r})."
            )
        if options.task == "single-label" and len(labels) == 1:
            raise SettingError('A model with one output is "multi-label" or "regression".')
        fields["labels"] = labels
        # An index names a class. It names neither a regression's output nor a label's absence.
        if task != "regression" and len(labels) > 1:
            fields["label_ids"] = tuple(range(len(labels)))
    output = "score" if raw_logits or task == "regression" else "probability"
    info = network_info(checkpoint, task=task, output=output, **fields)
    provenance = replace(
        info.provenance, hypothesis_template=options.hypothesis_template, windows=options.windows
    )
    return options.apply_to(replace(info, provenance=provenance))


def scores_from_logits(logits: Floats, info: ModelInfo) -> Scores:
    """Apply the task's activation, in float64 so that a high probability keeps its log-odds."""
    if info.output == "score":
        return logits
    return expit(logits) if info.task == "multi-label" else softmax(logits, axis=1)


def label_names(config: Any) -> tuple[Label, ...]:
    """Return the names of the outputs, in order. A name that is repeated gets its index."""
    names = [str(config.id2label.get(column, column)) for column in range(config.num_labels)]
    return tuple(
        name if names.count(name) == 1 else f"{name} ({column})"
        for column, name in enumerate(names)
    )


def unknown_token(tokenizer: Any) -> str | None:
    """Return the unknown token, unless it also ends a text, as GPT-2's does."""
    token: str | None = tokenizer.unk_token
    return None if token == tokenizer.eos_token else token


def named_activation(config: Any) -> str | None:
    """Return the import path of the activation that a cross-encoder's configuration names."""
    named = getattr(config, "sentence_transformers", {}).get("activation_fn")
    return named or getattr(config, _LEGACY_ACTIVATION, None)
