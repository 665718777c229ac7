"""The options that a user declares for a model."""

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
from whyso.core.types import FieldName, Label, Task
from whyso.models.labels import match_labels, rename_labels

TASKS = (*get_args(Task), "similarity")


@dataclass(frozen=True)
class ModelOptions:
    """The keyword arguments of `whyso.model`, validated, as a model plug-in receives them.

    A plug-in builds a `ModelInfo` from what it knows of its model, and passes it to `apply_to`,
    which applies the options that concern every model. It should use or refuse the others. None
    means that the user left the choice to the model.

    Attributes:
        labels: The name of each score, in order.
        task: "single-label", "multi-label", "regression", "generation" or "similarity".
        hypothesis_template: The hypothesis of a zero-shot model, as in "This example is {}.".
        batch_size: The most inputs per call.
        mask_token: What replaces a feature under `removal="mask"`.
        device: Where a network is to run, such as "cpu" or "cuda".
        stand_ins: What each named field becomes when it is left out.
        threshold: The score from which a label counts as decided.
        windows: Whether to read a text that is over the model's limit in windows.
        full_precision: Whether edits must never be scored in 16 bits.
        template: The prompt of a language model, as a text or as chat messages.
        max_tokens: The most tokens that a language model generates.
        renamed: New names for the model's own labels, where the user gave `labels` as a mapping.
            `labels` is then None.
        revision: The branch, tag or commit of a hub name.
        dtype: The number format in which a model given by name is loaded, such as "bfloat16".
        device_map: How a model given by name is spread over devices, as transformers takes it.
        allow_pickle: Whether the user allows pickles to be loaded, which can run code.
        verdict: Where a judge's verdict is in its reply: a JSON key, a pattern or a function.
        pairwise: For a pairwise judge, the field that each label points at.

    Raises:
        SettingError: If an option is of the wrong type or out of range.

    Examples:
        >>> from whyso.plugins import ModelInfo, ModelOptions
        >>> options = ModelOptions(renamed={"neg": "bad", "pos": "good"}, batch_size=8)
        >>> info = options.apply_to(ModelInfo("a lexicon", labels=("neg", "pos")))
        >>> info.labels, info.batch_size
        (('bad', 'good'), 8)
    """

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
    renamed: Mapping[Any, Label] | None = None
    revision: str | None = None
    dtype: str | None = None
    device_map: str | Mapping[str, str | int] | None = None
    allow_pickle: bool = False
    verdict: Any = None
    pairwise: Mapping[Label, FieldName] | None = None

    def __post_init__(self) -> None:
        if self.task is not None and self.task not in TASKS:
            raise unknown_choice("task", self.task, TASKS)
        if self.max_tokens is not None:
            check_count("max_tokens", self.max_tokens, least=1)
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size, least=1)
        if self.threshold is not None:
            check_between("threshold", self.threshold, -np.inf, np.inf)
        for name in ("windows", "full_precision", "allow_pickle"):
            if not isinstance(value := getattr(self, name), bool):
                raise SettingError(f"{name} must be True or False, not {quote(value)}.")
        if self.mask_token is not None and not isinstance(self.mask_token, str):
            raise SettingError(f"mask_token must be a text, not {quote(self.mask_token)}.")
        if self.stand_ins is not None and not isinstance(self.stand_ins, Mapping):
            raise SettingError(
                f'stand_ins must be a mapping like {{"stars": 3}}, not {quote(self.stand_ins)}.'
            )
        named = self.pairwise
        if named is not None and not (
            isinstance(named, Mapping) and len({*map(str, named.values())}) in (0, 2)
        ):
            raise SettingError(
                "pairwise must map labels to two fields, as in "
                f'{{"A": "answer_a", "B": "answer_b"}}, not {quote(named)}.'
            )

    @property
    def is_prompted(self) -> bool:
        """Whether a language model is to choose among labels."""
        return self.template is not None and self.labels is not None

    def apply_to(self, info: ModelInfo) -> ModelInfo:
        """Return a model's own description with the user's options applied.

        They are `labels`, `renamed`, `task`, `batch_size`, `mask_token`, `threshold`, `stand_ins`,
        `pairwise` and, for the record only, `template`.

        Raises:
            SettingError: If the user's labels cannot be matched to the model's own.
        """
        names, ids = info.labels, info.label_ids
        if self.renamed:
            names, ids = rename_labels(info, self.renamed)
        elif self.labels:
            names, ids = match_labels(info, self.labels)
            if self.threshold is not None and len(self.labels) == 2 and names != self.labels:
                raise SettingError(
                    f"A threshold is for the second of two labels, and the model's order is "
                    f"{quote_all(info.labels or ())}. Give `labels` in that order, or leave it out."
                )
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
            pairwise=info.pairwise if self.pairwise is None else dict(self.pairwise),
        )

    def refuse_transformer_options(self, kind: str) -> None:
        """Raise a `SettingError` for an option that only a transformers model has.

        `kind` names this model in the message, as in "a function".
        """
        if self.task in ("generation", "similarity"):
            raise SettingError(f"The task {self.task!r} is for transformers models, not {kind}.")
        if name := self._first_given("hypothesis_template device windows template max_tokens"):
            raise SettingError(f"{name} is for transformers models, not {kind}. Leave it out.")

    def refuse(self, kind: str, names: str) -> None:
        """Raise a `SettingError` for any of these options, which would else be ignored.

        Args:
            kind: What completes "A model that ..." in the message, as in "writes text".
            names: The names of the options, with spaces between them.
        """
        if name := self._first_given(names):
            raise SettingError(f"A model that {kind} takes no {name}. Leave it out.")

    def _first_given(self, names: str) -> str | None:
        defaults = ModelOptions()
        return next((x for x in names.split() if getattr(self, x) != getattr(defaults, x)), None)
