"""What every view of an audit says, ready to lay out. All text here is inert."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from whyso.audits.result import Audit, AuditFinding, Driver, Excerpt, Experiment, Reliance, Trial
from whyso.audits.statements import PLACES, base_of, share_of, term_text
from whyso.formatting import counted, in_prose, label_text, messages, number, one_line, sanitize
from whyso.views.passage import TextRun

_TAGS = {
    "poor-reasons": "Poor reasons",
    "shortcut": "Shortcut?",
    "reliance": "Relies on",
    "errors": "Errors",
    "wrong-labels": "Labels",
    "disagreement": "Two models",
    "untrusted": "Trust",
}
_LEADING = {"shortcut": 8, "reliance": 4, "errors": 2}  # The most of a kind at the top.
_CONTRASTS = 12
_LISTED_ROWS = 200
_LISTED_REASONS = 50


@dataclass(frozen=True)
class Example:
    title: str
    caption: str
    runs: list[TextRun]


@dataclass(frozen=True)
class Meter:
    """A share, and the one to compare it with."""

    name: str
    share: float
    beside: float
    text: str


@dataclass(frozen=True)
class Card:
    number: int
    tag: str
    status: str  # "failed", "doubtful", "passed" or "plain"
    leads: bool
    statement: str
    meters: list[Meter]
    where: str
    examples: list[Example]
    rows: tuple[str, str]  # A heading, and their numbers.
    taught_by: list[Example]
    training_rows: tuple[str, str]


@dataclass(frozen=True)
class Bar:
    """The places are from 0 to 1."""

    term: str
    support: str
    weight: str
    interval: str
    places: tuple[float, float, float]


@dataclass(frozen=True)
class Report:
    scope: str
    verdict: str
    status: str
    warnings: list[str]
    cards: list[Card]
    drivers: dict[str, list[Bar]]
    meaning: str
    contrasts: list[tuple[str, Meter, Meter]]
    models: str
    representative: list[Example]
    mistakes: list[Example]  # Where they are what was asked about.
    failures: list[tuple[str, str]]
    footer: str


def report(audit: Audit) -> Report:
    seen: dict[str, int] = defaultdict(int)
    cards = []
    for at, finding in enumerate(audit.findings, 1):
        seen[finding.kind] += 1
        cards.append(_card(audit, finding, at, seen[finding.kind] <= _LEADING.get(finding.kind, 1)))
    largest = max((each.high for own in audit.drivers for each in own), default=0) or 1
    settings = (
        f"{key}: {value}" for key, value in audit.settings.items() if value not in (None, False)
    )
    of_errors = " Only errors were explained." * bool(audit.settings.get("errors_only"))
    return Report(
        _scope(audit),
        _verdict(audit),
        "failed" if not audit.passed else "doubtful" if audit.shortcuts else "plain",
        messages(audit.warnings),
        cards,
        {
            label_text(label): [_bar(each, largest) for each in own]
            for label, own in zip(audit.labels, audit.drivers, strict=True)
            if own
        },
        f"The mean weight in {audit.scale} over the texts that hold a term, with its 95% interval. "
        f"Terms are ranked by its low end times the root of their number of texts.{of_errors}",
        [
            (
                f"{term_text(c.term, c.kind)} for {label_text(c.label)}",
                _pooled(c.first),
                _pooled(c.second),
            )
            for c in (audit.second.contrasts[:_CONTRASTS] if audit.second else ())
        ],
        _models(audit),
        [*map(_example, audit.representative)],
        [
            example
            for finding, card in zip(audit.findings, cards, strict=True)
            if of_errors and finding.kind == "errors"
            for example in card.examples
        ],
        _failures(audit),
        one_line(" · ".join([audit.model.name, *settings]), 500),
    )


def _scope(audit: Audit) -> str:
    parts = [counted(audit.rows, "row")]
    parts += [f"{audit.audited:,} audited"] * (audit.audited != audit.rows)
    parts += [f"{audit.explained:,} explained"] * (audit.explained != audit.audited)
    parts += [f"{len({each.row for each in audit.failures}):,} failed"] * bool(audit.failures)
    parts += [] if audit.accuracy is None else [f"accuracy {audit.accuracy:.1%}"]
    return " · ".join(parts)


def _verdict(audit: Audit) -> str:
    gate = ""
    if audit.gate and audit.gate.limit is not None:
        gate = f"The model {'passes' if audit.passed else 'fails'} your limit on poor reasons. "
    if count := len(audit.shortcuts):
        what = "shortcuts" if count > 1 else "a shortcut"
        return (
            f"{gate}{count} of the terms that the model uses may be {what}. Experiments show the "
            "reliance; whether it is a fault is for you to judge."
        )
    proofs = [each.reliance for each in audit.findings if each.reliance]
    if not audit.explained:
        return f"{gate}The model made no error, so there was nothing to explain."
    if not proofs:
        return f"{gate}No experiment confirmed that the model relies on any one term."
    if not proofs[0].audited:
        return f"{gate}Without true labels, evidence cannot be told from a shortcut."
    more = " The training data would tell more (--train)." * (not proofs[0].training)
    return f"{gate}Nothing that was tested gives grounds to suspect a shortcut.{more}"


def _card(audit: Audit, finding: AuditFinding, at: int, leads: bool) -> Card:
    proof, status = finding.reliance, "doubtful" if finding.kind == "shortcut" else "plain"
    if finding.kind == "poor-reasons":
        limited = audit.gate and audit.gate.limit is not None
        in_doubt = not limited and (finding.rows or (audit.gate and audit.gate.untested))
        status = "doubtful" if in_doubt else "passed" if audit.passed else "failed"
    label = audit.labels.index(finding.label) if finding.label in audit.labels else 0
    places = proof.places.items() if proof else ()
    return Card(
        at,
        _TAGS[finding.kind],
        status,
        leads,
        one_line(finding.statement, 1_000),
        [*_meters(audit, proof, label)] if proof else [],
        ", ".join(
            f"{share:.0%} in {PLACES.get(p, 'other places')}"
            for p, share in places
            if share >= 0.01
        ),
        [*map(_example, finding.examples)],
        _listed(finding.rows, "row", " with it" * bool(proof)),
        [_example(each, "training row") for each in (proof.training_examples if proof else ())],
        _listed(proof.training_rows if proof else (), "training row", " with it"),
    )


def _meters(audit: Audit, proof: Reliance, label: int) -> Iterator[Meter]:
    for name, trial in (
        ("Removed", proof.experiment.removal),
        ("Inserted", proof.experiment.insertion),
    ):
        yield _flips(name, trial)
    for name, spread in (("In training", proof.training), ("In this data", proof.audited)):
        if spread:
            share, base = share_of(spread, label), base_of(spread, label)
            text = f"{spread.carriers[label]:,} of {counted(sum(spread.carriers), 'text')} with it"
            text += f" are {label_text(audit.labels[label])} ({share:.0%}); of all, {base:.0%}"
            if len(audit.labels) > 2:
                ranked = sorted(
                    zip(spread.carriers, range(len(audit.labels)), strict=True), reverse=True
                )
                others = [
                    f"{n:,} {label_text(audit.labels[at])}" for n, at in ranked if n and at != label
                ]
                text += f". Others: {', '.join(others[:3])}" * bool(others)
            yield Meter(name, share, base, text)


def _flips(name: str, trial: Trial) -> Meter:
    if not trial.tried:
        return Meter(name, 0, 0, "no held-out row to try it on")
    text = f"{trial.flips} of {trial.tried} flip; with random words, {trial.control}"
    return Meter(name, trial.flips / trial.tried, trial.control / trial.tried, text)


def _pooled(experiment: Experiment) -> Meter:
    both = experiment.removal, experiment.insertion
    trial = Trial(*(sum(getattr(t, name) for t in both) for name in Trial.__struct_fields__))
    return _flips("confirmed" if experiment.confirmed else "", trial)


def _models(audit: Audit) -> str:
    if not audit.second:
        return ""
    both = (audit.model, audit.accuracy), (audit.second.model, audit.second.accuracy)
    return " ".join(
        f"The {which} is {in_prose(model.name, 120)}"
        + ("." if accuracy is None else f", with accuracy {accuracy:.1%}.")
        for which, (model, accuracy) in zip(("first", "second"), both, strict=True)
    )


def _bar(driver: Driver, largest: float) -> Bar:
    low, weight, high = (number(x, largest) for x in (driver.low, driver.weight, driver.high))
    name = in_prose(driver.term, 40) + " …" * (driver.kind == "header")
    places = driver.low / largest, driver.weight / largest, driver.high / largest
    return Bar(name, f"{driver.support:,}", weight, f"{low} to {high}", places)


def _example(excerpt: Excerpt, noun: str = "row") -> Example:
    title = f"{noun} {excerpt.row}" + (f" ({in_prose(excerpt.id, 60)})" if excerpt.id else "")
    runs = [
        TextRun(sanitize(each.text), strength=each.strength, edit=each.edit)
        for each in excerpt.pieces
    ]
    return Example(title, one_line(excerpt.caption, 400), runs)


def _listed(rows: Sequence[int], noun: str, tail: str = "") -> tuple[str, str]:
    more = len(rows) - _LISTED_ROWS
    numbers = ", ".join(map(str, rows[:_LISTED_ROWS]))
    return (
        f"The {counted(len(rows), noun)}{tail}",
        numbers + f" and {more:,} more, in summary.json" * (more > 0),
    )


def _failures(audit: Audit) -> list[tuple[str, str]]:
    rows = defaultdict(list)
    for each in audit.failures:
        rows[each.reason].append(each.row)
    found = [
        (f"Row{'s' * (len(own) > 1)} {_listed(own, 'row')[1]}", one_line(reason, 500))
        for reason, own in [*rows.items()][:_LISTED_REASONS]
    ]
    more = sum(map(len, [*rows.values()][_LISTED_REASONS:]))
    return found + [(f"And {more:,} more", "They are in summary.json.")] * bool(more)
