"""The features that hold the decision in place (Ribeiro et al. 2018)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import special

from whyso.core.bodies import AnchorBody
from whyso.core.context import RunContext
from whyso.core.decision import Decision
from whyso.core.game import Game
from whyso.core.records import Evidence, Value
from whyso.core.settings import check_between
from whyso.core.types import Floats, Masks
from whyso.methods.base import Checks, Cost, SearchResult, StopReason
from whyso.methods.checks import STABLE, measured_check, percent, skipped_check, stable_for_sure
from whyso.methods.sampling import every_mask
from whyso.methods.search.goals import to_hold

_LEAST = 100
_CAP = 1_500
_CAP_PER_FEATURE = 8
_FEWEST = 20
_FEWEST_FRESH = 60
_MOST_FRESH = 1_000
_RISK = 0.05
_SLACK = 0.05  # The lower bound may fall this far under the precision that was asked for.
_EXACT_UP_TO = 18


class _Measured(NamedTuple):
    masks: Masks
    held: Masks
    exact: bool

    @property
    def precision(self) -> float:
        return float(self.held.mean())

    @property
    def lower_bound(self) -> float:
        """Clopper and Pearson's."""
        hits = int(self.held.sum())
        if self.exact or not hits:
            return self.precision
        return float(special.betaincinv(hits, len(self.held) - hits + 1, _RISK))


