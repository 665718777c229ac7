"""Which explanations to believe on some data. These structs are a stored format."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from msgspec import Struct, field

from whyso.core.records import Count, Metric, ModelRecord, Record, ResultWarning, SkippedRows, Value
from whyso.core.result import TabularResult


class MethodScores(Record, frozen=True):
    """One method's scores by measure, its curves by name, and its mean cost per row."""

    scores: dict[str, Metric]
    curves: dict[str, tuple[float, ...]] = field(default_factory=dict)
    calls: float | None = None
    seconds: float | None = None


class AttentionTest(Record, frozen=True):
    """One test of attention, and whether attention passed it."""

    name: str
    passed: bool | None
    detail: str


class Evaluation(TabularResult, Struct, frozen=True, kw_only=True):
    """Scores for methods of explanation, or for a model's attention, and what they come to."""

    _VIEWS: ClassVar[str] = "whyso.evaluation.report:EVALUATIONS"

    format: Literal["whyso.evaluation"] = "whyso.evaluation"
    version: Literal[1] = 1
    subject: Literal["methods", "attention"]
    verdict: str
    recommended: tuple[str, ...]  # The methods that tie for the best, the cheapest first.
    results: dict[str, MethodScores]
    findings: tuple[AttentionTest, ...] = ()
    rows: Count  # In the data.
    sampled: Count
    unscored: tuple[SkippedRows, ...]
    unmeasured: dict[str, str]  # Why, for each kind of measure that was asked for and not made.
    warnings: tuple[ResultWarning, ...]
    model: ModelRecord
    settings: dict[str, Value]
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Evaluation of {self.subject} on {self.sampled:,} rows>"


def validate_evaluation(evaluation: Evaluation) -> Iterator[str]:
    """What the types cannot tell of a stored evaluation."""
    if not evaluation.results or not set(evaluation.recommended) <= set(evaluation.results):
        yield "its recommendation does not match its methods"
    for result in evaluation.results.values():
        if any(len(curve) < 2 for curve in result.curves.values()):
            yield "a curve has fewer than two points"
