"""What a user can declare about a model."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from whyso.core.document import plain
from whyso.core.errors import SettingError, brief, listing, unknown
from whyso.core.model import ModelInfo
from whyso.core.records import Value
from whyso.core.settings import check_between, check_count
from whyso.core.types import Label, Task

TASKS = (*get_args(Task), "similarity")


@dataclass(frozen=True)
class Options:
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

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        if self.max_tokens is not None:
            check_count("max_tokens", self.max_tokens, least=1)
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size, least=1)
        if self.threshold is not None:
            check_between("threshold", self.threshold, -np.inf, np.inf)
        for name in ("windows", "full_precision"):
            if not isinstance(value := getattr(self, name), bool):
                raise SettingError(f"{name} must be True or False, not {brief(value)}.")
        if self.mask_token is not None and not isinstance(self.mask_token, str):
            raise SettingError(f"mask_token must be a text, not {brief(self.mask_token)}.")
        if self.stand_ins is not None and not isinstance(self.stand_ins, Mapping):
            raise SettingError(
                f'stand_ins must be a mapping like {{"stars": 3}}, not {brief(self.stand_ins)}.'
            )

    @property
    def is_prompted(self) -> bool:
        """Whether a language model is to choose among labels."""
        return self.template is not None and self.labels is not None

    def over(self, info: ModelInfo) -> ModelInfo:
        """What the model says of itself, with what the user declared on top."""
        pairs = zip(self.labels or (), info.labels or (), strict=False)
        if any(given != own and given in (info.labels or ()) for given, own in pairs):
            raise SettingError(
                f"The model's own labels are {listing(info.labels or ())}, in that order. "
                "Give them in that order, give other names, or leave `labels` out."
            )
        return replace(
            info,
            labels=self.labels or info.labels,
            task=info.task if self.task in (None, "similarity") else self.task,
            template=json.dumps(self.template)
            if isinstance(self.template, list)
            else self.template,
            batch_size=self.batch_size or info.batch_size,
            mask_token=self.mask_token or info.mask_token,
            threshold=None if self.threshold is None else float(self.threshold),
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

    def _given(self, names: str) -> list[str]:
        usual = Options()
        return [name for name in names.split() if getattr(self, name) != getattr(usual, name)]


def as_labels(given: Any) -> tuple[Label, ...]:
    """Labels as plain Python values, each once."""
    if isinstance(given, str | set | dict) or not hasattr(given, "__iter__"):
        raise SettingError(f"labels must be a list, in the order of the scores: {brief(given)}.")
    plain = (label.item() if isinstance(label, np.generic) else label for label in given)
    labels = tuple(x if type(x) in (str, int, float, bool) else str(x) for x in plain)
    if not labels or len(set(labels)) < len(labels):
        raise SettingError(f"Give at least one label, and each only once, not {brief(labels)}.")
    return labels
