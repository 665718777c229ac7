"""The plain records that results are made of. These structs are a stored format."""

import zlib
from typing import Annotated, Literal, TypeAlias

import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from whyso.core.types import FieldName, Indices, Label, OutputKind, Span, Task

Value: TypeAlias = str | int | float | bool | None
Count: TypeAlias = Annotated[int, Meta(ge=0)]
Share: TypeAlias = Annotated[float, Meta(ge=0, le=1)]


class Record(Struct, frozen=True):
    """The base of every stored struct. It is immutable, and compared by value."""


class Field(Record, frozen=True):
    """One part of the input: a text, or a single value such as a category or a number."""

    name: FieldName
    value: Value
    unread: tuple[Span, ...] = ()
    is_date: bool | UnsetType = UNSET  # Stored only where True. Its value is then an ISO text.


class Region(Record, frozen=True):
    """The place of a part of an image, in pixels of the image that the model was given."""

    box: tuple[int, int, int, int]  # Left, top, right and bottom; the last two lie outside.
    middle: tuple[int, int]  # The x and y of a pixel well inside it.


# Of several words: the strongest in a stretch of a long text, or weaker ones from all over it.
GroupKind: TypeAlias = Literal["key", "pool"]


class Feature(Record, frozen=True, omit_defaults=True):
    """A part of the input that can be left out. Its spans slice its field's text."""

    text: str
    field: FieldName
    spans: tuple[Span, ...]
    parts: tuple[int, ...] = ()  # Of a phrase: the positions of its words among the features.
    region: Region | None = None
    group: GroupKind | None = None  # Then each span is one word.
    named_by: tuple[int, ...] = ()  # Of a group: the positions of the spans with the top hints.


def value_text(value: Value) -> str:
    """Return a field's value as a reader sees it."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else f"{value:.7g}"
    return "(missing)" if value is None else str(value) or "(empty)"


def value_feature(field: FieldName, value: Value) -> Feature:
    """Return the feature that is a whole field, such as a category or a number."""
    return Feature(f"{field} = {value_text(value)}", field, ())


class RankedFeature(Feature, frozen=True, kw_only=True):
    """A feature with its weight, and its position in `Explanation.features`."""

    index: int
    weight: float
    stderr: float | None


class OutputText(Record, frozen=True, omit_defaults=True):
    """The generated text that is explained, with the span of each of its words."""

    text: str
    spans: tuple[Span, ...]
    generated: bool  # False where the user gave it.
    is_call: bool = False  # Then the spans are the name and each argument of a tool call.


Rivals: TypeAlias = tuple[tuple[str, ...], ...]  # For each token of an output, other tokens.


class Contrast(Record, frozen=True):
    """A generated text's log-probability, less the mean of its rivals' at each token."""

    rivals: Rivals
    value: float  # On the untouched input.
    evidence: tuple[float, ...]  # On each edit of `Explanation.evidence`.


EvidenceKind: TypeAlias = Literal[
    "top-removed",
    "random-removed",
    "top-kept",
    "one-removed",
    "pair-removed",
    "flip",  # The fewest removals that changed the decision, of those that happened to be run.
    "found",  # What a search found.
    "one-less",  # The same, without one of its features.
    "nearest",  # The best attempt of a search that found nothing.
    "held",
    "broken",
]


class Evidence(Record, frozen=True, omit_defaults=True):
    """An edit that was run: the features left out, the model's input, and its scores."""

    kind: EvidenceKind
    removed: tuple[int, ...]
    values: tuple[Value, ...]
    scores: tuple[float, ...]
    words: tuple[Feature, ...] = ()  # Left out in place of features, where those are groups.


class ReasonTest(Record, frozen=True):
    """An edit that removed some poor reasons, or swapped each for one of `replacements`."""

    found: tuple[Feature, ...]
    replacements: tuple[str, ...] | None
    values: tuple[Value, ...]
    scores: tuple[float, ...]
    survived: bool | None  # None where the scores do not tell a decision.


