"""What whyso asks of a model: one small protocol, and optional capabilities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from whyso.core import targets
from whyso.core.document import Document
from whyso.core.errors import SettingError, quote
from whyso.core.records import Feature, OutputText, ResultWarning, Value
from whyso.core.segments import Segments
from whyso.core.targets import Target
from whyso.core.types import (
    FieldName,
    Floats,
    Indices,
    Input,
    Label,
    Masks,
    OutputKind,
    Scores,
    Span,
    Task,
)

# How often an input is repeated to show that a model which gives only labels is not random. Two
# labels that are drawn at random often agree, and two scores seldom do.
LABEL_REPEATS = 12


@dataclass(frozen=True)
class Runtime:
    """What a call to a model costs, and how repeatable it is.

    Attributes:
        cheap: Whether a call costs less than choosing it with care would.
        determinism: How many repeats it takes to show that the model is not random: none for
            "certain", one for "likely", and several for "unknown".
        jitter: How far its scores for one input may differ, with no randomness meant.
        remote: The address that each call goes to, for a model on a server.
        device: The kind of device of a network, such as "cpu" or "cuda".
        precision: The number format of a network, such as "float32".
        weight_bytes: The size of a network's weights.
    """

    cheap: bool = False
    determinism: Literal["unknown", "likely", "certain"] = "unknown"
    jitter: float = 0.0
    remote: str | None = None
    device: str | None = None
    precision: str | None = None
    weight_bytes: int = 0


@dataclass(frozen=True)
class Provenance:
    """What a result records of a model, so that it can be reproduced.

    Attributes:
        revision: The version of its weights.
        libraries: The distributions whose versions its scores depend on.
        template: The prompt of a language model. Chat messages are in JSON.
        hypothesis_template: The hypothesis of a zero-shot model.
        windows: Whether a text over its limit is read in windows.
    """

    revision: str | None = None
    libraries: tuple[str, ...] = ()
    template: str | None = None
    hypothesis_template: str | None = None
    windows: bool = False


@dataclass(frozen=True)
class ModelInfo:
    """What a model declares about itself. Only the name is required.

    Attributes:
        name: What reports call it.
        labels: The name of each column of scores. By default, those in its output, or 0, 1, ...
        label_ids: What data may call each label instead: its index where the model declares an
            order, or its name before it was renamed. None where numbers would be a guess.
        task: "single-label", "multi-label", "regression" or "generation". By default it is
            inferred from the scores.
        output: "probability", "margin", "score" or "log-probability". Likewise inferred.
        threshold: The score from which a label is decided, where that is not the usual one.
        votes: Whether its probabilities are shares of votes, which have no log-odds.
        takes: "text" or "image", to refuse the other kind of input.
        mask_token: What replaces a feature under `removal="mask"`.
        stand_ins: What each named field becomes when it is left out.
        batch_size: The most inputs per call.
        runtime: The cost and the repeatability of a call.
        provenance: What else a result records.
    """

    name: str
    labels: tuple[Label, ...] | None = None
    label_ids: tuple[Label, ...] | None = None
    task: Task | None = None
    output: OutputKind | None = None
    threshold: float | None = None
    votes: bool = False
    takes: Literal["text", "image"] | None = None
    mask_token: str = "UNKWORDZ"
    stand_ins: Mapping[str, Value] = field(default_factory=dict)
    batch_size: int = 64
    runtime: Runtime = Runtime()
    provenance: Provenance = Provenance()


class ModelOutput(NamedTuple):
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

    def score(self, inputs: Sequence[Input]) -> ModelOutput: ...


@dataclass(frozen=True)
class Binding:
    """A model for one input and one question. It may add `notices` as it answers."""

    model: Model
    target: Label | None
    versus: Label | None = None
    notices: list[ResultWarning] = field(default_factory=list)
    output: OutputText | None = None
    foil: str | None = None  # The output that the scores are already set against.
    span: Feature | None = None  # The part of the input that the scores are about.

    @classmethod
    def to_labels(
        cls,
        model: Model,
        target: Target | None,
        versus: Target | None,
        notices: list[ResultWarning],
    ) -> "Binding":
        """For a model whose labels are the same for every input."""
        return cls(model, _label(target), _label(versus), notices)


def _label(target: Target | None) -> Label | None:
    if isinstance(target, targets.Output | targets.Span):
        raise SettingError(
            f"This model scores labels, so give one of those, not {quote(target)}. An Output is "
            "for a model that writes text, and a Span for a tagger or for question answering."
        )
    return target


@runtime_checkable
class SupportsBinding(Protocol):
    """A model whose scores depend on what is asked: a writer's output, or a tagger's span."""

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding: ...


@runtime_checkable
class SupportsSessions(Protocol):
    """A model that learns things as it scores, such as which fast paths are exact."""

    def new_session(self) -> Model:
        """Return the model for one run. It keeps what is learnt from reaching the next."""


@runtime_checkable
class SupportsRationales(Protocol):
    """A classifier that can be asked for its reasons."""

    def reason(self, item: Input, label: Label, ask: object) -> str:
        """What it says. `ask` is a template with a place for the label, or None for the usual."""


class EmptyInputs(Exception):
    """Raised by `stream`, before any work, where some inputs hold nothing that the model reads."""

    def __init__(self, positions: Sequence[int]) -> None:
        self.positions = set(positions)


@runtime_checkable
class SupportsStreaming(Protocol):
    """A model that forms its own batches."""

    def stream(
        self, inputs: Sequence[Input], pause: Callable[[], None] | None = None
    ) -> Iterator[tuple[Indices, Scores]]:
        """Yield the positions of some inputs and their scores, until all are scored.

        `pause` is to be called often, at moments when another thread may use the model.
        """


@dataclass(frozen=True)
class Coverage:
    """How a model reads one input."""

    windows: dict[FieldName, Span]  # For each field that is cut short, the span that is read.
    token_limit: int | None = None
    warnings: tuple[ResultWarning, ...] = ()
    # The characters that its tokenizer turns into the unknown token, or drops.
    unknown: Mapping[FieldName, tuple[Span, ...]] = field(default_factory=dict)
    # For a field that is read in several windows, where each but the first begins.
    cuts: Mapping[FieldName, tuple[int, ...]] = field(default_factory=dict)


@runtime_checkable
class SupportsCoverage(Protocol):
    """A model that can tell how much of an input it reads."""

    def read(self, document: Document) -> Coverage: ...


@runtime_checkable
class SupportsTokenSpans(Protocol):
    """A model that can tell where its own tokens lie."""

    def token_spans(self, text: str) -> list[Span] | None: ...


@dataclass(frozen=True)
class MaskScorer:
    """A way to score masks without building their texts."""

    name: str
    score: Callable[[Masks], Scores]
    batch_size: int
    # In closed form, each mask's scores with each feature switched: (masks, features, labels).
    switched: Callable[[Masks], Scores] | None = None


@runtime_checkable
class SupportsMaskScoring(Protocol):
    """A model with a faster way to score masks."""

    def mask_scorer(self, segments: Segments) -> MaskScorer | None:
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
class SupportsLowPrecision(Protocol):
    """A model that may be faster at a lower precision."""

    def low_precision_copy(self) -> Model | None:
        """A twin for one explanation, whose `info` names that precision."""


@runtime_checkable
class SupportsUsedSpans(Protocol):
    """A model that may be simple enough to tell which words it uses."""

    def used(self, text: str) -> list[Span] | None:
        """None where it cannot tell."""


Contribution = tuple[str, list[Span], Floats]  # What was found, where, and what it adds.


class Decomposition(NamedTuple):
    """A score for each label, and steps that add to them. The softmax of the sum is the answer."""

    start: Floats
    steps: list[Contribution]


@runtime_checkable
class SupportsDecomposition(Protocol):
    """A model that can show all its working."""

    def decompose(self, text: str) -> Decomposition: ...


@runtime_checkable
class SupportsRandomWeights(Protocol):
    """A model that may be able to make a twin of itself with random weights."""

    def with_random_weights(self, seed: int) -> Model | None: ...
