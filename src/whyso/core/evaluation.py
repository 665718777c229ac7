"""Which explanations to believe on some data. These structs are a stored format."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from msgspec import Struct, field

from whyso.core.readable import Count
from whyso.core.records import ModelRecord, Notice, Record, Value
from whyso.core.shown import Tabled


class Score(Record, frozen=True):
    """A figure over some rows, with its 95% interval where there are enough of them."""

    value: float
    low: float | None
    high: float | None
    rows: Count


class Result(Record, frozen=True):
    """One method's scores by measure, its curves by name, and its mean cost per row."""

    scores: dict[str, Score]
    curves: dict[str, tuple[float, ...]] = field(default_factory=dict)
    calls: float | None = None
    seconds: float | None = None


class Unscored(Record, frozen=True):
    """The rows that one reason kept out of something."""

    what: str
    reason: str
    rows: tuple[str, ...]


class Finding(Record, frozen=True):
    """One test of attention, and whether attention passed it."""

    name: str
    passed: bool | None
    detail: str


class Evaluation(Tabled, Struct, frozen=True, kw_only=True):
    """Scores for methods of explanation, or for a model's attention, and what they come to."""

    _VIEWS: ClassVar[str] = "whyso.views.kinds:EVALUATIONS"

    format: Literal["whyso.evaluation"] = "whyso.evaluation"
    version: Literal[1] = 1
    subject: Literal["methods", "attention"]
    verdict: str
    recommended: tuple[str, ...]  # The methods that tie for the best, the cheapest first.
    results: dict[str, Result]
    findings: tuple[Finding, ...] = ()
    rows: Count  # In the data.
    sampled: Count
    unscored: tuple[Unscored, ...]
    unmeasured: dict[str, str]  # Why, for each kind of measure that was asked for and not made.
    warnings: tuple[Notice, ...]
    model: ModelRecord
    settings: dict[str, Value]
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Evaluation of {self.subject} on {self.sampled:,} rows>"


def evaluation_faults(evaluation: Evaluation) -> Iterator[str]:
    """What the types cannot tell of a stored evaluation."""
    if not evaluation.results or not set(evaluation.recommended) <= set(evaluation.results):
        yield "its recommendation does not match its methods"
    for result in evaluation.results.values():
        if any(len(curve) < 2 for curve in result.curves.values()):
            yield "a curve has fewer than two points"
