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
class Classes:
    """`columns` holds the model's column for each label, or the one that yes and no are about."""

    labels: tuple[Label, ...]
    own: ModelLabels  # The model's names for its columns.
    columns: tuple[int, ...]
    decision_rule: DecisionRule

    @classmethod
    def of(cls, model: ModelRecord, own: ModelLabels, target: Label | None) -> "Classes":
        names = own.names
        if (decider := DecisionRule.of(model)) is None:
            raise ModelError(
                "An audit counts decisions, and this model's scores do not tell them. Declare the "
                "score from which it says yes, with threshold= or --threshold."
            )
        if decider.exclusive:
            if target is not None or (decider.threshold is not None and len(names) != 2):
                raise SettingError(
                    "This model's labels exclude each other, so all are audited together, by the "
                    "highest score. Leave out the target, and for over two labels the threshold."
                )
            return cls(names, own, (*range(len(names)),), decider)
        if target is None and len(names) > 1:
            raise SettingError(
                "This model decides each label on its own. Name the one to audit with target= or "
                f"--target, from: {quote_all(names)}."
            )
        column = 0 if target is None else find_label(names, target)
        name = names[column]
        labels = (f"not {name}", name) if isinstance(name, str) else ("no", "yes")
        return cls(labels, own, (column,), decider)

    @property
    def target(self) -> Label | None:
        """What each row's explanation is about, where that is not its decision."""
        return self.own.names[self.columns[0]] if len(self.columns) == 1 else None

    def like(self, other: "Classes") -> "Classes":
        """The same decisions, under the other's labels and in their order."""
        if len(self.columns) == len(other.columns) == 1:
            return replace(self, labels=other.labels)
        if len(self.columns) == len(other.columns):
            ours = [*map(other.own.find, self.labels)]
            theirs = [*map(self.own.find, other.labels)]
            everything = {*range(len(self.labels))}
            if {*ours} == everything:
                theirs = [*map(ours.index, range(len(ours)))]
            if {*theirs} == everything:
                return replace(self, labels=other.labels, columns=tuple(at or 0 for at in theirs))
        raise ModelError(
            f"The two models' labels do not match: {quote_all(other.labels)} against "
            f"{quote_all(self.labels)}. Give them the same names with whyso.model(..., labels=[...])."
        )

    def margins(self, scores: Scores) -> Floats:
        """Above 0 for the label that is decided: (inputs, labels)."""
        leads = self.decision_rule.margins(scores)[:, self.columns]
        return leads * [-1, 1] if len(self.columns) == 1 else leads

    def decide(self, scores: Scores) -> Indices:
        decided = np.nan_to_num(self.margins(scores)).argmax(axis=1)
        return np.where(np.isnan(scores).any(axis=1), UNKNOWN, decided)

    def support(self, scores: Scores) -> Floats:
        """Each label's probability, or else its score: (inputs, labels)."""
        own = scores[:, self.columns]
        return (
            np.hstack([self.decision_rule.probabilities - own, own])
            if len(self.columns) == 1
            else own
        )

    def weights(self, why: Explanation) -> Floats:
        """(features, labels). Of very many labels, those that were not explained get 0."""
        if len(self.columns) == 1:
            return np.outer(why.weights, [-1, 1])
        values = np.zeros((len(why.labels), len(why.features)))
        values[[why.labels.index(target) for target in why.targets]] = why.values
        return values[[why.labels.index(self.own.names[at]) for at in self.columns]].T
