"""The result of `evaluate` and `evaluate_attention`. These structs are a stored format."""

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
    """The scores of explanation methods, or of a model's attention, with a verdict.

    Attributes:
        subject: "methods" from `evaluate`, or "attention" from `evaluate_attention`.
        verdict: The conclusion and its reasons, in words.
        recommended: The methods that tie for the best, the cheapest first. It may be empty.
        results: For each method, its `scores` by measure (each with `value`, `low`, `high` and
            `rows`), its mean `curves`, and its `calls` and `seconds` per row.
        findings: The four tests of attention, each with `name`, `passed` and `detail`.
        rows: The number of rows in the data.
        sampled: The number of rows that were drawn.
        unscored: The rows that were skipped, grouped by step (`what`) and `reason`.
        unmeasured: For each kind of measure that was asked for and not made, the reason.
        warnings: Each with a `code` and a `message`.
        model: The model's name, task and revision.
        settings: The settings of the run, such as its seed.
        versions: The versions of whyso and of the libraries that the scores depend on.

    Examples:
        >>> def model(texts):
        ...     return [text.count("good") for text in texts]
        >>> result = whyso.evaluate(model, ["a good film", "good"], ["occlusion"])
        >>> result
        <Evaluation of methods on 2 rows>
        >>> result.unscored[0].reason
        'It has only one feature, so there is nothing to rank.'
    """

    _VIEWS: ClassVar[str] = "whyso.evaluation.report:EVALUATIONS"

    format: Literal["whyso.evaluation"] = "whyso.evaluation"
    version: Literal[1] = 1
    subject: Literal["methods", "attention"]
    verdict: str
    recommended: tuple[str, ...]
    results: dict[str, MethodScores]
    findings: tuple[AttentionTest, ...] = ()
    rows: Count
    sampled: Count
    unscored: tuple[SkippedRows, ...]
    unmeasured: dict[str, str]
    warnings: tuple[ResultWarning, ...]
    model: ModelRecord
    settings: dict[str, Value]
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Evaluation of {self.subject} on {self.sampled:,} rows>"


def validate_evaluation(evaluation: Evaluation) -> Iterator[str]:
    """Yield the faults of a stored evaluation that its types cannot rule out."""
    if not evaluation.results or not set(evaluation.recommended) <= set(evaluation.results):
        yield "its recommendation does not match its methods"
    for result in evaluation.results.values():
        if any(len(curve) < 2 for curve in result.curves.values()):
            yield "a curve has fewer than two points"
