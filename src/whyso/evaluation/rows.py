"""Every measure of every method, on one row."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from whyso.api.decisions import labels_of
from whyso.core.errors import InputError
from whyso.core.game import Game
from whyso.core.model import Model, SupportsUsedSpans
from whyso.core.types import Masks
from whyso.data.examples import Example, MarkedSpans
from whyso.evaluation.case import Item
from whyso.evaluation.entrants import Attempt, Entrant
from whyso.evaluation.faithfulness import faithfulness
from whyso.evaluation.ledger import Ledger
from whyso.evaluation.overlap import RECALL_AT, marked, plausibility, recovery
from whyso.evaluation.stability import correlation, harmless_edit, likeness

KINDS = ("faithfulness", "truth", "randomisation", "stability", "plausibility")
CURVE = "curve:"
EXPLAINED = "explained"
FOLLOWS = "follows"  # Whether the model predicts the label of a row that has a truth.


@dataclass(frozen=True)
class Judge:
    """What is the same for every row."""

    entrants: Mapping[str, Entrant]
    kinds: Collection[str]
    ledger: Ledger
    twin: Model | None
    rationale_share: float
    labels: Collection[str]  # All that the data has.

    def row(self, number: int, example: Example, item: Item) -> None:
        _Row(self, number, example, item).run()


def gold_of(marks: MarkedSpans, item: Item, noun: str) -> Masks:
    """The marked features, or an error that says why this row has none to score."""
    if marks.fault:
        raise InputError(f"{marks.fault[0].upper()}{marks.fault[1:]}.")
    if not any(marks.spans.values()):
        raise InputError(f"Its {noun} is empty.")
    gold = marked(marks, item.segments.features)
    if not gold.any():
        raise InputError(f"Its {noun} is outside what the model reads.")
    if gold.all():
        raise InputError(f"Its {noun} is the whole text, so any method would find it.")
    return gold


class _Row:
    def __init__(self, judge: Judge, number: int, example: Example, item: Item) -> None:
        self.judge, self.ledger = judge, judge.ledger
        self.number, self.example, self.item = number, example, item
        self.attempts: dict[str, Attempt] = {}

    def run(self) -> None:
        self.item.column  # noqa: B018 (a row that the model fails on fails once, not per method)
        for name, entrant in self.judge.entrants.items():
            with self.ledger.guarding(f"the method {name}", self.example.name):
                attempt = entrant(self.item)
                assert attempt
                self.attempts[name] = attempt
                self.ledger.warn(attempt.warnings)
                cost = {EXPLAINED: 1, "calls": attempt.calls, "seconds": attempt.seconds}
                self.ledger.add(name, self.number, {k: v for k, v in cost.items() if v is not None})
        for kind in self.judge.kinds:
            with self.ledger.guarding(kind, self.example.name):
                getattr(self, kind)()
        self.ledger.warn(self.item.bound.notices)

    def faithfulness(self) -> None:
        item = self.item
        games = {"delete": item.game, "mask": Game(item.cut("mask"), item.runner)}
        for name, attempt in self.attempts.items():
            found = {
                way: faithfulness(game, item.column, attempt.weights) for way, game in games.items()
            }
            gaps = [scores["insertion"] - scores["deletion"] for scores, _ in found.values()]
            self.ledger.add(name, self.number, {"faithfulness": np.mean(gaps)})
            for way, (scores, curves) in found.items():
                self.ledger.add(
                    name, self.number, scores | {CURVE + k: v for k, v in curves.items()}, f"/{way}"
                )

    def truth(self) -> None:
        item, marks, label = self.item, self.example.truth, self.example.label
        if marks is None:
            text = item.document.input
            used = (
                item.model.used(text)
                if isinstance(item.model, SupportsUsedSpans) and isinstance(text, str)
                else None
            )
            if used is None:
                return
            if not used:
                raise InputError("The model uses none of its words.")
            marks = MarkedSpans({"text": used})
            if marked(marks, item.segments.features).mean() > 0.5:
                raise InputError("The model uses most of its words, so any method would find them.")
        elif any(marks.spans.values()) and label not in (None, ""):
            own = labels_of(item.runner)
            own.check_numbering(self.judge.labels, "the data")
            if (column := own.find(label)) is None:
                raise InputError(
                    "Its label is none of the model's. Name another column, or label the model."
                )
            self.ledger.add(FOLLOWS, self.number, {FOLLOWS: column == item.column})
            if column != item.column:
                raise InputError(
                    "The model does not predict its label, so it cannot be following its truth."
                )
        gold = gold_of(marks, item, "truth")
        if short := len(gold) <= RECALL_AT:
            self.ledger.leave_out(
                "recall", self.example.name, f"All its features are in the top {RECALL_AT}."
            )
        for name, attempt in self.attempts.items():
            found = recovery(attempt.weights, gold)
            self.ledger.add(
                name, self.number, {k: v for k, v in found.items() if k != "recall" or not short}
            )

    def plausibility(self) -> None:
        if self.example.rationale is None:
            return
        features = self.item.segments.features
        gold = gold_of(self.example.rationale, self.item, "rationale")
        for name, attempt in self.attempts.items():
            found = plausibility(attempt.weights, gold, features, self.judge.rationale_share)
            self.ledger.add(name, self.number, found)

    def randomisation(self) -> None:
        if self.judge.twin is None:
            return

        def compare(own: Attempt, other: Attempt) -> dict[str, float]:
            sizes = correlation(np.abs(own.weights), np.abs(other.weights))
            return {"signed": correlation(own.weights, other.weights), "sizes": sizes}

        self._again(self.item.again(model=self.judge.twin, number=None), "randomised", compare)

    def stability(self) -> None:
        again = self.item.again(seed=self.item.seed + 1, number=None)
        self._again(again, "seed", lambda own, other: likeness(own.weights, other.weights))
        edited, gone = harmless_edit(self.item)
        self._again(
            edited, "edit", lambda own, other: likeness(np.delete(own.weights, gone), other.weights)
        )

    def _again(
        self, item: Item, change: str, compare: Callable[[Attempt, Attempt], dict[str, float]]
    ) -> None:
        for name, own in self.attempts.items():
            with self.ledger.guarding(f"the method {name}, {_CHANGES[change]}", self.example.name):
                other = (
                    own if own.seedless and change == "seed" else self.judge.entrants[name](item)
                )
                if other and len(other.weights) != len(own.weights) - (change == "edit"):
                    raise InputError(
                        "The randomised model reads other features. Give it the same tokenizer."
                    )
                if other:
                    self.ledger.add(name, self.number, compare(own, other), f"/{change}")


_CHANGES = {
    "randomised": "on the randomised model",
    "seed": "with another seed",
    "edit": "after an edit",
}
