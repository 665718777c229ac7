"""How a model's scores become a decision."""

from dataclasses import dataclass

import numpy as np

from whyso.core.errors import SettingError
from whyso.core.records import ModelRecord
from whyso.core.types import Floats, Scores

TINY = 1e-300  # Turns "at least 0" into "above 0".


@dataclass(frozen=True)
class DecisionRule:
    """The rule that decides: the highest score wins, or each score is set against a threshold.

    Attributes:
        exclusive: Whether exactly one label is decided.
        probabilities: Whether the scores are probabilities.
        threshold: The score from which a label is decided, or None where the highest wins.
        has_remainder: Whether the last label stands for many others together, and so never wins.
    """

    exclusive: bool
    probabilities: bool
    threshold: float | None
    has_remainder: bool = False

    @classmethod
    def of(cls, model: ModelRecord) -> "DecisionRule | None":
        """Return a model's rule, or None where its scores alone do not tell the decision."""
        exclusive, probabilities = model.task == "single-label", model.output == "probability"
        threshold = model.threshold
        if threshold is None:
            usual = {"probability": 0.5, "margin": 0.0}.get(model.output)
            if (
                model.own_threshold
                or model.task == "regression"
                or not (exclusive or usual is not None)
            ):
                return None
            threshold = None if exclusive else usual
        return cls(exclusive, probabilities, threshold, model.has_remainder is True)

    def margins(self, scores: Scores) -> Floats:
        """Return each label's margin, which is above 0 just where the label is decided.

        Probabilities are compared as logarithms, which go on moving where a model is all but sure.
        """
        if self.has_remainder:
            scores = np.column_stack([scores[:, :-1], np.zeros(len(scores))])
        if self.threshold is None:
            levels = self.levels(scores)
            ranked = np.sort(levels, axis=1)
            best, second = ranked[:, -1:], ranked[:, -2:][:, :1]
            # As in numpy and scikit-learn, a tie goes to the earlier label.
            first = np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
            return np.where(first, best - second + TINY, levels - best - TINY)
        gaps = np.abs(self.odds(scores) - self.odds(np.array(self.threshold))) + TINY
        margins = np.where(scores >= self.threshold, gaps, -gaps)
        return margins[:, -1:] * [-1, 1] if self.exclusive else margins

    def levels(self, scores: Scores) -> Floats:
        """Return the logarithms of probabilities, and any other scores as they are."""
        return np.log(np.maximum(scores, 1e-30)) if self.probabilities else scores

    def odds(self, scores: Floats) -> Floats:
        """Return the log-odds of probabilities, and any other scores as they are."""
        return self.levels(scores) - self.levels(1 - scores) if self.probabilities else scores

    def decision(self, intact: Scores, target: int) -> "Decision":
        """Return the decision on the untouched input: its label, or yes or no for the target."""
        (margins,) = self.margins(intact[None])
        if self.exclusive and margins[target] < 0:
            return Decision(self, int(margins.argmax()), 1)
        return Decision(self, target, 1 if margins[target] >= 0 else -1)


@dataclass(frozen=True)
class Decision:
    """A statement about scores that an edit may keep or flip.

    It says that `label` is decided (`side` 1) or is not (-1). With a `rival`, it says that `label`
    is ahead of the rival, or behind it.
    """

    decision_rule: DecisionRule
    label: int
    side: int
    rival: int | None = None

    def margins(self, scores: Scores) -> Floats:
        """Return a margin per row of scores: above 0 where this holds, and below 0 where not."""
        if self.rival is None:
            return self.side * self.decision_rule.margins(scores)[:, self.label]
        levels = self.decision_rule.levels(scores)
        tie = TINY if self.label < self.rival else -TINY
        return self.side * (levels[:, self.label] - levels[:, self.rival] + tie)


def check_threshold(model: ModelRecord, labels: int) -> None:
    """Raise a `SettingError` for a threshold that cannot apply to this model's scores."""
    if model.threshold is None:
        return
    if model.task == "single-label" and labels != 2:
        raise SettingError(
            f"A threshold cannot choose among {labels} labels that exclude each other. Leave it "
            'out, or declare task="multi-label".'
        )
    if model.output == "probability" and not 0 < model.threshold < 1:
        raise SettingError(
            f"This model gives probabilities, so its threshold cannot be {model.threshold:g}. "
            "Give one between 0 and 1."
        )
