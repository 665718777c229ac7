"""What a user can declare about a model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from whyso.core.document import plain
from whyso.core.errors import SettingError, quote, quote_all, unknown_choice
from whyso.core.model import ModelInfo
from whyso.core.records import Value
from whyso.core.settings import check_between, check_count
from whyso.core.types import Label, Task
from whyso.models.labels import NamedLabels, match_labels, rename_labels

TASKS = (*get_args(Task), "similarity")


@dataclass(frozen=True)
class ModelOptions:
    """The arguments of `whyso.model`, checked. None leaves the choice to the model."""

    labels: tuple[Label, ...] | None = None
    task: Task | Literal["similarity"] | None = None
    hypothesis_template: str | None = None
    batch_size: int | None = None
    mask_token: str | None = None
    device: str | None = None
    stand_ins: Mapping[str, Value] | None = None
    threshold: float | None = None
    windows: bool = False
    full_precision: bool = False
    template: Any = None
    max_tokens: int | None = None
    renamed: Mapping[Any, Label] | None = None  # `labels`, where it was given as a mapping.

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in TASKS:
            raise unknown_choice("task", self.task, TASKS)
        if self.max_tokens is not None:
            check_count("max_tokens", self.max_tokens, least=1)
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size, least=1)
        if self.threshold is not None:
            check_between("threshold", self.threshold, -np.inf, np.inf)
        for name in ("windows", "full_precision"):
            if not isinstance(value := getattr(self, name), bool):
                raise SettingError(f"{name} must be True or False, not {quote(value)}.")
        if self.mask_token is not None and not isinstance(self.mask_token, str):
            raise SettingError(f"mask_token must be a text, not {quote(self.mask_token)}.")
        if self.stand_ins is not None and not isinstance(self.stand_ins, Mapping):
            raise SettingError(
                f'stand_ins must be a mapping like {{"stars": 3}}, not {quote(self.stand_ins)}.'
            )

    @property
    def is_prompted(self) -> bool:
        """Whether a language model is to choose among labels."""
        return self.template is not None and self.labels is not None

    def over(self, info: ModelInfo) -> ModelInfo:
        """What the model says of itself, with what the user declared on top."""
        names, ids = self._named(info)
        template = json.dumps(self.template) if isinstance(self.template, list) else self.template
        return replace(
            info,
            labels=names,
            label_ids=ids,
            task=info.task if self.task in (None, "similarity") else self.task,
            provenance=replace(info.provenance, template=template),
            batch_size=self.batch_size or info.batch_size,
            mask_token=self.mask_token or info.mask_token,
            threshold=info.threshold if self.threshold is None else float(self.threshold),
            stand_ins={name: plain(name, value) for name, value in (self.stand_ins or {}).items()},
        )

    def refuse_neural(self, kind: str) -> None:
        """Refuse the options that only a transformers model has."""
        if self.task in ("generation", "similarity"):
            raise SettingError(f"The task {self.task!r} is for transformers models, not {kind}.")
        for name in self._given("hypothesis_template device windows template max_tokens"):
            raise SettingError(f"{name} is for transformers models, not {kind}. Leave it out.")

    def refuse(self, kind: str, names: str) -> None:
        """Refuse options that would else be ignored."""
        for name in self._given(names):
            raise SettingError(f"A model that {kind} takes no {name}. Leave it out.")

    def _named(self, info: ModelInfo) -> NamedLabels:
        if self.renamed:
            return rename_labels(info, self.renamed)
        if not self.labels:
            return NamedLabels(info.labels, info.label_ids)
        named = match_labels(info, self.labels)
        if self.threshold is not None and len(self.labels) == 2 and named.names != self.labels:
            raise SettingError(
                f"A threshold is for the second of two labels, and the model's order is "
                f"{quote_all(info.labels or ())}. Give `labels` in that order, or leave it out."
            )
        return named

    def _given(self, names: str) -> list[str]:
        usual = ModelOptions()
        return [name for name in names.split() if getattr(self, name) != getattr(usual, name)]
