"""The `Model` protocol, and the optional capabilities that a model may add to it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, get_args, runtime_checkable

from whyso.core import targets
from whyso.core.chat import Chat
from whyso.core.columns import Columns
from whyso.core.document import Document
from whyso.core.errors import SettingError, quote, unknown_choice
from whyso.core.records import Feature, OutputText, Ranking, ResultWarning, Rivals, Value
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
MODEL_MEMBERS = ("info", "source", "score")


@dataclass(frozen=True)
class Runtime:
    """What a call to a model costs, and how repeatable it is.

    Attributes:
        cheap: Whether it is so fast, as a linear model is, that a method should make more calls
            instead of choosing them well.
        determinism: How many repeats it takes to show that the model is not random: none for
            "certain", one for "likely", and several for "unknown".
        jitter: How far its scores for one input may differ, with no randomness meant.
        remote: The address that each call goes to, for a model on a server.
        device: The kind of device of a network, such as "cpu" or "cuda".
        precision: The number format of a network, such as "float32".
        weight_bytes: The size of a network's weights.

    Examples:
        >>> from whyso.plugins import ModelInfo, Runtime
        >>> ModelInfo("rules", runtime=Runtime(determinism="certain")).runtime.cheap
        False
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
        verdict: Where a judge's verdict is found in its reply, in words.

    Examples:
        >>> from whyso.plugins import ModelInfo, Provenance
        >>> ModelInfo("tagger", provenance=Provenance(revision="2")).provenance.revision
        '2'
    """

    revision: str | None = None
    libraries: tuple[str, ...] = ()
    template: str | None = None
    hypothesis_template: str | None = None
    windows: bool = False
    verdict: str | None = None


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
        has_remainder: Whether the last label stands for many others together, as for the rest of
            a vocabulary. It is then never the decision.
        takes: "text" or "image", to refuse the other kind of input.
        mask_token: What replaces a feature under `removal="mask"`.
        stand_ins: What each named field becomes when it is left out.
        columns: For a model of a table's rows, a `Column` for each field that it was fitted on.
        batch_size: The most inputs per call.
        runtime: The cost and the repeatability of a call.
        provenance: What else a result records.
        pairwise: For a pairwise judge, the field that each label points at. By default they are
            found by usual names, and an empty mapping says that there are none.

    Examples:
        >>> from whyso.plugins import ModelInfo
        >>> ModelInfo("spam filter", labels=("ham", "spam"), output="probability").batch_size
        64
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
    columns: Columns = field(default_factory=dict, kw_only=True)
    batch_size: int = 64
    runtime: Runtime = Runtime()
    provenance: Provenance = Provenance()
    has_remainder: bool = False
    pairwise: Mapping[Label, FieldName] | None = None

    def __post_init__(self) -> None:
        for name, choices in (
            ("task", get_args(Task)),
            ("output", get_args(OutputKind)),
            ("takes", ("text", "image")),
        ):
            if (value := getattr(self, name)) not in (None, *choices):
                raise unknown_choice(f"ModelInfo.{name}", value, choices)
        if not isinstance(self.labels, tuple | None):
            raise SettingError(f"ModelInfo.labels must be a tuple, not {quote(self.labels)}.")


class ModelOutput(NamedTuple):
    """What a model returns for a batch of inputs.

    Attributes:
        scores: An array of floats with a row per input and a column per label.
        labels: The name of each column, where `ModelInfo.labels` does not give them.

    Examples:
        >>> import numpy as np
        >>> from whyso.plugins import ModelOutput
        >>> ModelOutput(np.array([[0.1, 0.9]]), labels=("bad", "good")).scores.shape
        (1, 2)
    """

    scores: Scores
    labels: tuple[Label, ...] | None = None


@runtime_checkable
class Model(Protocol):
    """The protocol of a model: inputs go in, and a row of scores comes out for each.

    A class needs these three members, and no base class. It keeps no state between calls.
    `whyso.plugins.check_model` tests it.

    Examples:
        >>> import numpy as np
        >>> from whyso.plugins import ModelInfo, ModelOutput
        >>> class Length:
        ...     info = ModelInfo("length", labels=("letters",), task="regression")
        ...     source = len
        ...     def score(self, inputs):
        ...         return ModelOutput(np.array([[len(text)] for text in inputs], dtype=float))
        >>> whyso.explain(Length(), "a wonderful film").top(1)[0].text
        'wonderful'
    """

    @property
    def info(self) -> ModelInfo:
        """What the model declares about itself."""

    @property
    def source(self) -> object:
        """The user's own object. Threads never call two models with one source at once."""

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score a batch of inputs, each in the form of the one that the user gave."""


@dataclass(frozen=True)
class Binding:
    """A model that is fixed to one input and one question, such as one generated output.

    Attributes:
        model: Scores edits of that input.
        target: The label of its scores to explain, or None for the highest.
        versus: The label to compare it with, or None.
        notices: Warnings, to which the model may add as it scores.
        output: The generated text that is scored.
        foil: The other output that the scores are already set against.
        span: The part of the input that the scores are about.
        rivals: The tokens that `output` is set against. The model then has twice the columns: its
            own, and the mean log-probabilities of their rivals.
    """

    model: Model
    target: Label | None
    versus: Label | None = None
    notices: list[ResultWarning] = field(default_factory=list)
    output: OutputText | None = None
    foil: str | None = None  # The output that the scores are already set against.
    span: Feature | None = None  # The part of the input that the scores are about.
    rivals: Rivals = ()

    @classmethod
    def to_labels(
        cls,
        model: Model,
        target: Target | None,
        versus: Target | None,
        notices: list[ResultWarning],
    ) -> "Binding":
        """Make the binding of a model whose labels are the same for every input."""
        return cls(model, _label(target), _label(versus), notices)


def _label(target: Target | None) -> Label | None:
    if isinstance(target, targets.Output | targets.Span | targets.ToolCall | tuple):
        raise SettingError(
            f"This model scores labels, so give one of those, not {quote(target)}. An Output is "
            "for a model that writes text, as is a ToolCall, and a Span for a tagger or for "
            "question answering."
        )
    return target


@runtime_checkable
class SupportsRequests(Protocol):
    """A hosted model that is sent chat requests."""

    def describe_request(self, chat: Chat) -> str:
        """Return what each call sends of a chat, in a few sentences."""


@runtime_checkable
class SupportsBinding(Protocol):
    """A model whose scores depend on the question: a language model's output, or a span."""

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Fix the input and what is asked about it. A target of None is the model's own."""


