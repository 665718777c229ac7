"""What whyso asks of a model: one small protocol, and optional capabilities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from whyso.core.document import Document
from whyso.core.records import Notice, Value
from whyso.core.segments import Segments
from whyso.core.types import FieldName, Indices, Input, Label, Masks, Output, Scores, Span, Task


@dataclass(frozen=True)
class ModelInfo:
    """What a model declares. Where `task` or `output` is None, its answers decide."""

    name: str
    labels: tuple[Label, ...] | None = None
    task: Task | None = None
    output: Output | None = None
    votes: bool = False  # Its probabilities are shares of votes, which have no log-odds.
    batch_size: int = 64
    mask_token: str = "UNKWORDZ"
    stand_ins: Mapping[str, Value] = field(default_factory=dict)
    takes: Literal["text", "image"] | None = None
    revision: str | None = None
    precision: str | None = None
    device: str | None = None
    hypothesis_template: str | None = None
    threshold: float | None = None
    own_threshold: bool = False
    windows: bool = False
    cheap: bool = False  # A call costs less than choosing it with care would.
    steady: bool = False  # If it were random, a single repeat would show that.
    certain: bool = False  # It is known not to be random, with no repeat.
    size: int = 0  # The bytes of a network's weights.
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
    """How a model reads one input: the span of each field that is cut short, and any warnings."""

    windows: dict[FieldName, Span]
    token_limit: int | None = None
    warnings: tuple[Notice, ...] = ()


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
class Roughens(Protocol):
    """A model that may be faster at a lower precision."""

    def rough(self) -> Model | None:
        """A twin for one explanation, whose `info` names that precision."""


@runtime_checkable
class Reveals(Protocol):
    """A model that may be simple enough to tell which words it uses."""

    def used(self, text: str) -> list[Span] | None:
        """None where it cannot tell."""


@runtime_checkable
class Randomises(Protocol):
    """A model that may be able to make a twin of itself with random weights."""

    def randomised(self, seed: int) -> Model | None: ...
