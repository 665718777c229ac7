"""The result of every method."""

import os
from types import ModuleType
from typing import TYPE_CHECKING, Literal

import numpy as np
from msgspec import Struct

from whyso.core.document import Document, Form
from whyso.core.errors import brief
from whyso.core.records import (
    Evidence,
    Feature,
    Field,
    ModelRecord,
    Notice,
    RankedFeature,
    Run,
    Trust,
    Weights,
    same_label,
)
from whyso.core.settings import check_count
from whyso.core.types import Floats, Input, Label, Scale

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = "whyso.explanation"
VERSION = 1


class Explanation(Struct, frozen=True, kw_only=True):
    """What mattered to a model's answer, with the evidence and a verdict on how far to believe it.

    It holds plain data only, never the model.
    """

    format: Literal["whyso.explanation"] = "whyso.explanation"
    version: Literal[1] = 1
    form: Form
    fields: tuple[Field, ...]
    features: tuple[Feature, ...]
    labels: tuple[Label, ...]
    scores: tuple[float, ...]
    targets: tuple[Label, ...]
    target: Label
    versus: Label | None
    body: Weights
    evidence: tuple[Evidence, ...]
    trust: Trust
    warnings: tuple[Notice, ...]
    calls: int
    model: ModelRecord
    run: Run

    @property
    def input(self) -> Input:
        """The input, in the form in which it was given."""
        return self._document().input

    @property
    def prediction(self) -> dict[Label, float]:
        """The model's own score for each label, on the untouched input."""
        return dict(zip(self.labels, self.scores, strict=True))

    @property
    def scale(self) -> Scale:
        """What a weight measures."""
        return self.body.scale

    @property
    def values(self) -> Floats:
        """The weights for every target: (targets, features)."""
        return np.array(self.body.values)

    @property
    def weights(self) -> Floats:
        """One weight per feature. Positive supports `target`."""
        return np.array(self.body.values[self._row()])

    @property
    def stderr(self) -> Floats | None:
        """The sampling error of each weight, or None for a method that does not sample."""
        return None if self.body.stderr is None else np.array(self.body.stderr[self._row()])

    def top(self, k: int = 10) -> list[RankedFeature]:
        """The k features with the largest weights, of either sign, largest first."""
        k = check_count("k", k, least=0)
        weights, stderr = self.weights, self.stderr
        ranked = []
        for index in np.argsort(-np.abs(weights), kind="stable")[:k].tolist():
            feature = self.features[index]
            error = None if stderr is None else float(stderr[index])
            weight = float(weights[index])
            ranked.append(
                RankedFeature(feature.text, feature.field, feature.spans, index, weight, error)
            )
        return ranked

    def edited(self, evidence: Evidence) -> Input:
        """The input that the model was given for one piece of evidence."""
        return self._document().assemble(evidence.values)

    def to_frame(self) -> "DataFrame":
        """A pandas data frame with one row per feature, in reading order."""
        frame: DataFrame = _views().to_frame(self)
        return frame

    def save(
        self, path: str | os.PathLike[str], *, theme: Literal["auto", "light", "dark"] = "auto"
    ) -> None:
        """Write a .html, .json, .csv, .png, .svg or .txt file. `whyso.load` opens the .json."""
        _views().save(self, path, theme=theme)

    def __str__(self) -> str:
        return str(_views().for_stdout(self))

    def __repr__(self) -> str:
        top = ", ".join(f"{brief(each.text, 24)} {each.weight:+.3g}" for each in self.top(3))
        return f"<Explanation of {brief(self.target)}, {self.trust.level}: {top}>"

    def _repr_html_(self) -> str:
        return str(_views().for_notebook(self))

    def _document(self) -> Document:
        names, values = zip(*((field.name, field.value) for field in self.fields), strict=True)
        return Document(self.form, names, values)

    def _row(self) -> int:
        return next(i for i, each in enumerate(self.targets) if same_label(each, self.target))


def _views() -> ModuleType:
    # The one import that points upward: an explanation draws itself.
    from whyso import views

    return views
