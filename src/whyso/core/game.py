"""The Game: all that a removal-based method sees of a model and an input."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from whyso.core.decision import DecisionRule, check_threshold
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.feature_gradients import FeatureGradients
from whyso.core.internals import GradientTarget, SupportsRemovalGradients
from whyso.core.labels import find_label
from whyso.core.mask_cache import MaskCache
from whyso.core.model import Model, SupportsLowPrecision
from whyso.core.records import Evidence, EvidenceKind
from whyso.core.runner import Runner
from whyso.core.scales import TEXT_SCALES, log_odds
from whyso.core.segments import Segments
from whyso.core.types import Floats, Label, Masks, OutputKind, Scale, Scores, Task

_MANY_LABELS = 100
_LEADING_LABELS = 10


class Game:
    """A function from masks to a model's scores, with the label and the scale to explain.

    A mask has one entry per feature: True keeps it, and False leaves it out. `game(masks)` gives
    the scores as the model gives them, and `game.values(scores)` puts them on `game.scale`.

    Args:
        segments: The input, cut into features.
        runner: What calls the model. A method never sees it.

    Attributes:
        size: The number of features.
        segments: The features, and the way to build the input of a mask.
        target: The column of the label that is explained.
        versus: The column of the label that it is compared with, or None.
        requested_scale: "auto", or the scale that the user asked for.

    Examples:
        What a method does with the game that it is given, here to leave out each feature:

        >>> from whyso.plugins import Cost, Estimate
        >>> class LeaveOneOut:
        ...     name, scale = "one-out", "auto"
        ...     def settings(self):
        ...         return {}
        ...     def cost(self, features):
        ...         return Cost(features + 1, features + 1, features + 1)
        ...     def estimate(self, game, run):
        ...         scores = game(game.without([[feature] for feature in range(game.size)]))
        ...         drops = game.target_values(game.intact[None]) - game.target_values(scores)
        ...         return Estimate(game.scale, (game.target,), drops[None], None, "complete")
        >>> def model(texts):
        ...     return [text.count("great") for text in texts]
        >>> whyso.explain(model, "a great film", method=LeaveOneOut()).weights.tolist()
        [0.0, 1.0, 0.0]
    """

    size: int
    target: int

    def __init__(self, segments: Segments, runner: Runner) -> None:
        """Score the untouched input. The target is the label that the model predicts."""
        self.segments, self.size = segments, len(segments)
        self._runner, self._cache = runner, MaskCache(segments, runner)
        self._low_precision: Model | None = None
        check_threshold(runner.record, len(self.labels))
        rule, scores = self.decision_rule, self.intact[None]
        self.target = int((rule.margins(scores) if rule and rule.exclusive else scores).argmax())
        self.versus: int | None = None
        self.requested_scale = "auto"
        self._fixed_scale: Scale | None = None

    # Scoring masks.

    def __call__(self, masks: Masks) -> Scores:
        """Score masks of (masks, features), and return (masks, labels). Repeats cost nothing.

        Raises:
            SettingError: If `masks` is not such an array.
            BudgetError: If the new masks are more than the run's budget has left.
            ModelError: If the model fails, or gives scores that cannot be used.
        """
        masks = np.asarray(masks)
        if masks.dtype != bool or masks.shape[1:] != (self.size,):
            raise SettingError(
                f"A game takes an array of booleans, shaped (masks, {self.size}), not "
                f"{masks.dtype} shaped {masks.shape}."
            )
        return self._cache.score(masks, self._low_precision)

    def confirm(self, masks: Masks) -> Scores:
        """Score masks at the model's own precision, also those first scored at a lower one."""
        return self._cache.score_exactly(masks)

    def rescore(self, mask: Masks) -> Scores:
        """Score one mask again, alone and past every cache. It costs a call: (1, labels)."""
        return self._runner.rerun(self.segments.build(mask[None]))

    def without(self, groups: Sequence[Iterable[int]]) -> Masks:
        """Return one mask per group of features, which leaves that group out."""
        masks = np.ones((len(groups), self.size), dtype=bool)
        for mask, group in zip(masks, groups, strict=True):
            mask[list(group)] = False
        return masks

    def knows(self, masks: Masks) -> Masks:
        """Tell for each mask whether it has been scored."""
        return self._cache.contains(masks)

    def evidence(self, kind: EvidenceKind, mask: Masks) -> Evidence:
        """Return the record of one edit: what was left out, the input, and its scores."""
        removed, (scores,) = np.flatnonzero(~mask).tolist(), self.confirm(mask[None]).tolist()
        return Evidence(kind, tuple(removed), self.segments.stored(mask), tuple(scores))

    @property
    def intact(self) -> Scores:
        """The scores of the untouched input: (labels,)."""
        return np.asarray(self.scores[0])

    @property
    def masks(self) -> Masks:
        """Every mask that has been scored, the untouched input first."""
        return self._cache.masks

    @property
    def scores(self) -> Scores:
        """The scores of `masks`, read-only."""
        view = self._cache.scores.view()
        view.flags.writeable = False
        return view

    # What is known of the model.

    @property
    def labels(self) -> tuple[Label, ...]:
        """The name of each column of scores."""
        return self._runner.outputs.labels

    @property
    def task(self) -> Task:
        """The model's task: as it declares, or as its scores so far show."""
        return self._runner.outputs.task

    @property
    def output(self) -> OutputKind:
        """What the scores are, such as "probability"."""
        return self._runner.outputs.output

    @property
    def decision_rule(self) -> DecisionRule | None:
        """How scores become a decision, or None where they do not tell one."""
        return DecisionRule.of(self._runner.record)

    @property
    def noise(self) -> float:
        """How far the scores of one input were seen to differ. 0 unless the model is random."""
        return self._runner.noise or 0.0

    @property
    def noise_is_known(self) -> bool:
        """Whether `noise` was measured, or the model is known to be deterministic."""
        return self._runner.noise is not None

    @property
    def is_cheap(self) -> bool:
        """Whether the model is so fast that more calls are quicker than choosing them well."""
        return self._runner.model.info.runtime.cheap

    @property
    def switched_scores(self) -> Callable[[Masks], Scores] | None:
        """A free way to get each mask's scores with each feature switched, if the model has one."""
        return self._cache.mask_scorer.switched if self._cache.mask_scorer else None

    def gradients(self) -> FeatureGradients | None:
        """Return the gradients that hint at each feature's effect, if the model offers them."""
        model = self._runner.model
        if not isinstance(model, SupportsRemovalGradients):
            return None
        focus = GradientTarget(self.target, self.versus, self.scale)
        with self._runner.charging(0):
            found = model.removal_gradients(self.segments.document, focus)
        return FeatureGradients(found, self.segments, self._runner) if found else None

    @property
    def scoring_path(self) -> str:
        """How masks were scored, for the result to record: as "texts", "images", or faster."""
        scorer = self._cache.mask_scorer
        return scorer.name if scorer else "images" if self.segments.picture else "texts"

    # From scores to the values that are explained.

    @property
    def targets(self) -> tuple[int, ...]:
        """The columns to give weights for: all, or of very many labels, the leading ones."""
        scores = self.intact
        if self.requested_scale == "contrast":
            return tuple(range(len(scores) // 2))
        if len(scores) <= _MANY_LABELS or self.task == "generation":
            return tuple(range(len(scores)))
        leading = np.argsort(-scores, kind="stable")[:_LEADING_LABELS].tolist()
        return tuple(sorted({*leading, self.target}))

    @property
    def scale(self) -> Scale:
        """The scale of `values`: log-odds, if all scores so far have them.

        A later probability of exactly 0 or 1 changes it, so read it after the last call.
        """
        if self._fixed_scale:
            return self._fixed_scale
        if self.requested_scale in TEXT_SCALES:  # `bind` has checked that the model has it.
            return "contrast" if self.requested_scale == "contrast" else "log-probability"
        if (output := self.output) != "probability":
            if self.requested_scale != "auto":
                raise ModelError(
                    f"The scale {self.requested_scale!r} needs probabilities, and this model gives "
                    f'a {output}. Use scale="auto", or declare its task if these are probabilities.'
                )
            return output
        if self.requested_scale == "probability":
            return "probability"
        scores = self.scores
        finite = 0 < scores.min() <= scores.max() < 1 or np.isfinite(self._log_odds(scores)).all()
        if self.requested_scale == "auto":
            return "log-odds" if finite and not self._runner.model.info.votes else "probability"
        if not finite:
            raise ModelError(
                "The model gave a probability of exactly 0 or 1, which has no log-odds. "
                'Use scale="probability".'
            )
        return "log-odds"

    def values(self, scores: Scores) -> Floats:
        """Put scores on the scale, for every label: (inputs, labels)."""
        if self.scale == "log-odds":
            return self._log_odds(np.clip(scores, 1e-300, 1 - 1e-16))
        if self.scale == "contrast":  # The second half of the columns are the first's rivals.
            return scores - np.roll(scores, scores.shape[1] // 2, axis=1)
        return scores if self.versus is None else scores - scores[:, [self.versus]]

    def target_values(self, scores: Scores) -> Floats:
        """Put scores on the scale, for the target alone: (inputs,)."""
        return self.values(scores)[:, self.target]

    def probabilities(self, scores: Scores) -> Floats:
        """Return the target's probability; with `versus`, its probability between the two."""
        if self.versus is None:
            return scores[:, self.target]
        return np.asarray(0.5 + 0.5 * np.tanh(self.on_scale("log-odds").target_values(scores) / 2))

    @property
    def resolution(self) -> float:
        """The smallest change in the target's value that is more than rounding."""
        if self.scale == "log-odds":
            return 1e-5
        return 3e-7 * float(np.abs(self.scores[:, self.target]).max())

    @property
    def moved(self) -> bool:
        """Whether any edit so far has changed the target's value."""
        return bool(np.ptp(self.target_values(self.scores)) > self.resolution)

    # Variants of this game. They share its budget and its cache of inputs.

    def with_target(self, target: object, versus: object, scale: str) -> "Game":
        """Return the game for these labels and this scale. A target of None is the prediction."""
        game = copy.copy(self)
        game.versus = None if versus is None else find_label(self.labels, versus)
        game.target = self.target if target is None else find_label(self.labels, target)
        game.requested_scale, name = scale, quote(self.labels[game.target])
        if game.target == game.versus and target is None:
            raise InputError(
                f"The model scores {name} highest, and that is also `versus`. "
                "Name the other label as `target`."
            )
        if game.target == game.versus:
            raise SettingError(f"{name} is both the target and `versus`. Name two labels.")
        return game

    def on_scale(self, scale: Scale) -> "Game":
        """Return the game on a scale that later scores cannot change."""
        game = copy.copy(self)
        game._fixed_scale = scale
        return game

    def replacing(self, replacements: Mapping[int, str]) -> "Game":
        """Return the game in which a feature that is left out is replaced by its text here."""
        return self.with_segments(self.segments.replacing(replacements))

    def with_segments(self, segments: Segments) -> "Game":
        """Return the game of the same input, cut or edited in another way."""
        game = copy.copy(self)
        game.segments, game.size = segments, len(segments)
        game._cache = MaskCache(segments, self._runner)
        return game

    def at_low_precision(self) -> "Game | None":
        """Return the game that scores new masks faster at a lower precision, if there is one.

        Its scores are shared with this game until `confirm` replaces them.
        """
        model = self._runner.model
        if self._runner.run.full_precision or not isinstance(model, SupportsLowPrecision):
            return None
        game = copy.copy(self)
        game._low_precision = model.low_precision_copy()
        return game if game._low_precision else None

    @property
    def precision(self) -> str | None:
        """The number format in which this game scores new masks, where the model names one."""
        return (self._low_precision or self._runner.model).info.runtime.precision

    def precision_errors(self, masks: Masks) -> Floats:
        """Return how far this game's precision moves the target's value on each of some masks."""
        exact = self.target_values(self.confirm(masks))
        inputs, model = self.segments.build(masks), self._low_precision or self._runner.model
        return self.target_values(self._runner.score_uncharged(inputs, model)) - exact

    def _log_odds(self, scores: Scores) -> Floats:
        return log_odds(scores, self.versus, exclusive=self.task == "single-label")
