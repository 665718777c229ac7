"""Running every method on a row, and taking every measure of its weights."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from whyso.api.decisions import labels_of
from whyso.core.errors import InputError
from whyso.core.game import Game
from whyso.core.model import Model
from whyso.core.types import Floats
from whyso.evaluation.attributors import Attribution, Attributor
from whyso.evaluation.faithfulness import faithfulness
from whyso.evaluation.instance import Instance
from whyso.evaluation.measurements import Measurements
from whyso.evaluation.overlap import RECALL_AT, gold_mask, plausibility, recovery, used_words
from whyso.evaluation.result import MethodScores
from whyso.evaluation.row_log import RowLog
from whyso.evaluation.stability import correlations, harmless_edit, similarity

KINDS = ("faithfulness", "truth", "randomisation", "stability", "plausibility")
_VARIANTS = {
    "randomised": "on the randomised model",
    "seed": "with another seed",
    "edit": "after an edit",
}

_Attributions = Mapping[str, Attribution]


@dataclass
class MethodEvaluator:
    """The settings of one call to `evaluate`, and the measurements so far.

    Attributes:
        kinds: Which of `KINDS` to measure.
        rationale_share: The share of a text's features that people marked, on average.
        data_labels: Every label in the data.
        attributions: What each method gave, by the position of each row that it explained.
        follows_truth: For each row with a truth and a label, whether the model predicts the label.
    """

    attributors: Mapping[str, Attributor]
    kinds: Collection[str]
    randomised_model: Model | None
    rationale_share: float
    data_labels: Collection[str]
    log: RowLog
    scores: Measurements = field(default_factory=Measurements)
    curves: Measurements = field(default_factory=Measurements)
    attributions: dict[str, dict[int, Attribution]] = field(default_factory=dict)
    follows_truth: list[bool] = field(default_factory=list)

    def measure_row(self, instance: Instance) -> None:
        """Explain one row with every method, and take every kind of measure."""
        instance.game  # noqa: B018 (a row that the model fails on fails once, not per method)
        found = {}
        for name, attributor in self.attributors.items():
            with self.log.skip_on_error(f"the method {name}", instance.example.name):
                attribution = attributor(instance)
                assert attribution
                found[name] = attribution
                self.attributions.setdefault(name, {})[instance.position] = attribution
                self.log.warn(attribution.warnings)
        steps = {
            "faithfulness": self._faithfulness,
            "truth": self._truth,
            "randomisation": self._randomisation,
            "stability": self._stability,
            "plausibility": self._plausibility,
        }
        for kind in self.kinds:
            with self.log.skip_on_error(kind, instance.example.name):
                steps[kind](instance, found)

    def summarise(self, names: list[str], rows: set[int], seed: int) -> dict[str, MethodScores]:
        """Return the results of these methods. Their costs are the means on these rows."""
        scores = self.scores.summarise(seed)
        curves: dict[str, dict[str, tuple[float, ...]]] = defaultdict(dict)
        for curve in self.curves:
            for name, points in self.curves.on_common_rows(curve).items():
                curves[name][curve] = tuple(points.mean(axis=0).tolist())
        results = {}
        for name in names:
            own = [self.attributions[name][row] for row in rows]
            calls, seconds = _mean([a.calls for a in own]), _mean([a.seconds for a in own])
            results[name] = MethodScores(scores[name], curves[name], calls, seconds)
        return results

    def _faithfulness(self, instance: Instance, found: _Attributions) -> None:
        games = {"delete": instance.game, "mask": Game(instance.segment("mask"), instance.runner)}
        for name, attribution in found.items():
            by_removal = {
                removal: faithfulness(game, instance.column, attribution.weights)
                for removal, game in games.items()
            }
            gaps = [scores["insertion"] - scores["deletion"] for scores, _ in by_removal.values()]
            self.scores.add(name, instance.position, {"faithfulness": np.mean(gaps)})
            for removal, (scores, curves) in by_removal.items():
                self.scores.add(name, instance.position, scores, f"/{removal}")
                self.curves.add(name, instance.position, curves, f"/{removal}")

    def _truth(self, instance: Instance, found: _Attributions) -> None:
        example = instance.example
        if (truth := example.truth or used_words(instance)) is None:
            return
        if example.truth and any(truth.spans.values()) and example.label not in (None, ""):
            self._check_label_is_predicted(instance)
        gold = gold_mask(truth, instance, "truth")
        if len(gold) <= RECALL_AT:
            self.log.skip("recall", example.name, f"All its features are in the top {RECALL_AT}.")
        for name, attribution in found.items():
            self.scores.add(name, instance.position, recovery(attribution.weights, gold))

    def _check_label_is_predicted(self, instance: Instance) -> None:
        labels = labels_of(instance.runner)
        labels.check_numbering(self.data_labels, "the data")
        if (column := labels.find(instance.example.label)) is None:
            raise InputError(
                "Its label is none of the model's. Name another column, or label the model."
            )
        self.follows_truth.append(column == instance.column)
        if column != instance.column:
            raise InputError(
                "The model does not predict its label, so it cannot be following its truth."
            )

    def _plausibility(self, instance: Instance, found: _Attributions) -> None:
        if instance.example.rationale is None:
            return
        features = instance.segments.features
        gold = gold_mask(instance.example.rationale, instance, "rationale")
        for name, attribution in found.items():
            scores = plausibility(attribution.weights, gold, features, self.rationale_share)
            self.scores.add(name, instance.position, scores)

    def _randomisation(self, instance: Instance, found: _Attributions) -> None:
        if self.randomised_model is not None:
            self._compare(instance, found, "randomised", correlations, model=self.randomised_model)

    def _stability(self, instance: Instance, found: _Attributions) -> None:
        self._compare(instance, found, "seed", similarity, seed=instance.seed + 1)
        edited, deleted = harmless_edit(instance)
        rest = {name: Attribution(np.delete(own.weights, deleted)) for name, own in found.items()}
        self._compare(instance, rest, "edit", similarity, example=edited)

    def _compare(
        self,
        instance: Instance,
        found: _Attributions,
        variant_name: str,
        measure: Callable[[Floats, Floats], dict[str, float]],
        **changes: object,
    ) -> None:
        """Explain a variant of the row with each method, and measure how its weights change."""
        variant = instance.variant(**changes)
        for name, before in found.items():
            step = f"the method {name}, {_VARIANTS[variant_name]}"
            with self.log.skip_on_error(step, instance.example.name):
                unchanged = before.deterministic and variant_name == "seed"
                if (after := before if unchanged else self.attributors[name](variant)) is None:
                    continue
                if len(after.weights) != len(before.weights):
                    raise InputError(
                        "The randomised model reads other features. Give it the same tokenizer."
                    )
                scores = measure(before.weights, after.weights)
                self.scores.add(name, instance.position, scores, f"/{variant_name}")


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
