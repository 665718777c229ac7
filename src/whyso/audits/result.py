"""What a model relies on across some data. These structs are a stored format.

Rows are counted from 1, in the order of the data.
"""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import Meta, Struct

from whyso.core.records import Count, ModelRecord, Record, ResultWarning, Share, Value
from whyso.core.result import Result
from whyso.core.types import Label, Scale
from whyso.units.structure import TermKind

Ground: TypeAlias = Literal["drift", "unrelated", "place"]
FindingKind: TypeAlias = Literal[
    "poor-reasons", "shortcut", "reliance", "errors", "wrong-labels", "disagreement", "untrusted"
]


class Piece(Record, frozen=True, omit_defaults=True):
    """A stretch of text. `strength` is its weight as a signed share of the row's largest."""

    text: str
    strength: Annotated[float, Meta(ge=-1, le=1)] = 0.0
    edit: Literal["deleted", "inserted"] | None = None


class Excerpt(Record, frozen=True):
    """The telling part of one row, and what became of it."""

    row: Count
    id: str | None
    caption: str
    pieces: tuple[Piece, ...]


class Driver(Record, frozen=True):
    """A term's mean weight over the texts that hold it, with its 95% interval."""

    term: str
    kind: TermKind
    support: Count
    weight: float
    low: float
    high: float


class Trial(Record, frozen=True):
    """How many decisions an edit flipped, and how many the same edit of random words did."""

    tried: Count
    flips: Count
    control: Count


class Experiment(Record, frozen=True):
    """Removing a term from rows that are decided as its label, and inserting it into others."""

    removal: Trial
    insertion: Trial
    confirmed: bool


class Spread(Record, frozen=True):
    """For each label: the distinct texts that carry a term, and all that have that label."""

    carriers: tuple[Count, ...]
    totals: tuple[Count, ...]


class Reliance(Record, frozen=True):
    """The proof that a model relies on a term, and the grounds to judge that by."""

    kind: TermKind
    experiment: Experiment
    suspicions: tuple[Ground, ...]
    places: dict[str, Share]
    audited: Spread | None
    training: Spread | None
    training_rows: tuple[Count, ...] = ()
    training_examples: tuple[Excerpt, ...] = ()


class AuditFinding(Record, frozen=True):
    """One thing that was found, in plain words, with all the rows that it concerns."""

    kind: FindingKind
    statement: str
    rows: tuple[Count, ...]
    examples: tuple[Excerpt, ...]
    term: str | None = None
    label: Label | None = None
    reliance: Reliance | None = None


class Gate(Record, frozen=True):
    """Of so many decisions, those that rest on a poor reason and those that could not be tested."""

    decisions: Count
    resting: Count
    untested: Count
    limit: Share | None

    @property
    def passed(self) -> bool:
        """What could not be tested counts against the limit."""
        worst = self.resting + self.untested
        return self.limit is None or worst <= self.limit * self.decisions * (1 + 1e-9)


class Contrast(Record, frozen=True):
    """The same experiment on both models."""

    term: str
    kind: TermKind
    label: Label
    first: Experiment
    second: Experiment


class Second(Record, frozen=True):
    """The model that was set beside the audited one."""

    model: ModelRecord
    accuracy: Share | None
    contrasts: tuple[Contrast, ...]


class Failure(Record, frozen=True):
    row: Count
    reason: str


class Audit(Result, Struct, frozen=True, kw_only=True):
    """What a model relies on across some data, the most pressing findings first."""

    _VIEWS: ClassVar[str] = "whyso.audits.report:AUDITS"

    format: Literal["whyso.audit"] = "whyso.audit"
    version: Literal[1] = 1
    findings: tuple[AuditFinding, ...]
    gate: Gate | None
    labels: tuple[Label, ...]
    drivers: tuple[tuple[Driver, ...], ...]  # For each label.
    scale: Scale | None  # Of their weights.
    representative: tuple[Excerpt, ...]
    rows: Count  # In the data.
    audited: Count
    explained: Count
    accuracy: Share | None
    failures: tuple[Failure, ...]
    warnings: tuple[ResultWarning, ...]
    model: ModelRecord
    second: Second | None
    settings: dict[str, Value]
    versions: dict[str, str]

    @property
    def shortcuts(self) -> tuple[AuditFinding, ...]:
        """The findings that give grounds to suspect a shortcut, the strongest grounds first."""
        return tuple(each for each in self.findings if each.kind == "shortcut")

    @property
    def passed(self) -> bool:
        """False where more decisions rest on poor reasons than `limit` allows."""
        return self.gate is None or self.gate.passed

    def __repr__(self) -> str:
        return f"<Audit of {self.audited:,} rows: {len(self.findings)} findings>"


def validate_audit(audit: Audit) -> Iterator[str]:
    """What the types cannot tell of a stored audit."""
    if len(audit.drivers) != len(audit.labels):
        yield "its drivers do not match its labels"
    proofs = [each.reliance for each in audit.findings if each.reliance]
    for spread in (each for proof in proofs for each in (proof.audited, proof.training) if each):
        if not len(spread.carriers) == len(spread.totals) == len(audit.labels):
            yield "a finding's counts do not match the labels"
    if any(each.reliance and None in (each.term, each.label) for each in audit.findings):
        yield "a finding lacks its term"
    contrasts = audit.second.contrasts if audit.second else ()
    experiments = [proof.experiment for proof in proofs]
    experiments += [each for contrast in contrasts for each in (contrast.first, contrast.second)]
    for trial in (each for own in experiments for each in (own.removal, own.insertion)):
        if max(trial.flips, trial.control) > trial.tried:
            yield "an experiment flipped more decisions than it tried"
