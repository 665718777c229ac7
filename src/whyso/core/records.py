"""The plain data that an explanation is made of. These structs are the stored format."""

from typing import Literal, TypeAlias

from msgspec import Struct

from whyso.core.types import FieldName, Label, Output, Span, Task

Value: TypeAlias = str | int | float | bool | None


class Record(Struct, frozen=True):
    """Immutable, and compared by value."""


class Field(Record, frozen=True):
    """One part of the input: a text, or a value that is not text (metadata)."""

    name: FieldName
    value: Value
    unread: tuple[Span, ...] = ()


class Region(Record, frozen=True):
    """Where a part of an image lies, in pixels of the image that the model was given."""

    box: tuple[int, int, int, int]  # Left, top, right and bottom; the last two lie outside.
    middle: tuple[int, int]  # The x and y of a pixel well inside it.


class Feature(Record, frozen=True, omit_defaults=True):
    """A part of the input that can be left out. Its spans slice its field's text."""

    text: str
    field: FieldName
    spans: tuple[Span, ...]
    parts: tuple[int, ...] = ()  # Of a phrase: the positions of its words among the features.
    region: Region | None = None


class RankedFeature(Feature, frozen=True, kw_only=True):
    """A feature with its weight, and its position in `Explanation.features`."""

    index: int
    weight: float
    stderr: float | None


class Evidence(Record, frozen=True):
    """An edit that was really run: what was left out, what the model got, what it answered."""

    kind: Literal["top-removed", "random-removed", "top-kept", "one-removed"]
    removed: tuple[int, ...]
    values: tuple[Value, ...]
    scores: tuple[float, ...]


class Check(Record, frozen=True):
    """One test of an explanation. It passes when its figure reaches its threshold."""

    status: Literal["passed", "failed", "not checked"]
    figure: float | None
    threshold: float
    detail: str

    @property
    def passed(self) -> bool | None:
        """True or False, or None where the check was not made."""
        return None if self.status == "not checked" else self.status == "passed"


Level: TypeAlias = Literal["reliable", "partly checked", "doubtful", "unreliable"]


class Trust(Record, frozen=True):
    """How far to believe an explanation."""

    stable: Check
    fits: Check
    matters: Check
    level: Level
    verdict: str


class Notice(Record, frozen=True):
    """A warning about something that the user cannot see."""

    code: str
    message: str


class ModelRecord(Record, frozen=True):
    """Which model answered, and what its numbers are."""

    name: str
    task: Task
    output: Output
    revision: str | None = None
    precision: str | None = None
    device: str | None = None
    hypothesis_template: str | None = None


class Run(Record, frozen=True):
    """What is needed to run an explanation again, with every "auto" resolved."""

    method: str
    settings: dict[str, Value]
    unit: str
    removal: str
    mask_token: str | None
    stand_ins: dict[str, Value]
    fixed: tuple[Feature, ...]
    budget: int | None  # As the user set it.
    cap: int  # The most calls that the run could make.
    seconds: float | None
    stopped: Literal["complete", "stable", "budget", "seconds"]
    seed: int
    path: str
    versions: dict[str, str]


def same_label(one: Label, other: Label) -> bool:
    """Equal, except that True is not 1."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)
