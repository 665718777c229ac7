"""What is asked of a model: one number, made from its scores for some inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Literal, TypeAlias

import numpy as np

from whyso.core.decision import DecisionRule
from whyso.core.model import Model
from whyso.core.records import ModelRecord
from whyso.core.types import Floats, Indices, Input, Scores

QueryScale: TypeAlias = Literal["log-odds", "probability", "margin"]
NO_LABEL = -1
_TINY, _TINIEST = 1e-30, 1e-300
_SURE = 50  # In log-odds.


@dataclass(frozen=True)
class Query:
    """A weighted sum, over some inputs, of each one's target against its rivals.

    Attributes:
        targets: The column of each input's label.
        versus: That of the label that it is set against, or `NO_LABEL` for all others.
        shares: What each input counts for. A negative one is subtracted.
        floor: Is added to each probability, so that log-odds are finite.
    """

    inputs: Sequence[Input]
    targets: Indices
    versus: Indices
    shares: Floats
    scale: QueryScale
    rule: DecisionRule
    floor: float = _TINY

    def values(self, scores: Scores) -> Floats:
        """Return each input's own value, for scores of (..., inputs, labels)."""
        scores, labels = np.asarray(scores, dtype=float), np.arange(scores.shape[-1])
        is_target, is_versus = labels == self.targets[:, None], labels == self.versus[:, None]
        own = np.sum(scores * is_target, axis=-1)
        if self.scale != "log-odds":
            return np.asarray(own - np.sum(scores * is_versus, axis=-1))
        is_rival = is_versus | ((self.versus[:, None] == NO_LABEL) & ~is_target)
        others = np.sum(scores * is_rival, axis=-1)
        return np.asarray(np.log(own + self.floor) - np.log(others + self.floor))

    def suited_to(self, scores: Scores) -> "Query":
        """Return the query with a floor that does not hide what moves very sure predictions."""
        is_sure = self.scale == "log-odds" and np.abs(self.values(scores)).max() > _SURE
        return replace(self, floor=_TINIEST) if is_sure else self

    def is_saturated(self, scores: Scores) -> bool:
        """Tell whether a probability was rounded to 0, so that an input's log-odds are unknown."""
        return self.scale == "log-odds" and np.abs(self.values(scores)).max() > -log(self.floor) - 1

    def value(self, scores: Scores) -> float:
        """Return the query's value, for scores of (inputs, labels)."""
        return float(self.values(scores) @ self.shares)

    def decisions(self, scores: Scores) -> Indices:
        """Return the label that is decided for each input."""
        return np.asarray(self.rule.margins(scores).argmax(axis=1))


def scale_of(model: Model, record: ModelRecord) -> QueryScale:
    """Return the scale of a query. Votes may be 0 or 1, which have no log-odds."""
    if record.output != "probability":
        return "margin"
    return "probability" if model.info.votes else "log-odds"