class ReasonReport(Record, frozen=True):
    """The tests of whether a decision survives the removal and the swapping of its poor reasons."""

    tests: tuple[ReasonTest, ...]
    absent: tuple[str, ...]  # The listed reasons that the model was not given.
    untested: tuple[str, ...] = ()  # Those whose removal changes nothing: they equal a stand-in.

    @property
    def survives(self) -> bool | None:
        """Whether every test kept the decision; None where that cannot be told."""
        outcomes = [test.survived for test in self.tests]
        return False if False in outcomes else None if None in outcomes or self.untested else True


class Swap(Record, frozen=True):
    """A pairwise judge's decision `before` and `after` its two candidates changed places."""

    fields: tuple[FieldName, FieldName]
    before: Label
    after: Label
    scores: tuple[float, ...]  # Of the swapped input.
    same_winner: bool  # Also where both decisions are ties.


class Ranking(Record, frozen=True):
    """A model's own scores of two passages, for one query."""

    scores: tuple[float, float]
    by_log_odds: bool  # Whether they are probabilities, whose log-odds make the margin.


class Check(Record, frozen=True):
    """One test of an explanation. It passes when its figure reaches its threshold."""

    status: Literal["passed", "failed", "not checked"]
    figure: float | None
    threshold: float
    detail: str

    @property
    def passed(self) -> bool | None:
        """Whether it passed, or None where the check was not made."""
        return None if self.status == "not checked" else self.status == "passed"


Level: TypeAlias = Literal["reliable", "partly checked", "doubtful", "unreliable"]


class Trust(Record, frozen=True):
    """The three checks of an explanation, and what they come to."""

    stable: Check
    fits: Check
    matters: Check
    level: Level
    verdict: str


class ResultWarning(Record, frozen=True):
    """A warning about something that a result cannot show. docs/trust.md lists the codes."""

    code: str
    message: str


class ModelRecord(Record, frozen=True):
    """The stored description of a model: its name, and what its scores are."""

    name: str
    task: Task
    output: OutputKind
    revision: str | None = None
    precision: str | None = None
    device: str | None = None
    hypothesis_template: str | None = None
    threshold: float | None = None
    own_threshold: bool = False  # In files of whyso 0.1: it has a threshold that is not known.
    windows: bool = False  # A text over its limit is read in windows.
    template: str | None = None  # Of its prompts. Chat messages are in JSON.
    # Stored only where True: its last label stands for many others, and is never decided.
    has_remainder: bool | UnsetType = UNSET
    verdict: str | UnsetType = UNSET  # Of a judge: where its verdict is found.


class RunRecord(Record, frozen=True):
    """The settings that are needed to run an explanation again, with every "auto" resolved."""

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
    stopped: Literal["complete", "stable", "budget", "seconds", "interrupted"]
    seed: int
    path: str
    versions: dict[str, str]
    estimator: str | None = None  # Where the method has several.
    precision: str | None = None  # Of the sample. Prediction and evidence are in the model's own.


class Metric(Record, frozen=True):
    """A figure over some rows, with its 95% interval where there are enough of them."""

    value: float
    low: float | None
    high: float | None
    rows: Count


class SkippedRows(Record, frozen=True):
    """The rows that were left out of one measure or step, for one reason."""

    what: str
    reason: str
    rows: tuple[str, ...]


_Side = Annotated[int, Meta(ge=1)]
_STORED = "<i2"


class Picture(Record, frozen=True):
    """A JPEG preview, and the feature of each pixel at the size that the model was given."""

    width: _Side
    height: _Side
    preview: bytes
    packed_regions: bytes  # zlib, over little-endian 16-bit integers, row by row

    @classmethod
    def of(cls, preview: bytes, regions: Indices) -> "Picture":
        """Make a picture from a JPEG and the feature of each pixel."""
        height, width = regions.shape
        return cls(width, height, preview, zlib.compress(regions.astype(_STORED).tobytes()))

    @property
    def regions(self) -> Indices:
        """The position in `features` of each pixel's region, or -1: (height, width)."""
        data = zlib.decompressobj().decompress(self.packed_regions, 2 * self.width * self.height)
        return np.frombuffer(data, _STORED).reshape(self.height, self.width).astype(np.intp)

    def __repr__(self) -> str:
        return f"<Picture of {self.width} by {self.height} pixels>"
