"""What whyso asks of a model: one small protocol, and optional capabilities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from whyso.core import targets
from whyso.core.document import Document
from whyso.core.errors import SettingError, brief
from whyso.core.records import Feature, Notice, Value, Written
from whyso.core.segments import Segments
from whyso.core.targets import Target
from whyso.core.types import (
    FieldName,
    Floats,
    Indices,
    Input,
    Label,
    Masks,
    Output,
    Scores,
    Span,
    Task,
)


@dataclass(frozen=True)
class ModelInfo:
    """What a model declares. Where `task` or `output` is None, its answers decide."""

    name: str
    labels: tuple[Label, ...] | None = None
    # What data may call each label instead: its index where the model declares an order, or the
    # model's own name for one that was renamed. None where numbers in data would be a guess.
    label_ids: tuple[Label, ...] | None = None
    task: Task | None = None
    output: Output | None = None
    votes: bool = False  # Its probabilities are shares of votes, which have no log-odds.
    batch_size: int = 64
    # A classifier calls it within a pass, at moments when another thread may use the network.
    pause: Callable[[], None] | None = None
    mask_token: str = "UNKWORDZ"
    stand_ins: Mapping[str, Value] = field(default_factory=dict)
    takes: Literal["text", "image"] | None = None
    revision: str | None = None
    precision: str | None = None
    device: str | None = None
    hypothesis_template: str | None = None
    threshold: float | None = None
    windows: bool = False
    cheap: bool = False  # A call costs less than choosing it with care would.
    steady: bool = False  # If it were random, a single repeat would show that.
    certain: bool = False  # It is known not to be random, with no repeat.
    size: int = 0  # The bytes of a network's weights.
    jitter: float = 0.0  # How far its scores for one input may differ, with no randomness meant.
    remote: str | None = None  # The address that each call goes to.
    template: str | None = None
    libraries: tuple[str, ...] = ()


class Answer(NamedTuple):
    """One row of scores per input, with the names of the columns where the model gave any."""

    scores: Scores
    labels: tuple[Label, ...] | None = None


@runtime_checkable
class Model(Protocol):
    """Inputs go in, and one row of scores each comes out."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def source(self) -> object:
        """The user's own object. Calls to one source never overlap."""

    def score(self, inputs: Sequence[Input]) -> Answer: ...


@dataclass(frozen=True)
class Bound:
    """A model for one input and one question. It may add `notices` as it answers."""

    model: Model
    target: Label | None
    versus: Label | None = None
    notices: list[Notice] = field(default_factory=list)
    output: Written | None = None
    foil: str | None = None  # The output that the scores are already set against.
    span: Feature | None = None  # The part of the input that the scores are about.

    @classmethod
    def to_labels(
        cls, model: Model, target: Target | None, versus: Target | None, notices: list[Notice]
    ) -> "Bound":
        """For a model whose labels are the same for every input."""
        return cls(model, _label(target), _label(versus), notices)


def _label(target: Target | None) -> Label | None:
    if isinstance(target, targets.Output | targets.Span):
        raise SettingError(
            f"This model scores labels, so give one of those, not {brief(target)}. An Output is "
            "for a model that writes text, and a Span for a tagger or for question answering."
        )
    return target


@runtime_checkable
class Binds(Protocol):
    """A model whose scores depend on what is asked: a writer's output, or a tagger's span."""

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Bound: ...


@runtime_checkable
class Speaks(Protocol):
    """A classifier that can be asked for its reasons."""

    def reason(self, item: Input, label: Label, ask: object) -> str:
        """What it says. `ask` is a template with a place for the label, or None for the usual."""


class EmptyInputs(Exception):
    """Raised by `stream`, before any work, where some inputs hold nothing that the model reads."""

    def __init__(self, positions: Sequence[int]) -> None:
        self.positions = set(positions)


@runtime_checkable
class Streams(Protocol):
    """A model that forms its own batches."""

    def stream(self, inputs: Sequence[Input]) -> Iterator[tuple[Indices, Scores]]:
        """Yield the positions of some inputs and their scores, until all are answered."""


@dataclass(frozen=True)
class Reading:
    """How a model reads one input."""

    windows: dict[FieldName, Span]  # For each field that is cut short, the span that is read.
    token_limit: int | None = None
    warnings: tuple[Notice, ...] = ()
    # The characters that its tokenizer turns into the unknown token, or drops.
    unknown: Mapping[FieldName, tuple[Span, ...]] = field(default_factory=dict)
    # For a field that is read in several windows, where each but the first begins.
    cuts: Mapping[FieldName, tuple[int, ...]] = field(default_factory=dict)


@runtime_checkable
class Reads(Protocol):
    """A model that can tell how much of an input it reads."""

    def read(self, document: Document) -> Reading: ...


@runtime_checkable
class Tokenizes(Protocol):
    """A model that can tell where its own tokens lie."""

    def token_spans(self, text: str) -> list[Span] | None: ...


@dataclass(frozen=True)
class Shortcut:
    """A way to score masks without building their texts."""

    name: str
    score: Callable[[Masks], Scores]
    batch_size: int
    # In closed form, each mask's scores with each feature switched: (masks, features, labels).
    switched: Callable[[Masks], Scores] | None = None


@runtime_checkable
class ScoresMasks(Protocol):
    """A model with a faster way to score masks."""

    def shortcut(self, segments: Segments) -> Shortcut | None:
        """None wherever the result could differ from scoring the texts."""


@runtime_checkable
class SupportsDecisions(Protocol):
    """A model that makes its decisions apart from its scores, so that the two could disagree."""

    def check_decisions(self, inputs: Sequence[Input], decided: Masks) -> None:
        """Raise a ModelError unless it decides on just these labels: (inputs, labels)."""


@runtime_checkable
class SupportsUncached(Protocol):
    """A model that may answer from stored replies, and can be made not to."""

    def uncached(self) -> Model:
        """The same model, which neither reads nor writes its cache."""


@runtime_checkable
class Roughens(Protocol):
    """A model that may be faster at a lower precision."""

    def rough(self) -> Model | None:
        """A twin for one explanation, whose `info` names that precision."""


@runtime_checkable
class Reveals(Protocol):
    """A model that may be simple enough to tell which words it uses."""

    def used(self, text: str) -> list[Span] | None:
        """None where it cannot tell."""


Made = tuple[str, list[Span], Floats]  # What was found, where, and what it adds.


class Working(NamedTuple):
    """A score for each label, and steps that add to them. The softmax of the sum is the answer."""

    start: Floats
    steps: list[Made]


@runtime_checkable
class Works(Protocol):
    """A model that can show all its working."""

    def working(self, text: str) -> Working: ...


@runtime_checkable
class Randomises(Protocol):
    """A model that may be able to make a twin of itself with random weights."""

    def randomised(self, seed: int) -> Model | None: ...
