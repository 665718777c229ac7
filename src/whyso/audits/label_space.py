"""The decisions that an audit counts: one label of several, or yes and no on one."""

from dataclasses import dataclass, replace

import numpy as np

from whyso.core.decision import DecisionRule
from whyso.core.errors import ModelError, SettingError, quote_all
from whyso.core.explanation import Explanation
from whyso.core.labels import find_label
from whyso.core.records import ModelRecord
from whyso.core.types import Floats, Indices, Label, Scores
from whyso.data.labels import ModelLabels

UNKNOWN = -1  # In place of a label: a row has none, or the model failed on it.


@dataclass(frozen=True)
class LabelSpace:
    """The labels of an audit, which exclude each other, and how a model's scores map to them.

    Attributes:
        labels: The model's own, or no and yes for one label that it decides on its own.
        model_labels: The model's names for its columns.
        columns: The model's column for each label, or the one that no and yes are about.
    """

    labels: tuple[Label, ...]
    model_labels: ModelLabels
    columns: tuple[int, ...]
    decision_rule: DecisionRule

    @classmethod
    def of(
        cls, model: ModelRecord, model_labels: ModelLabels, target: Label | None
    ) -> "LabelSpace":
        """Return a model's label space, or raise where it has none or `target` does not suit it."""
        names = model_labels.names
        if (rule := DecisionRule.of(model)) is None:
            raise ModelError(
                "An audit counts decisions, and this model's scores do not tell them. Declare the "
                "score from which it says yes, with threshold= or --threshold."
            )
        if rule.exclusive:
            if target is not None or (rule.threshold is not None and len(names) != 2):
                raise SettingError(
                    "This model's labels exclude each other, so all are audited together, by the "
                    "highest score. Leave out the target, and for over two labels the threshold."
                )
            return cls(names, model_labels, tuple(range(len(names))), rule)
        if target is None and len(names) > 1:
            raise SettingError(
                "This model decides each label on its own. Name the one to audit with target= or "
                f"--target, from: {quote_all(names)}."
            )
        column = 0 if target is None else find_label(names, target)
        name = names[column]
        labels = (f"not {name}", name) if isinstance(name, str) else ("no", "yes")
        return cls(labels, model_labels, (column,), rule)

    @property
    def target(self) -> Label | None:
        """The label that no and yes are about, or None where the labels are the model's own."""
        return self.model_labels.names[self.columns[0]] if len(self.columns) == 1 else None

    def name(self, label: int) -> Label | None:
        """Return the label at a position, or None for `UNKNOWN`."""
        return None if label == UNKNOWN else self.labels[label]

    def aligned_with(self, other: "LabelSpace") -> "LabelSpace":
        """Return the same decisions under another space's labels, and in their order."""
        if len(self.columns) == len(other.columns) == 1:
            return replace(self, labels=other.labels)
        if len(self.columns) == len(other.columns):
            every = range(len(self.labels))
            in_other = [other.model_labels.find(label) for label in self.labels]
            columns = [self.model_labels.find(label) for label in other.labels]
            if set(in_other) == set(every):
                columns = [in_other.index(at) for at in every]
            if set(columns) == set(every):
                return replace(self, labels=other.labels, columns=tuple(at or 0 for at in columns))
        raise ModelError(
            f"The two models' labels do not match: {quote_all(other.labels)} against "
            f"{quote_all(self.labels)}. Give them the same names with "
            "whyso.model(..., labels=[...])."
        )

    def margins(self, scores: Scores) -> Floats:
        """Return each label's margin, which is above 0 where it is decided: (inputs, labels)."""
        margins = self.decision_rule.margins(scores)[:, self.columns]
        return margins if self.target is None else margins * [-1, 1]

    def decide(self, scores: Scores) -> Indices:
        """Return the label that each row of scores decides, or `UNKNOWN` for a row of NaN."""
        decided = np.nan_to_num(self.margins(scores)).argmax(axis=1)
        return np.where(np.isnan(scores).any(axis=1), UNKNOWN, decided)

    def label_scores(self, scores: Scores) -> Floats:
        """Return each label's probability, or else its score: (inputs, labels)."""
        own = scores[:, self.columns]
        if self.target is None:
            return own
        return np.hstack([1 - own if self.decision_rule.probabilities else 0 - own, own])

    def weights(self, why: Explanation) -> Floats:
        """Return an explanation's weights as (features, labels): 0 for a label not explained."""
        if self.target is not None:
            return np.outer(why.weights, [-1, 1])
        values = np.zeros((len(why.labels), len(why.features)))
        values[[why.labels.index(target) for target in why.targets]] = why.values
        return values[[why.labels.index(self.model_labels.names[at]) for at in self.columns]].T
