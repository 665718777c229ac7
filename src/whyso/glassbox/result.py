"""The results: a glass box, the overview of any model, and a trade-off. All are stored formats."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from whyso.core.records import Count, Metric, Record, ResultWarning, Share, SkippedRows
from whyso.core.result import Result, TabularResult
from whyso.core.types import Label
from whyso.glassbox.structures import ModelStructure, VectorizerSettings, WordTree, WordWeights

GlassBoxKind: TypeAlias = Literal["linear", "tree", "rules", "automaton"]
Degree: TypeAlias = Literal["yes", "partly", "no", "unknown"]


class Judgement(Record, frozen=True):
    """The answer to one question of a card, and a sentence that gives the reason."""

    degree: Degree
    reason: str


class ReadabilityCard(Record, frozen=True):
    """How readable a model is, in the three terms of Lipton 2016."""

    transparent: Judgement  # Is its training understood?
    decomposable: Judgement  # Does each part mean something?
    simulatable: Judgement  # Can a person run it?
    parts: Count | None
    steps: Annotated[float, Meta(ge=0, le=1e100)] | None  # Per prediction, on average.

    def with_omission(self, what: str) -> "ReadabilityCard":
        """Return this card for a report that omits `what`, which is needed to run the model."""
        if self.simulatable.degree == "no":
            return self
        reason = f"A person cannot run it from this page, which does not tell {what}."
        return replace(self, simulatable=Judgement("unknown", reason))


class HeldOutScores(Record, frozen=True):
    """A model's scores on rows that it was not trained on."""

    accuracy: Metric | None  # None where the rows have no labels.
    agreement: Metric | None = None  # With the model that it imitates.


class GlassBox(Result, Struct, frozen=True, kw_only=True):
    """A text classifier that can be read whole. `whyso.explain` takes it as a model.

    Attributes:
        labels: The labels, in the order of the columns of scores.
        body: The model itself: its word weights, tree, rule list or automaton.
        card: How readable it is, as `transparent`, `decomposable` and `simulatable`, with its
            `parts` and its mean `steps` per prediction.
        rows: The number of rows that it was trained on.
        versions: The versions of whyso and of the libraries that trained it.
        trial: Its held-out `accuracy`, and its `agreement` with a model that it imitates. None
            where it was trained as a scikit-learn classifier.
        refitted: Whether it was trained again on all rows, after `trial` was measured.
        imitates: The name of the model whose answers it learnt, or None.
        unscored: The rows of the data that were left out, by reason.
        warnings: What a reader should know, each with a `code` and a `message`.

    Examples:
        >>> box = whyso.fit_glassbox("tickets.csv", size=10)
        >>> box.kind, box.labels, len(box.body.weights)
        ('linear', ('routine', 'urgent'), 10)
        >>> whyso.explain(box, "the search is down").run.method
        'exact'
    """

    _VIEWS: ClassVar[str] = "whyso.glassbox.report:OVERVIEWS"

    format: Literal["whyso.glassbox"] = "whyso.glassbox"
    version: Literal[1] = 1
    labels: tuple[Label, ...]
    body: ModelStructure
    card: ReadabilityCard
    rows: Count
    versions: dict[str, str]
    trial: HeldOutScores | None = None
    refitted: bool = False
    imitates: str | None = None
    unscored: tuple[SkippedRows, ...] = ()
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def kind(self) -> str:
        """The kind of model: "linear", "tree", "rules" or "automaton"."""
        return self.body.kind

    @property
    def size(self) -> int:
        """The number of its words, tests, rules or arcs."""
        return self.body.size

    def __repr__(self) -> str:
        return f"<GlassBox: {self.kind} of size {self.size:,}>"


class Overview(Result, Struct, frozen=True, kw_only=True):
    """How readable a model is, with the whole of it where it can be listed.

    Attributes:
        name: The model's name.
        labels: Its labels, where they are known.
        card: How readable it is, as `transparent`, `decomposable` and `simulatable`, with its
            `parts` and its mean `steps` per prediction.
        body: Its weights, tree, rule list or automaton, or None where it cannot be listed.
        value: What a pipeline gives each term of a text, such as "count". None for a glass box,
            where a word is only present or absent.
        exclusive: Whether the highest score decides.
        threshold: The score from which a label is decided, or None.
        vectorizer: How a pipeline gets the terms' values. Unset where that cannot be described.
        cutoff: The sum of weights from which a label is decided. Unset where there is none.

    Examples:
        >>> found = whyso.overview("models.py:tickets")
        >>> found.value, [step.kind for step in found.vectorizer.transforms]
        ('TF-IDF value', ['idf', 'l2'])
    """

    _VIEWS: ClassVar[str] = "whyso.glassbox.report:OVERVIEWS"

    format: Literal["whyso.overview"] = "whyso.overview"
    version: Literal[1, 2] = 2
    name: str
    labels: tuple[Label, ...]
    card: ReadabilityCard
    body: ModelStructure | None
    value: str | None = None
    exclusive: bool = True
    threshold: float | None = None
    # From version 2. What is unset is not saved, so a file of version 1 saves again unchanged.
    vectorizer: VectorizerSettings | UnsetType = UNSET
    cutoff: float | UnsetType = UNSET

    def __repr__(self) -> str:
        return f"<Overview of {self.name!r}>"