@dataclass(frozen=True, kw_only=True)
class Anchor:
    """Searches for a few features with which the decision stays, whatever else is left out.

    Args:
        precision: The share of edits in which it must stay. An edit holds the anchor, and leaves
            each other feature out half of the time.
    """

    name: ClassVar[str] = "anchor"
    scale: ClassVar[str] = "auto"

    precision: float = 0.95

    def __post_init__(self) -> None:
        check_between("precision", self.precision, 0.5, 1)

    def settings(self) -> dict[str, Value]:
        return {"precision": float(self.precision)}

    def cost(self, features: int) -> Cost:
        complete = 2**features
        return Cost(
            min(_LEAST, complete), complete, min(complete, max(_CAP, _CAP_PER_FEATURE * features))
        )

    def search(self, game: Game, run: RunContext) -> SearchResult:
        edits = _Edits(game, to_hold(game, self.name), run, run.rng)
        run.progress.expect(run.budget.method)
        in_time = run.deadline is None or 2**game.size <= _LEAST
        complete = game.size <= _EXACT_UP_TO and 2**game.size <= run.budget.method and in_time
        if complete:
            anchor, baseline = _smallest(edits, self.precision)
            measured = edits.measure(anchor, 2**game.size)
        else:
            fresh = min(max(run.budget.method // 4, _FEWEST_FRESH), _MOST_FRESH)
            growth = _Growth(edits, self.precision, run.budget.method - 1 - fresh, run)
            anchor, baseline = growth.run()
            # Edits that had no say in the choice, so that the bound holds.
            measured = edits.measure(anchor, fresh)
        chosen = tuple(np.flatnonzero(anchor).tolist())
        body = AnchorBody(
            chosen=chosen,
            at_least=len(chosen) if complete else 0,
            precision=measured.precision,
            lower_bound=measured.lower_bound,
            samples=len(measured.held),
            exact=measured.exact,
            baseline=baseline,
        )
        stopped: StopReason = (
            "complete" if complete else "seconds" if run.seconds_left() <= 0 else "budget"
        )
        evidence = _examples(game, measured)
        checks, verdict = self._judged(game, body, complete)
        return SearchResult(
            game=game,
            body=body,
            evidence=evidence,
            stopped=stopped,
            checks=checks,
            verdict=verdict,
        )

    def _judged(self, game: Game, body: AnchorBody, complete: bool) -> tuple[Checks, str]:
        if complete:
            stable = stable_for_sure(game, "every subset was tried, so no smaller anchor exists")
        else:
            stable = skipped_check(STABLE, "another seed may find another anchor, or a smaller one")
        stayed = f"the decision stayed in {percent(body.precision)} of"
        if body.exact:
            fits = measured_check(
                body.precision, self.precision, f"{stayed} all edits that hold the anchor"
            )
        else:
            bound = percent(body.lower_bound)
            detail = f"{stayed} {body.samples:,} fresh edits, so in at least {bound} of all"
            fits = measured_check(body.lower_bound, self.precision - _SLACK, detail)
        if body.chosen:
            gain = body.lower_bound - body.baseline
            matters = measured_check(
                gain, 1e-9, f"with nothing held, it stayed in {percent(body.baseline)}"
            )
        else:
            matters = skipped_check(1e-9, "nothing needs to be held")
        if not fits.passed:
            verdict = (
                f"This anchor is not shown to reach a precision of "
                f"{self.precision:.0%}. Raise the budget, or use a larger unit."
            )
        elif len(body.chosen or ()) == game.size:
            verdict = "No smaller anchor was found than the whole input."
        elif matters.passed is False:
            verdict = "This anchor holds, but the decision mostly stays without it too."
        else:
            verdict = "This anchor holds" + (
                ", and no smaller one does."
                if complete
                else " on fresh edits. There may be others."
            )
        return Checks(stable, fits, matters), verdict


class _Edits:
    """Edits that hold an anchor, and whether the decision stays in them."""

    def __init__(
        self, game: Game, stand: Decision, run: RunContext, rng: np.random.Generator
    ) -> None:
        self.game, self._stand, self._run, self._rng = game, stand, run, rng

    def margins(self, masks: Masks) -> Floats:
        return self._stand.margins(self.game(masks))

    def draw(self, anchor: Masks, count: int, least: int = _FEWEST) -> Masks:
        """And score them. Once the time is up, `least` are enough."""
        masks = anchor | (self._rng.random((count, len(anchor))) < 0.5)
        if self._run.deadline is not None:
            for done in range(least, count, _FEWEST):
                self.game(masks[:done])
                if self._run.seconds_left() <= 0:
                    return masks[:done]
        return masks

    def measure(self, anchor: Masks, count: int) -> _Measured:
        free = int((~anchor).sum())
        if exact := 2**free <= count:
            masks = np.ones((2**free, len(anchor)), dtype=bool)
            masks[:, ~anchor] = every_mask(free)
        else:
            masks = self.draw(anchor, count, _FEWEST_FRESH)
        return _Measured(masks, self.margins(masks) > 0, exact)


def _smallest(edits: _Edits, precision: float) -> tuple[Masks, float]:
    """From every subset: the smallest anchor, and the precision with nothing held."""
    masks = every_mask(edits.game.size)
    shares = (edits.margins(masks) > 0).astype(float)
    for bit in range(edits.game.size):
        halves = shares.reshape(-1, 2, 2**bit)
        halves[:, 0] = halves.mean(axis=1)
    best = np.lexsort((-shares, masks.sum(axis=1), shares < precision))[0]
    return masks[best], float(shares[0])


class _Growth:
    """Adds the feature that helps most, until the anchor holds; then drops what it can.

    Half of the edits for an anchor also hold any one further feature, so one sample rates every
    candidate at once, and serves again once the best has joined.
    """

    def __init__(self, edits: _Edits, precision: float, calls: int, run: RunContext) -> None:
        self._edits, self._left, self._run = edits, calls, run
        # Above what was asked for, since a sample flatters the anchor that was picked on it.
        self._aim = precision + (1 - precision) / 3
        self._size = edits.game.size
        self._step = max(12, calls // 6 if run.deadline is None else min(calls // 6, 100))

    def run(self) -> tuple[Masks, float]:
        anchor = np.zeros(self._size, dtype=bool)
        masks, margins = self._sample(anchor, self._step)
        baseline = float(np.mean(margins > 0))
        order: list[int] = []
        while np.mean(margins > 0) < self._aim and not anchor.all():
            helps = _helps(masks, margins, anchor)
            # Long anchors grow faster, so that the budget lasts.
            for index in np.argsort(-helps, kind="stable")[: 1 + len(order) // 4].tolist():
                if not anchor[index]:
                    anchor[index] = True
                    order.append(index)
            still = masks[:, anchor].all(axis=1)
            wanted = min(self._step - int(still.sum()), max(self._left // 3, min(self._left, 12)))
            if self._left <= 0 or self._run.seconds_left() <= 0:
                return anchor, baseline
            more, theirs = self._sample(anchor, max(wanted, 1))
            masks, margins = np.concatenate([masks[still], more]), np.append(margins[still], theirs)
        for index in reversed(order[:-1]):
            anchor[index] = False
            anchor[index] = not self._holds(anchor)
        return anchor, baseline

    def _sample(self, anchor: Masks, count: int) -> tuple[Masks, Floats]:
        masks = self._edits.draw(anchor, count)
        self._left -= len(masks)
        return masks, self._edits.margins(masks)

    def _holds(self, anchor: Masks) -> bool:
        """Gives up as soon as too many edits have failed."""
        if self._left < self._step or self._run.seconds_left() <= 0:
            return False
        failures = 0
        for part in np.array_split(np.arange(self._step), 4):
            failures += int((self._sample(anchor, len(part))[1] <= 0).sum())
            if failures > (1 - self._aim) * self._step:
                return False
        return True


def _helps(masks: Masks, margins: Floats, anchor: Masks) -> Floats:
    """How much holding each feature raises the chance that the decision stays."""
    # A near miss says something too, so the step from failure to success is softened.
    soft = np.tanh(margins / (np.abs(margins).mean() / 2 or 1))
    centred = masks - masks.mean(axis=0)
    duals = np.linalg.solve(
        centred @ centred.T + (1 + len(anchor) / 16) * np.eye(len(masks)), soft - soft.mean()
    )
    return np.where(anchor, -np.inf, centred.T @ duals)


def _examples(game: Game, measured: _Measured) -> tuple[Evidence, ...]:
    edited = ~measured.masks.all(axis=1)
    held, broken = (measured.masks[edited & each] for each in (measured.held, ~measured.held))
    held, broken = (
        np.unique(each[:: max(1, len(each) // 2)][:2], axis=0) for each in (held, broken)
    )
    return (
        *(game.evidence("held", m) for m in held),
        *(game.evidence("broken", m) for m in broken),
    )
