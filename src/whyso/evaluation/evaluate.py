"""`evaluate`, which measures methods of explanation on a model and a data set."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whyso.api import sources
from whyso.api.decisions import labels_of
from whyso.core.errors import InputError, SettingError, unknown_choice
from whyso.core.game import Game
from whyso.core.internals import SupportsGradients
from whyso.core.model import Model, SupportsDecomposition, SupportsRandomWeights
from whyso.core.records import ResultWarning
from whyso.core.settings import check_count
from whyso.core.types import Floats
from whyso.core.version import versions_of
from whyso.data.examples import TextColumns
from whyso.data.labels import label_key
from whyso.data.loading import read_examples
from whyso.evaluation import wording
from whyso.evaluation.attributors import BASELINE, Attribution, Attributor, make_attributors
from whyso.evaluation.intervals import Measurements
from whyso.evaluation.measures import (
    RECALL_AT,
    correlations,
    faithfulness,
    gold_mask,
    harmless_edit,
    mean_rationale_share,
    plausibility,
    recovery,
    similarity,
    used_words,
)
from whyso.evaluation.recommendation import recommend
from whyso.evaluation.result import Evaluation, MethodScores
from whyso.evaluation.row_log import RowLog
from whyso.evaluation.sampling import Instance, draw_sample
from whyso.formatting import rounded_down
from whyso.methods.rounds import default_max_calls
from whyso.units.choices import TEXT_UNITS
from whyso.views.progress import new_progress

_UNITS = ("auto", *(unit for unit in TEXT_UNITS if unit != "phrase"))
_MIN_TRUTH_ACCURACY = 0.9
_MIN_COMMON_SHARE = 0.9
# A measure that each of these kinds always gives.
_MEASURE_OF = {"truth": "precision", "randomisation": "signed/randomised", "plausibility": "auprc"}
KINDS = ("faithfulness", "truth", "randomisation", "stability", "plausibility")
_VARIANTS = {
    "randomised": "on the randomised model",
    "seed": "with another seed",
    "edit": "after an edit",
}

_Attributions = Mapping[str, Attribution]


def evaluate(
    model: Any,
    data: Any,
    methods: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    measures: Sequence[str] = KINDS,
    sample: int | None = 50,
    unit: str = "auto",
    budget: int | None = None,
    randomised: Any = None,
    text: TextColumns = None,
    label: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Measure methods of explanation on a model and some data, and recommend one.

    Each method explains the model's prediction for each row. A baseline of random weights is always
    added. A row that fails is skipped, and listed in the result's `unscored`.

    Args:
        model: Anything that `whyso.model` takes, or what it returned.
        data: A file, a data frame, or a list of texts, pairs or mappings.
        methods: A list of names (a plug-in's too), configured methods, or functions from a
            `whyso.Case` to weights. Or a mapping from your own names to those, or to ready weights
            with one entry per row. By default LIME, Shapley values and occlusion, and the exact,
            gradient and attention methods that the model allows.
        measures: Some of "faithfulness", "truth", "randomisation", "stability" and "plausibility".
        sample: How many rows to draw. None takes all.
        unit: What gets a weight, such as "word" or "sentence".
        budget: The most model calls for each explanation by one of whyso's methods.
        randomised: A copy of the model with random weights, or one trained on shuffled labels. By
            default one is made for transformers and linear scikit-learn models.
        text: The column of the texts, or two columns for pairs. By default it is found by name.
        label: The column of the labels. By default it is found by name.
        encoding: The encoding of the files. By default it is detected.
        seed: The seed of the sample, the methods and the intervals.

    Returns:
        An `Evaluation`, with each method's scores and cost, and the recommended methods.

    Raises:
        SettingError: If a method, a measure or another setting is not valid.
        FileError: If the data cannot be read.
        InputError: If the data has no usable rows, or the model reads images.
        ModelError: If the model cannot be loaded, or fails on every row.
        BudgetError: If the budget is too small for every method.

    Examples:
        >>> def model(texts):
        ...     stars = [("good" in text) - 0.5 * ("slow" in text) for text in texts]
        ...     return [[0.6 - 0.4 * each, 0.4 + 0.4 * each] for each in stars]
        >>> texts = [f"a {'very ' * n}good but slow story" for n in range(8)]
        >>> result = whyso.evaluate(model, texts, ["occlusion"], measures=["faithfulness"])
        >>> result.recommended
        ('occlusion',)
        >>> result.results["occlusion"].scores["faithfulness"].rows
        8
    """
    kinds = _check_kinds(measures)
    if not isinstance(unit, str) or unit not in _UNITS:
        raise unknown_choice("unit", unit, _UNITS)
    seed = check_count("seed", seed, least=0)
    budget = None if budget is None else check_count("budget", budget, least=1)
    examples = read_examples(data, text, label, encoding)
    # The methods are checked before the model is loaded, since that may take minutes.
    attributors = None if methods is None else make_attributors(methods, len(examples), budget)
    drawn = draw_sample(model, examples, sample, unit, seed)
    loaded, log = drawn.model, drawn.log
    if loaded.info.takes == "image":
        raise InputError("evaluate is for models of text. For an image, use whyso.compare.")
    attributors = attributors or make_attributors(_default_methods(loaded), len(examples), budget)
    drawn.drop_unrankable()
    unmeasured = {}
    if "plausibility" in kinds and unit.endswith("bag"):
        kinds.remove("plausibility")
        unmeasured["plausibility"] = wording.RATIONALES_NEED_POSITIONS
    randomised = _randomised_model(loaded, randomised, seed) if "randomisation" in kinds else None
    labels = {label_key(example.label) for example in examples}
    share = mean_rationale_share(drawn.instances)
    evaluator = MethodEvaluator(attributors, kinds, randomised, share, labels, log)

    progress = new_progress(lasting=bool(loaded.info.runtime.remote))
    if server := loaded.info.runtime.remote:
        # Each method explains a row up to three times, and its order is tested in four ways.
        sizes = [len(instance.segments) for instance in drawn.instances]
        calls = sum(3 * (budget or default_max_calls(size)) + 4 * size for size in sizes)
        progress.tell(f"this may make up to about {len(attributors) * calls:,} calls to {server}.")
    _, runner = drawn.map(evaluator.measure_row, progress, "Evaluating")

    names, common_rows, warnings = _comparable_methods(evaluator)
    unmeasured |= _unmeasured_kinds(evaluator)
    results = evaluator.summarise(names, common_rows, seed)
    recommendation = recommend(evaluator.scores, results, seed)
    return Evaluation(
        subject="methods",
        verdict=wording.describe_recommendation(recommendation, results),
        recommended=tuple(recommendation.tied),
        results=results,
        rows=len(examples),
        sampled=drawn.size,
        unscored=log.skipped,
        unmeasured=unmeasured,
        warnings=(*warnings, *log.warnings.values(), *drawn.coverage_warnings()),
        model=runner.record,
        settings={"unit": unit, "budget": budget, "seed": seed, "measures": ",".join(kinds)},
        versions=versions_of(loaded.info.provenance.libraries),
    )