class TradeoffEntry(Record, frozen=True):
    """One model in a trade-off. The user's own has the kind "yours"."""

    kind: GlassBoxKind | Literal["yours"]
    size: Count | None  # In the unit of its kind.
    parts: Count | None
    trial: HeldOutScores
    behind: Metric | None = None  # The user's model's accuracy less its own, on the same rows.

    @property
    def score(self) -> float:
        """Its agreement with the model that it imitates, or else its accuracy."""
        metric = self.trial.agreement or self.trial.accuracy
        return metric.value if metric else 0.0

    @property
    def loss_interval(self) -> tuple[float, float]:
        """The 95% interval of how far a glass box is behind the user's model."""
        assert self.behind and self.behind.low is not None and self.behind.high is not None
        return self.behind.low, self.behind.high


class Tradeoff(TabularResult, Struct, frozen=True, kw_only=True):
    """Held-out accuracy against size, for several glass boxes and the user's own model.

    Attributes:
        verdict: The conclusion, in a few sentences.
        entries: One for each model, with its `kind`, `size`, `parts` and scores in `trial`, and
            in `behind` how far it trails the user's. That model is last, with the kind "yours".
        majority: What always giving the commonest training answer scores on the test rows.
        model: The name of the user's model, or None.
        imitated: Whether the glass boxes learnt that model's answers in place of the labels.
        trained: The number of training rows.
        tested: The number of test rows.
        unscored: The rows of the data that were left out, by reason.
        warnings: What a reader should know, each with a `code` and a `message`.
        seed: The seed that decided which rows were held out.
        versions: The versions of whyso and of the libraries that trained the models.

    Examples:
        >>> found = whyso.size_up("tickets.csv", kinds=["tree"], sizes=[1, 3])
        >>> found.verdict
        'The most accurate is a tree of ...'
        >>> [entry.parts for entry in found.entries]
        [3, 7]
    """

    _VIEWS: ClassVar[str] = "whyso.glassbox.report:TRADEOFFS"

    format: Literal["whyso.tradeoff"] = "whyso.tradeoff"
    version: Literal[1] = 1
    verdict: str
    entries: Annotated[tuple[TradeoffEntry, ...], Meta(min_length=1)]
    majority: Share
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
    """Yield what is inconsistent in a glass box that was read from a file."""
    if not 2 <= len(set(box.labels)) == len(box.labels):
        yield "it needs two labels or more, each once"
    yield from box.body.validate(len(box.labels))
    if isinstance(box.body, WordWeights) and len(box.labels) == len(box.body.bias) == 2:
        yield "of two labels, only the second has weights"
    for node in box.body.nodes if isinstance(box.body, WordTree) else ():
        if node.above is not None or min(node.scores) <= 0 or abs(sum(node.scores) - 1) > 1e-6:
            yield "the scores of a node are not probabilities"


def validate_overview(overview: Overview) -> Iterator[str]:
    """Yield what is inconsistent in an overview that was read from a file."""
    if overview.body is not None and not overview.labels:
        yield "it has no labels"
    transforms = overview.vectorizer.transforms if overview.vectorizer else ()
    if any(each.factors and each.kind not in ("idf", "scale") for each in transforms):
        yield "a step of its vectoriser has factors that it cannot use"
    if overview.body:
        yield from overview.body.validate(len(overview.labels))


def validate_tradeoff(tradeoff: Tradeoff) -> Iterator[str]:
    """Yield what is inconsistent in a trade-off that was read from a file."""
    for entry in tradeoff.entries:
        score = entry.trial.agreement if tradeoff.imitated else entry.trial.accuracy
        if entry.kind != "yours" and None in (score, entry.size, entry.parts):
            yield "a glass box lacks its size or its score"
        scores = (entry.trial.accuracy, entry.trial.agreement)
        if not all(0 <= score.value <= 1 for score in scores if score):
            yield "a score is not a share of its rows"