@runtime_checkable
class SupportsContrast(Protocol):
    """A language model that can score the tokens which it would otherwise have written."""

    def bind_with_rivals(self, document: Document, target: Target | None) -> Binding:
        """Bind as `bind` does, and give the output its `rivals`."""


@runtime_checkable
class SupportsSessions(Protocol):
    """A model that learns things as it scores, such as which fast paths are exact."""

    def new_session(self) -> Model:
        """Return the model for one run. It keeps what is learnt from reaching the next."""


@runtime_checkable
class SupportsRationales(Protocol):
    """A classifier that can be asked to give its reasons in words."""

    def reason(self, item: Input, label: Label, ask: object) -> str:
        """Return its reasons for a label. `ask` is the question's template, or None."""


@runtime_checkable
class SupportsRetrieval(Protocol):
    """A model of pairs that may read a query and a passage each in its own way."""

    def for_retrieval(self) -> Model:
        """Return the model that reads a pair as (query, passage)."""


@runtime_checkable
class SupportsRanking(Protocol):
    """A model whose scores are the margins of two passages."""

    def ranking(self, item: Input) -> Ranking:
        """Return the passages' own scores, for an input that it has scored."""


class EmptyInputs(Exception):
    """Raised by `stream`, before any work, where some inputs have no token that the model reads."""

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
    """Which parts of one input a model reads."""

    windows: dict[FieldName, Span]  # For each field that is cut short, the span that is read.
    token_limit: int | None = None
    warnings: tuple[ResultWarning, ...] = ()
    # The characters that its tokenizer turns into the unknown token, or drops.
    unknown: Mapping[FieldName, tuple[Span, ...]] = field(default_factory=dict)
    # For a field that is read in several windows, where each but the first begins.
    cuts: Mapping[FieldName, tuple[int, ...]] = field(default_factory=dict)
    # What its labels refer to, and so is never left out: a mask, or the choices.
    fixed: Mapping[FieldName, tuple[Span, ...]] = field(default_factory=dict)


