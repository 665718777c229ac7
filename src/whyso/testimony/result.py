"""Explanations in words, each with its tests. These structs are a stored format."""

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

_SHARES = ("cited-matter", "flipped", "mentioned", "leaks", "majority", "echo")


class Statement(Record, frozen=True):
    """What was said of one decision. It is a claim, and `cites` and `mentions` test it."""

    row: str
    fields: tuple[Field, ...]
    label: Label
    said: str
    cited: tuple[str, ...]
    cites: Check
    mentions: Check


class Testimony(Result, Struct, frozen=True, kw_only=True):
    """What a model says of its own decisions, and how that stands up to experiments."""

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
    """What the types cannot tell of a stored testimony."""
    if not testimony.statements or not all(each.fields for each in testimony.statements):
        yield "its statements or their inputs are missing"
    for name, score in testimony.scores.items():
        if name in _SHARES and not 0 <= score.value <= 1:
            yield "a score is not a share of its rows"
        if score.rows > len(testimony.statements):
            yield "a score counts more rows than it has statements"
