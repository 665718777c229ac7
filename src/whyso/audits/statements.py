"""An audit's findings in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, TypeAlias

from whyso.audits.result import Gate, Reliance, Spread
from whyso.core.types import Label
from whyso.formatting import counted, in_prose, label_text
from whyso.units.structure import TermKind

Obstacle: TypeAlias = Literal["failed", "unread", "unchanged", "unreadable"]

_OBSTACLES: dict[Obstacle, str] = {
    "failed": "in {}, the model failed on the row or on an edit of it",
    "unread": "in {}, a reason stands only past the model's limit (--windows reads all)",
    "unchanged": "in {}, removing a reason leaves the input as it is",
    "unreadable": "{} could not be read, and may hold a reason",
}
_KINDS = {"name": "the name ", "header": "the header line ", "markup": "the markup "}
PLACES = {
    "body": "the running text",
    "quotation": "quoted lines",
    "signature": "signatures",
    "address": "addresses",
    "markup": "markup",
    "header": "headers",
}


def term_text(term: str, kind: TermKind) -> str:
    return (
        in_prose(term, 60) if kind == "address" else f"{_KINDS.get(kind, '')}“{in_prose(term, 60)}”"
    )


def reliance_statement(term: str, labels: Sequence[Label], label: int, proof: Reliance) -> str:
    name, both = label_text(labels[label]), proof.experiment
    flips = [
        f"{verb} it flipped {trial.flips} of {trial.tried}"
        for verb, trial in (("removing", both.removal), ("inserting", both.insertion))
        if trial.tried
    ]
    flips[0] = f"{flips[0].capitalize()} decisions"
    does = "relies on" if both.confirmed else "leans a little on"
    opening = f"The model {does} {term_text(term, proof.kind)} for {name}"
    grounds = "; and ".join(_grounds(proof, label, name))
    opening += f", which may be a shortcut: {grounds}" * bool(grounds)
    return f"{opening}. {', and '.join(flips)}."


def gate_statement(gate: Gate, holding: int, obstacles: Mapping[Obstacle, int]) -> str:
    """`holding` is the number of readable rows that hold a reason."""
    share = gate.resting / (gate.decisions or 1)
    statement = (
        f"{gate.resting:,} of {counted(gate.decisions, 'decision')} ({100 * share:.3g}%) "
        "rest on a listed poor reason: they change where it is removed or swapped."
    )
    if holding:
        verb = "holds" if holding == 1 else "hold"
        statement += f" That is {gate.resting:,} of the {counted(holding, 'row')} that {verb} it."
    elif not gate.untested:
        statement = "No row holds a listed poor reason, so none was tested."
    if gate.untested:
        causes = "; ".join(_OBSTACLES[kind].format(f"{n:,}") for kind, n in obstacles.items())
        statement += f" {gate.untested:,} more could not be tested: {causes}."
    if gate.limit is None:
        return statement
    subject = "With those, the share of all" if gate.untested else "The share of all"
    side = "within" if gate.passed else "over"
    return f"{statement} {subject} is {side} the limit of {100 * gate.limit:g}%."


def share_of(spread: Spread, label: int) -> float:
    """Of the texts with a term, those that have this label."""
    return spread.carriers[label] / (sum(spread.carriers) or 1)


def base_of(spread: Spread, label: int) -> float:
    return spread.totals[label] / (sum(spread.totals) or 1)


def _grounds(proof: Reliance, label: int, name: str) -> Iterator[str]:
    now, before = proof.audited, proof.training
    if "drift" in proof.suspicions and now and before:
        yield (
            f"in training {share_of(before, label):.0%} of the texts with it were {name}, but "
            f"here {share_of(now, label):.0%} are"
        )
    elif "unrelated" in proof.suspicions and now:
        yield (
            f"{share_of(now, label):.0%} of the texts with it are {name}, against "
            f"{base_of(now, label):.0%} of all"
        )
    if "place" in proof.suspicions:
        place = next(each for each in proof.places if each not in ("body", "quotation"))
        yield "it is form, not content" if proof.kind in PLACES else f"it stands in {PLACES[place]}"
