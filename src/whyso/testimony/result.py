"""The result of `cross_examine`. These structs are a stored format."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from msgspec import Struct

from whyso.core.records import (
    Check,
    Field,
    Metric,
    ModelRecord,
    Record,
    ResultWarning,
    SkippedRows,
    Value,
)
from whyso.core.result import Result
from whyso.core.types import Label

_PROPORTIONS = ("cited-matter", "flipped", "mentioned", "leaks", "majority", "echo")


class Statement(Record, frozen=True):
    """The explanation that was given for one decision, with its two tests."""

    row: str
    fields: tuple[Field, ...]
    label: Label
    said: str
    cited: tuple[str, ...]
    cites: Check
    mentions: Check


class Testimony(Result, Struct, frozen=True, kw_only=True):
    """Explanations in words for a model's decisions, and the results of testing them.

    Attributes:
        speaker: Who gave the explanations: the "model" itself, or the "data".
        verdict: A summary of the tests, in words.
        scores: By measure, each with `value`, `low`, `high` and `rows`: "cited-matter", "flipped",
            "mentioned", "leaks", "majority", "las", "echo" and "words".
        unmeasured: Why "las" is missing, if it is.
        statements: One per row, with its name (`row`), its input (`fields`), the model's `label`,
            the explanation (`said`), the input's words that it repeats (`cited`), and the checks
            of deleting those (`cites`) and of inserting a word (`mentions`).
        unscored: The rows that were skipped, grouped by `reason`.
        warnings: Each with a `code` and a `message`.
        model: The model's name, task and revision.
        settings: The seed, and the name of the simulator.
        versions: The versions of whyso and of the libraries that the scores depend on.

    Examples:
        >>> def model(texts):
        ...     return [[0.1, 0.9] if "good" in text else [0.8, 0.2] for text in texts]
        >>> rows = [{"text": "good acting, slow plot", "explanation": "The plot is slow."}]
        >>> [statement] = whyso.cross_examine(model, rows, reasons="data").statements
        >>> statement.cited, statement.cites.status
        (('slow', 'plot'), 'failed')
    """

    _VIEWS: ClassVar[str] = "whyso.testimony.report:TESTIMONIES"

    format: Literal["whyso.testimony"] = "whyso.testimony"
    version: Literal[1] = 1
    speaker: Literal["model", "data"]
    verdict: str
    scores: dict[str, Metric]
    unmeasured: dict[str, str]
    statements: tuple[Statement, ...]
    unscored: tuple[SkippedRows, ...]
    warnings: tuple[ResultWarning, ...]
    model: ModelRecord
    settings: dict[str, Value]
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Testimony on {len(self.statements):,} rows>"


def validate_testimony(testimony: Testimony) -> Iterator[str]:
    """Yield the faults of a stored testimony that its types cannot rule out."""
    if not testimony.statements or not all(each.fields for each in testimony.statements):
        yield "its statements or their inputs are missing"
    for name, score in testimony.scores.items():
        if name in _PROPORTIONS and not 0 <= score.value <= 1:
            yield "a score is not a share of its rows"
        if score.rows > len(testimony.statements):
            yield "a score counts more rows than it has statements"
