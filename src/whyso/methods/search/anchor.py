"""The method "anchor": the features that hold the decision in place."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from whyso.core.bodies import AnchorBody
from whyso.core.context import RunContext
from whyso.core.decision import Decision
from whyso.core.game import Game
from whyso.core.records import Evidence, Value
from whyso.core.settings import check_between
from whyso.core.types import Floats, Masks
from whyso.methods.base import Cost, SearchResult, StopReason
from whyso.methods.sampling import every_mask
from whyso.methods.search.goals import decision_to_hold
from whyso.methods.search.verdicts import judge_anchor

_MIN_CALLS = 100
# More calls give a smaller anchor, which reaches the precision more often.
_DEFAULT_CALLS = 1_500
_DEFAULT_CALLS_PER_FEATURE = 8
_MAX_ENUMERATED_FEATURES = 18  # All subsets of more take too much memory.
_EDITS_AT_ONCE = 20  # Between two looks at the clock.
# The fresh edits that measure the anchor. More tighten its bound, and leave fewer for the search.
_MIN_TEST_EDITS = 60
_MAX_TEST_EDITS = 1_000
_SIGNIFICANCE = 0.05


@dataclass(frozen=True, kw_only=True)
class Anchor:
    """A search for a few features with which the decision stays (Ribeiro et al. 2018).

    An edit holds the anchor, and leaves each other feature out half of the time. The explanation
    has `chosen` features and no weights, and its `body` has the precision that was measured.

    Args:
        precision: The share of edits in which the decision must stay.

    Raises:
        SettingError: If `precision` is not a number from 0.5 to 1.

    Examples:
        >>> def liked(texts):
        ...     return [[0.1, 0.9] if "good" in text else [0.8, 0.2] for text in texts]
        >>> why = whyso.explain(liked, "a good film", method=whyso.Anchor(precision=0.9))
        >>> [feature.text for feature in why.chosen], why.body.precision
        (['good'], 1.0)
    """

    name: ClassVar[str] = "anchor"
    scale: ClassVar[str] = "auto"

    precision: float = 0.95

    def __post_init__(self) -> None:
        check_between("precision", self.precision, 0.5, 1)

    def settings(self) -> dict[str, Value]:
        return {"precision": float(self.precision)}

    def cost(self, features: int) -> Cost:
        complete, default = 2**features, max(_DEFAULT_CALLS, _DEFAULT_CALLS_PER_FEATURE * features)
        return Cost(min(_MIN_CALLS, complete), complete, min(default, complete))

    def search(self, game: Game, run: RunContext) -> SearchResult:
        """Find the anchor among all subsets or else greedily, and measure its precision."""
        decision = decision_to_hold(game, self.name)
        calls, subsets = run.budget.method, 2**game.size
        run.progress.expect(calls)
        has_time = run.deadline is None or subsets <= _MIN_CALLS
        complete = game.size <= _MAX_ENUMERATED_FEATURES and subsets <= calls and has_time
        if complete:
            tests = subsets
            anchor, baseline = _smallest_anchor(game, decision, self.precision)
        else:
            tests = min(max(calls // 4, _MIN_TEST_EDITS), _MAX_TEST_EDITS)
            search = _GreedyAnchorSearch(game, decision, run, self.precision, calls - 1 - tests)
            anchor, baseline = search.find()

        # Edits that had no say in the choice, so that the bound holds.
        free = int((~anchor).sum())
        if exact := 2**free <= tests:
            masks = np.ones((2**free, game.size), dtype=bool)
            masks[:, ~anchor] = every_mask(free)
        else:
            masks = _draw_edits(game, run, anchor, tests, required=_MIN_TEST_EDITS)
        held = decision.margins(game(masks)) > 0
        chosen, precision = tuple(np.flatnonzero(anchor).tolist()), float(held.mean())
        body = AnchorBody(
            chosen=chosen,
            at_least=len(chosen) if complete else 0,
            precision=precision,
            lower_bound=precision if exact else _clopper_pearson_bound(held),
            samples=len(held),
            exact=exact,
            baseline=baseline,
        )
        stopped: StopReason = "seconds" if run.seconds_left() <= 0 else "budget"
        evidence = _example_edits(game, masks, held)
        checks = judge_anchor(game, body, self.precision, complete=complete)
        return SearchResult(game, body, evidence, "complete" if complete else stopped, checks)


def _draw_edits(game: Game, run: RunContext, anchor: Masks, count: int, required: int) -> Masks:
    """Return random edits that hold an anchor: fewer if time runs out, but at least `required`."""
    masks = anchor | (run.rng.random((count, len(anchor))) < 0.5)
    if run.deadline is not None:
        for done in range(required, count, _EDITS_AT_ONCE):
            game(masks[:done])
            if run.seconds_left() <= 0:
                return masks[:done]
    return masks


def _clopper_pearson_bound(held: Masks) -> float:
    hits = int(held.sum())
    return float(special.betaincinv(hits, len(held) - hits + 1, _SIGNIFICANCE)) if hits else 0.0


def _smallest_anchor(game: Game, decision: Decision, precision: float) -> tuple[Masks, float]:
    """Score every subset, and return the smallest anchor and the precision with nothing held."""
    masks = every_mask(game.size)
    precisions = (decision.margins(game(masks)) > 0).astype(float)
    for bit in range(game.size):
        halves = precisions.reshape(-1, 2, 2**bit)
        halves[:, 0] = halves.mean(axis=1)
    best = np.lexsort((-precisions, masks.sum(axis=1), precisions < precision))[0]
    return masks[best], float(precisions[0])


class _GreedyAnchorSearch:
    """Adds the feature that helps most, until the anchor holds; then drops what it can.

    Half of the edits for an anchor also hold any one further feature, so one sample rates every
    candidate at once, and serves again once the best has joined.
    """

    def __init__(
        self, game: Game, decision: Decision, run: RunContext, precision: float, calls: int
    ) -> None:
        self._game, self._decision, self._run, self._calls_left = game, decision, run, calls
        # Above what was asked for, since a sample flatters the anchor that was picked on it.
        self._goal = precision + (1 - precision) / 3
        self._sample_size = max(12, calls // 6 if run.deadline is None else min(calls // 6, 100))

    def find(self) -> tuple[Masks, float]:
        """Return the anchor, and the precision with nothing held."""
        anchor = np.zeros(self._game.size, dtype=bool)
        masks, margins = self._sample(anchor, self._sample_size)
        baseline = float(np.mean(margins > 0))
        added: list[int] = []
        while np.mean(margins > 0) < self._goal and not anchor.all():
            ranked = np.argsort(-_gains(masks, margins, anchor), kind="stable")
            # Long anchors grow faster, so that the budget lasts.
            best = ranked[: 1 + len(added) // 4].tolist()
            added += [index for index in best if not anchor[index]]
            anchor[added] = True
            if self._calls_left <= 0 or self._run.seconds_left() <= 0:
                return anchor, baseline
            reusable = masks[:, anchor].all(axis=1)
            affordable = max(self._calls_left // 3, min(self._calls_left, 12))
            wanted = min(self._sample_size - int(reusable.sum()), affordable)
            new_masks, new_margins = self._sample(anchor, max(wanted, 1))
            masks = np.concatenate([masks[reusable], new_masks])
            margins = np.append(margins[reusable], new_margins)
        for index in reversed(added[:-1]):
            anchor[index] = False
            anchor[index] = not self._holds(anchor)
        return anchor, baseline

    def _sample(self, anchor: Masks, count: int) -> tuple[Masks, Floats]:
        masks = _draw_edits(self._game, self._run, anchor, count, required=_EDITS_AT_ONCE)
        self._calls_left -= len(masks)
        return masks, self._decision.margins(self._game(masks))

    def _holds(self, anchor: Masks) -> bool:
        """Test an anchor on new edits, giving up as soon as too many have failed."""
        if self._calls_left < self._sample_size or self._run.seconds_left() <= 0:
            return False
        failures = 0
        for part in np.array_split(np.arange(self._sample_size), 4):
            failures += int((self._sample(anchor, len(part))[1] <= 0).sum())
            if failures > (1 - self._goal) * self._sample_size:
                return False
        return True


def _gains(masks: Masks, margins: Floats, anchor: Masks) -> Floats:
    """Return how much holding each feature helps the decision to stay, by ridge regression."""
    # A near miss says something too, so the step from failure to success is softened.
    soft = np.tanh(margins / (np.abs(margins).mean() / 2 or 1))
    centred = masks - masks.mean(axis=0)
    gram = centred @ centred.T + (1 + len(anchor) / 16) * np.eye(len(masks))
    return np.where(anchor, -np.inf, centred.T @ np.linalg.solve(gram, soft - soft.mean()))


def _example_edits(game: Game, masks: Masks, held: Masks) -> tuple[Evidence, ...]:
    """Return up to two edits in which the decision held, and two in which it did not."""

    def two_of(rows: Masks) -> Masks:
        edits = masks[rows & ~masks.all(axis=1)]
        return np.unique(edits[:: max(1, len(edits) // 2)][:2], axis=0)

    return (
        *(game.evidence("held", mask) for mask in two_of(held)),
        *(game.evidence("broken", mask) for mask in two_of(~held)),
    )
