"""Explanations in words, each with its tests. These structs are a stored format."""

from typing import ClassVar, Literal

from msgspec import Struct

from whyso.core.evaluation import Score, Unscored
from whyso.core.records import Check, Field, ModelRecord, Notice, Record, Value
from whyso.core.shown import Shown
from whyso.core.types import Label

FORMAT = "whyso.testimony"
VERSION = 1


class Statement(Record, frozen=True):
    """What was said of one decision. It is a claim, and `cites` and `mentions` test it."""

    row: str
    fields: tuple[Field, ...]
    label: Label
    said: str
    cited: tuple[str, ...]
    cites: Check
    mentions: Check


class Testimony(Shown, Struct, frozen=True, kw_only=True):
    """What a model says of its own decisions, and how that stands up to experiments."""

    _VIEWS: ClassVar[str] = "whyso.views.kinds:TESTIMONIES"

    format: Literal["whyso.testimony"] = "whyso.testimony"
    version: Literal[1] = 1
    speaker: Literal["model", "data"]
    verdict: str
    scores: dict[str, Score]
    unmeasured: dict[str, str]
    statements: tuple[Statement, ...]
    unscored: tuple[Unscored, ...]
    warnings: tuple[Notice, ...]
    model: ModelRecord
    settings: dict[str, Value]
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Testimony on {len(self.statements):,} rows>"