@dataclass
class MethodEvaluator:
    """The settings of one call to `evaluate`, and the measurements so far."""

    attributors: Mapping[str, Attributor]
    kinds: Collection[str]
    randomised_model: Model | None
    rationale_share: float  # Of a text's features that people marked, on average.
    data_labels: Collection[str]
    log: RowLog
    scores: Measurements = field(default_factory=Measurements)
    curves: Measurements = field(default_factory=Measurements)
    # What each method gave, by the position of each row that it explained.
    attributions: dict[str, dict[int, Attribution]] = field(default_factory=dict)
    # For each row with a truth and a label, whether the model predicts the label.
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


def _check_kinds(given: Any) -> list[str]:
    listed = [*given] if isinstance(given, list | tuple | set) else [given]
    for kind in listed:
        if kind not in KINDS:
            raise unknown_choice("kind of measure", kind, KINDS)
    if not listed:
        raise SettingError('Give at least one kind of measure, such as "faithfulness".')
    return [kind for kind in KINDS if kind in listed]


def _default_methods(model: Model) -> list[str]:
    names = ["lime", "shapley", "occlusion"]
    if isinstance(model, SupportsDecomposition):
        names.insert(0, "exact")
    if isinstance(model, SupportsGradients):
        names += ["integrated-gradients", "gradient-x-input", "raw-attention"]
    return names


def _randomised_model(model: Model, given: Any, seed: int) -> Model | None:
    if given is not None:
        return sources.model(given)
    return model.with_random_weights(seed) if isinstance(model, SupportsRandomWeights) else None


def _comparable_methods(
    evaluator: MethodEvaluator,
) -> tuple[list[str], set[int], list[ResultWarning]]:
    """Drop the methods that failed on half of the rows, so that the others keep those rows.

    Return the remaining methods, the rows that all of them explained, and warnings.
    """
    log, common = evaluator.log, set(evaluator.attributions.get(BASELINE, ()))
    total, names, warnings = len(common), [], []
    for name in evaluator.attributors:
        explained = set(evaluator.attributions.get(name, ()))
        if 2 * len(explained) > total:
            names.append(name)
            common &= explained
            continue
        evaluator.scores.drop_method(name)
        evaluator.curves.drop_method(name)
        reasons = (each.reason for each in log.skipped if each.what == f"the method {name}")
        message = wording.METHOD_FAILED.format(
            name=name, count=len(explained), total=total, reason=next(reasons, "")
        )
        warnings.append(ResultWarning("method-failed", message))
    if names == [BASELINE]:
        raise log.all_skipped_error()
    if len(common) < _MIN_COMMON_SHARE * total:
        message = wording.FEW_COMMON_ROWS.format(count=len(common), total=total)
        warnings.append(ResultWarning("few-rows", message))
    return names, common, warnings


def _unmeasured_kinds(evaluator: MethodEvaluator) -> dict[str, str]:
    """Return why each requested kind has no scores. Those of an unlearnt truth are dropped."""
    reasons, followed = {}, evaluator.follows_truth
    if followed and (accuracy := float(np.mean(followed))) < _MIN_TRUTH_ACCURACY:
        for measure in ("recall", "precision", "depth"):
            evaluator.scores.pop(measure, None)
        reasons["truth"] = wording.TRUTH_NOT_LEARNT.format(
            accuracy=rounded_down(accuracy), least=_MIN_TRUTH_ACCURACY
        )
    tried = {each.what for each in evaluator.log.skipped}
    if evaluator.randomised_model:
        tried.add("randomisation")
    for kind, measure in _MEASURE_OF.items():
        if kind in evaluator.kinds and measure not in evaluator.scores:
            reason = "No row could be scored." if kind in tried else wording.REQUIREMENTS[kind]
            reasons.setdefault(kind, reason)
    return reasons


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
