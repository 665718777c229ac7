"""A glass box, the overview of any model, and accuracy against size. These are stored formats."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from whyso.core.records import Count, Metric, Record, ResultWarning, Share, SkippedRows
from whyso.core.result import Result, TabularResult
from whyso.core.types import Label
from whyso.glassbox.structures import (
    Readable,
    WordTree,
    WordWeights,
    kind_of,
    readable_faults,
    size_of,
)
from whyso.glassbox.vectorizer import Vectorizer

Kind: TypeAlias = Literal["linear", "tree", "rules", "automaton"]
Degree: TypeAlias = Literal["yes", "partly", "no", "unknown"]


class Judgement(Record, frozen=True):
    degree: Degree
    reason: str


class Card(Record, frozen=True):
    """How readable a model is, in the three terms of Lipton 2016."""

    transparent: Judgement  # Is its training understood?
    decomposable: Judgement  # Does each part mean something?
    simulatable: Judgement  # Can a person run it?
    parts: Count | None
    steps: Annotated[float, Meta(ge=0, le=1e100)] | None  # Per prediction, on average.

    def lacking(self, what: str) -> "Card":
        """The card of a model whose page lacks something that a person would need to run it."""
        if self.simulatable.degree == "no":
            return self
        reason = f"A person cannot run it from this page, which does not tell {what}."
        return replace(self, simulatable=Judgement("unknown", reason))


class Trial(Record, frozen=True):
    """How a model did on rows that it was not fitted to."""

    accuracy: Metric | None  # None where the rows have no labels.
    agreement: Metric | None = None  # With the model that it imitates.


class GlassBox(Result, Struct, frozen=True, kw_only=True):
    """A classifier of text that can be read whole. `whyso.explain` takes it as a model."""

    _VIEWS: ClassVar[str] = "whyso.glassbox.report:OVERVIEWS"

    format: Literal["whyso.glassbox"] = "whyso.glassbox"
    version: Literal[1] = 1
    labels: tuple[Label, ...]
    body: Readable
    card: Card
    rows: Count  # That it was trained on.
    versions: dict[str, str]
    trial: Trial | None = None
    refitted: bool = False  # The trial is of a like model, from which its rows were held out.
    imitates: str | None = None
    unscored: tuple[SkippedRows, ...] = ()
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def kind(self) -> str:
        return kind_of(self.body)

    @property
    def size(self) -> int:
        """Its words, tests, rules or arcs."""
        return size_of(self.body)

    def __repr__(self) -> str:
        return f"<GlassBox: {self.kind} of size {self.size:,}>"


class Overview(Result, Struct, frozen=True, kw_only=True):
    """How readable a model is, with the whole of it where it can be read."""

    _VIEWS: ClassVar[str] = "whyso.glassbox.report:OVERVIEWS"

    format: Literal["whyso.overview"] = "whyso.overview"
    version: Literal[1, 2] = 2
    name: str
    labels: tuple[Label, ...]
    card: Card
    body: Readable | None
    value: str | None = None  # What a word's value in a text is, unless it is present or absent.
    exclusive: bool = True  # Whether the highest score decides.
    threshold: float | None = None
    # From version 2. What is unset is not saved, so a file of version 1 saves again unchanged.
    vectorizer: Vectorizer | UnsetType = UNSET  # How a pipeline gets the terms' values.
    cutoff: float | UnsetType = UNSET  # The sum of weights from which a label is decided.

    def __repr__(self) -> str:
        return f"<Overview of {self.name!r}>"


class Entry(Record, frozen=True):
    """One model in a trade-off. The user's own has the kind "yours"."""

    kind: Kind | Literal["yours"]
    size: Count | None  # In the unit of its kind.
    parts: Count | None
    trial: Trial
    behind: Metric | None = None  # The user's model's accuracy less its own, on the same rows.


class Tradeoff(TabularResult, Struct, frozen=True, kw_only=True):
    """Held-out accuracy against size, for each kind of glass box and the user's own model."""

    _VIEWS: ClassVar[str] = "whyso.glassbox.report:TRADEOFFS"

    format: Literal["whyso.tradeoff"] = "whyso.tradeoff"
    version: Literal[1] = 1
    verdict: str
    entries: Annotated[tuple[Entry, ...], Meta(min_length=1)]
    majority: Share  # What the commonest training answer scores.
    model: str | None
    imitated: bool
    trained: Count
    tested: Count
    unscored: tuple[SkippedRows, ...]
    warnings: tuple[ResultWarning, ...]
    seed: int
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Tradeoff of {len(self.entries)} models on {self.tested:,} rows>"


def validate_glassbox(box: GlassBox) -> Iterator[str]:
    if not 2 <= len(set(box.labels)) == len(box.labels):
        yield "it needs two labels or more, each once"
    yield from readable_faults(box.body, len(box.labels))
    if isinstance(box.body, WordWeights) and len(box.labels) == len(box.body.bias) == 2:
        yield "of two labels, only the second has weights"
    for node in box.body.nodes if isinstance(box.body, WordTree) else ():
        if node.above is not None or min(node.scores) <= 0 or abs(sum(node.scores) - 1) > 1e-6:
            yield "the scores of a node are not chances"


def validate_overview(overview: Overview) -> Iterator[str]:
    if overview.body is not None and not overview.labels:
        yield "it has no labels"
    transforms = overview.vectorizer.transforms if overview.vectorizer else ()
    if any(each.factors and each.kind not in ("idf", "scale") for each in transforms):
        yield "a step of its vectoriser has factors that it cannot use"
    yield from readable_faults(overview.body, len(overview.labels)) if overview.body else ()


def validate_tradeoff(tradeoff: Tradeoff) -> Iterator[str]:
    for entry in tradeoff.entries:
        own = entry.trial.agreement if tradeoff.imitated else entry.trial.accuracy
        if entry.kind != "yours" and None in (own, entry.size, entry.parts):
            yield "a glass box lacks its size or its score"
        scores = (entry.trial.accuracy, entry.trial.agreement)
        if not all(0 <= score.value <= 1 for score in scores if score):
            yield "a score is not a share of its rows"
