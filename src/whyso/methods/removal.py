"""Testing weights by experiment: take the top features out, and see what the model says."""

from dataclasses import dataclass
from itertools import combinations
from math import ceil, comb
from typing import TypeAlias

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.main_reasons import main_reasons, relative_weights
from whyso.core.phrases import per_word
from whyso.core.records import Evidence, EvidenceKind
from whyso.core.types import Floats
from whyso.methods import flips
from whyso.methods.base import Estimate, Lead
from whyso.methods.stability import TOP, top_features

CONTROLS = 20
_FEWEST_CONTROLS = 5
_EXTRAS = 4
MOST_CALLS = 1 + CONTROLS + _EXTRAS
_NO_CALLS = "the budget left too few calls for it"

Group: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Experiment:
    """The edits that were run, and how the top features' removal compares with random ones."""

    evidence: tuple[Evidence, ...] = ()
    count: int = 0  # How many features each removal took out.
    controls: int = 0
    beaten: int = 0  # The controls that moved the model no further.
    moved: bool = False  # Whether the model moved the way that the weights say.
    obstacle: str | None = None  # Why no comparison could be made.


def run_removal(game: Game, estimate: Estimate, context: RunContext) -> Experiment:
    """Spend what is left of the budget. Masks that were scored before are free."""
    features = (*game.segments.features, *estimate.phrases)
    weights = per_word(estimate.row(game.target)[0], features)
    unsigned = estimate.inside is not None and not estimate.inside.signed
    top, sign = estimate.lead or _lead(np.abs(weights) if unsigned else weights)
    if not top:
        return Experiment(obstacle="no feature has any weight")
    # Beside excerpts, each edit of the whole text is a large part of the work.
    wanted = CONTROLS // 2 if estimate.provenance.estimator == "excerpts" else CONTROLS
    controls = _controls(game.size, top, context.check_rng)[:wanted]
    rest = tuple(sorted(set(range(game.size)) - set(top)))
    strongest = top_features(np.abs(weights), _EXTRAS - 1).tolist()
    extras: dict[Group, EvidenceKind] = {(index,): "one-removed" for index in strongest}
    if estimate.pairs:
        pair = estimate.pairs[0].first, estimate.pairs[0].second
        extras = {pair[:1]: "one-removed", pair[1:]: "one-removed", pair: "pair-removed"}
    extras = {rest: "top-kept", **extras} if rest else extras

    named = () if unsigned else _named_reasons(game, estimate)
    if named:
        extras.setdefault(named, "one-removed" if len(named) == 1 else "top-removed")

    # In the order in which a small budget is spent.
    first = [top, *controls[:_FEWEST_CONTROLS], *[named] * bool(named), *controls]
    of_pair = [group for group in extras if estimate.pairs and group != rest]
    groups = list(dict.fromkeys([*first, *of_pair, *extras]))
    masks = game.without(groups)
    fresh = ~game.knows(masks)
    affordable = ~fresh | (np.cumsum(fresh) <= context.calls_left)
    run = [group for group, can in zip(groups, affordable, strict=True) if can]
    if top not in run:
        return Experiment(obstacle=_NO_CALLS)
    scores = dict(zip(run, game.confirm(masks[affordable]), strict=True))

    intact = game.target_values(game.intact[None])[0]
    after = game.target_values(np.array(list(scores.values())))
    drops = np.abs(intact - after) if unsigned else sign * (intact - after)
    moves = dict(zip(scores, drops.tolist(), strict=True))
    ranked = sorted((group for group in controls if group in moves), key=moves.__getitem__)
    shown: dict[Group, EvidenceKind] = {top: "top-removed"}
    if ranked:
        shown[ranked[len(ranked) // 2]] = "random-removed"
    shown |= {g: kind for g, kind in extras.items() if g in scores and g not in shown}
    if (flip := _smallest_flip(game, estimate, context)) is not None:
        shown.setdefault(flip, "flip")
    evidence = tuple(game.evidence(kind, game.without([g])[0]) for g, kind in shown.items())
    if not controls:
        return Experiment(evidence, obstacle="there is no other feature to compare with")
    if len(ranked) < min(_FEWEST_CONTROLS, len(controls)):
        return Experiment(evidence, obstacle=_NO_CALLS)
    resolution = game.resolution
    beaten = sum(moves[group] <= moves[top] + resolution for group in ranked)
    return Experiment(
        evidence, count=len(top), controls=len(ranked), beaten=beaten, moved=moves[top] > resolution
    )


def _named_reasons(game: Game, estimate: Estimate) -> Group:
    """The features that plain language names as the main reasons for the target."""
    weights, stderr = estimate.row(game.target)
    features = (*game.segments.features, *estimate.phrases)
    is_ranking = (
        estimate.provenance.estimator == "excerpts" and stderr is not None and bool(stderr.any())
    )
    shares = relative_weights(weights, stderr, features, is_ranking=is_ranking)
    return tuple(sorted(main_reasons(shares, 1)))


def _smallest_flip(game: Game, estimate: Estimate, run: RunContext) -> Group | None:
    """The fewest removals found to change the decision, with the calls that are left over."""
    decider = game.decision_rule
    if decider is None or game.noise:
        return None
    decision = decider.decision(game.intact, game.target)
    if decision.label in estimate.targets and decision.label != game.versus:
        support = decision.side * estimate.row(decision.label)[0]
    else:
        support = -estimate.row(game.target)[0]
    if estimate.inside and not estimate.inside.signed:
        support = np.abs(support)
    support = per_word(support, (*game.segments.features, *estimate.phrases))
    left = 0 if estimate.stopped == "seconds" else run.calls_left
    mask = flips.smallest_flip(game, run, decision, support, min(left, flips.MOST_CALLS))
    return None if mask is None else tuple(np.flatnonzero(~mask).tolist())


def _lead(weights: Floats) -> Lead:
    # Features on one side only, since those for and against would cancel.
    sign = 1 if (weights[top_features(np.abs(weights))] > 0).any() else -1
    top = top_features(sign * weights, min(TOP, ceil(len(weights) / 4)))
    return Lead(tuple(sorted(top.tolist())), sign)


def _controls(features: int, top: Group, rng: np.random.Generator) -> list[Group]:
    """Other sets of as many features: all of them where there are few, else some at random."""
    if comb(features, len(top)) <= CONTROLS + 1:
        others = [group for group in combinations(range(features), len(top)) if group != top]
        return [others[i] for i in rng.permutation(len(others))]
    found: dict[Group, None] = {top: None}
    while len(found) <= CONTROLS:
        found[tuple(sorted(rng.choice(features, len(top), replace=False).tolist()))] = None
    return list(found)[1:]