@runtime_checkable
class SupportsCoverage(Protocol):
    """A model that can tell how much of an input it reads."""

    def coverage(self, document: Document) -> Coverage:
        """Return which parts of a document the model reads."""


@runtime_checkable
class SupportsTokenSpans(Protocol):
    """A model that can tell where its own tokens lie."""

    def token_spans(self, text: str) -> list[Span] | None:
        """Return the span of each token in a text, or None where the tokenizer cannot tell."""


@dataclass(frozen=True)
class MaskScorer:
    """A way to score the masks of one input without building their texts."""

    name: str
    score: Callable[[Masks], Scores]
    batch_size: int
    # In closed form, each mask's scores with each feature switched: (masks, features, labels).
    switched: Callable[[Masks], Scores] | None = None


@runtime_checkable
class SupportsMaskScoring(Protocol):
    """A model with a faster way to score masks."""

    def mask_scorer(self, segments: Segments) -> MaskScorer | None:
        """Return that way for one input, or None where it could differ from scoring the texts."""


@runtime_checkable
class SupportsDecisions(Protocol):
    """A model that makes its decisions apart from its scores, so that the two could disagree."""

    def check_decisions(self, inputs: Sequence[Input], decided: Masks) -> None:
        """Raise a ModelError unless it decides on just these labels: (inputs, labels)."""


@runtime_checkable
class SupportsUncached(Protocol):
    """A model that may answer from stored replies, and can be made not to."""

    def uncached(self) -> Model:
        """Return a copy of the model that neither reads nor writes its cache."""


@runtime_checkable
class SupportsLowPrecision(Protocol):
    """A model that may be faster at a lower precision."""

    def low_precision_copy(self) -> Model | None:
        """Return a faster copy for one run, whose `info` names its precision; or None."""


@runtime_checkable
class SupportsUsedSpans(Protocol):
    """A model that may be simple enough to tell which words it uses."""

    def used(self, text: str) -> list[Span] | None:
        """Return the spans of a text that the model uses, or None where it cannot tell."""


Contribution = tuple[str, list[Span], Floats]  # What was found, where, and what it adds.


class Decomposition(NamedTuple):
    """A model's logits as a sum: a start for each label, and the steps that add to them."""

    start: Floats
    steps: list[Contribution]


@runtime_checkable
class SupportsDecomposition(Protocol):
    """A model whose logits are a sum of readable terms, as those of a glass box are."""

    def decompose(self, text: str) -> Decomposition:
        """Return the terms for a text. The softmax of their sum is the model's probabilities."""


@runtime_checkable
class SupportsRandomWeights(Protocol):
    """A model that may be able to copy itself with random weights, as a control."""

    def with_random_weights(self, seed: int) -> Model | None:
        """Return such a copy, or None where the model cannot make one."""


class Head(NamedTuple):
    """The last step of a model, which can be fitted again on the features that the rest makes.

    Attributes:
        estimator: That step, with scikit-learn's interface. Its `classes_` are the model's.
        score: Gives the model's scores, from such an estimator and some features.
    """

    featurise: Callable[[Sequence[Input]], Any]
    estimator: Any
    score: Callable[[Any, Any], Scores]


@runtime_checkable
class SupportsRefitting(Protocol):
    """A classifier whose last step may be fitted again."""

    def head(self) -> Head | None:
        """Return that step, or None where it cannot be."""
