"""The edits behind the check "matters" and the evidence: top features, random ones, and a flip."""

from dataclasses import dataclass
from itertools import combinations
from math import ceil, comb
from typing import Literal, TypeAlias

import numpy as np

from whyso.core.context import RunContext
from whyso.core.decision import Decision
from whyso.core.game import Game
from whyso.core.main_reasons import main_reasons, relative_weights
from whyso.core.masks import per_word
from whyso.core.records import Evidence, EvidenceKind
from whyso.core.types import Floats
from whyso.methods.base import Estimate, KeyFeatures
from whyso.methods.stability import TOP_COUNT, top_features

CONTROLS = 20  # The random removals. More make the comparison finer, at a call each.
_MIN_CONTROLS = 5  # With fewer, the comparison is not made.
_SINGLE_REMOVALS = 3  # The strongest features, each removed alone to be shown as evidence.
MAX_REMOVAL_CALLS = 2 + CONTROLS + _SINGLE_REMOVALS  # The 2: top features removed, and kept alone.
_MAX_FLIP_CALLS = 12  # More may find a smaller flip, but every explanation pays for them.
_FITTED_EDITS = 128  # A flip is first guessed from the latest edits, which hold the checks'.

Group: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class RemovalTest:
    """How the removal of the top features compares with that of as many random ones."""

    evidence: tuple[Evidence, ...] = ()  # The edits to show.
    count: int = 0  # The number of features in each removal.
    controls: int = 0  # The number of random removals.
    beaten: int = 0  # How many of those moved the model no further than the top features did.
    moved: bool = False  # Whether the model moved the way that the weights say.
    skipped: Literal["draft", "no weights", "no controls", "no calls"] | None = None


def run_removal_test(game: Game, estimate: Estimate, run: RunContext) -> RemovalTest:
    """Run the test and gather the evidence, with what is left of the budget."""
    weights = _word_weights(game, estimate, game.target)
    top, sign = estimate.diagnostics.key_features or _top_of_one_sign(weights)
    if not top:
        return RemovalTest(skipped="no weights")
    wanted = CONTROLS // 2 if estimate.diagnostics.edits_are_costly else CONTROLS
    controls = _draw_controls(game.size, top, run.check_rng)[:wanted]
    rest = tuple(sorted(set(range(game.size)) - set(top)))
    extras: dict[Group, EvidenceKind] = {rest: "top-kept"} if rest else {}
    extras |= _illustrations(estimate, weights)
    reasons = _main_reasons(game, estimate)
    if reasons:
        extras.setdefault(reasons, "one-removed" if len(reasons) == 1 else "top-removed")

    # In the order in which a small budget is spent.
    of_pair = [group for group in extras if estimate.pairs and group != rest]
    groups = [top, *controls[:_MIN_CONTROLS], reasons, *controls, *of_pair, *extras]
    drops = _score_removals(game, [*dict.fromkeys(filter(None, groups))], run.calls_left)
    if top not in drops:
        return RemovalTest(skipped="no calls")
    moves = {
        group: sign * drop if estimate.is_signed else abs(drop) for group, drop in drops.items()
    }
    ranked = sorted((group for group in controls if group in moves), key=moves.__getitem__)

    shown: dict[Group, EvidenceKind] = {top: "top-removed"}
    if ranked:
        shown[ranked[len(ranked) // 2]] = "random-removed"
    shown |= {group: extras[group] for group in extras if group in moves and group not in shown}
    if (flip := _find_flip(game, estimate, run)) is not None:
        shown.setdefault(flip, "flip")
    evidence = tuple(map(game.evidence, shown.values(), game.without([*shown])))
    if not controls:
        return RemovalTest(evidence, skipped="no controls")
    if len(ranked) < min(_MIN_CONTROLS, len(controls)):
        return RemovalTest(evidence, skipped="no calls")
    resolution = game.resolution
    beaten = sum(moves[group] <= moves[top] + resolution for group in ranked)
    return RemovalTest(evidence, len(top), len(ranked), beaten, moved=moves[top] > resolution)


def _word_weights(game: Game, estimate: Estimate, label: int) -> Floats:
    """Return a label's weights with each phrase's shared among its words; if unsigned, sizes."""
    weights = per_word(estimate.row(label)[0], (*game.segments.features, *estimate.phrases))
    return weights if estimate.is_signed else np.abs(weights)


def _top_of_one_sign(weights: Floats) -> KeyFeatures:
    # Features for and against would cancel.
    sign = 1 if (weights[top_features(np.abs(weights))] > 0).any() else -1
    top = top_features(sign * weights, min(TOP_COUNT, ceil(len(weights) / 4)))
    return KeyFeatures(tuple(sorted(top.tolist())), sign)


def _draw_controls(features: int, top: Group, rng: np.random.Generator) -> list[Group]:
    """Return other sets of as many features: all of them where there are few, else random ones."""
    if comb(features, len(top)) <= CONTROLS + 1:
        others = [group for group in combinations(range(features), len(top)) if group != top]
        return [others[i] for i in rng.permutation(len(others))]
    found: dict[Group, None] = {top: None}
    while len(found) <= CONTROLS:
        found[tuple(sorted(rng.choice(features, len(top), replace=False).tolist()))] = None
    return list(found)[1:]


def _illustrations(estimate: Estimate, weights: Floats) -> dict[Group, EvidenceKind]:
    """Return the removals that show the strongest pair, or else the strongest features."""
    if estimate.pairs:
        pair = estimate.pairs[0].first, estimate.pairs[0].second
        return {pair[:1]: "one-removed", pair[1:]: "one-removed", pair: "pair-removed"}
    strongest = top_features(np.abs(weights), _SINGLE_REMOVALS).tolist()
    return {(index,): "one-removed" for index in strongest}


def _main_reasons(game: Game, estimate: Estimate) -> Group:
    """Return the features that plain language names as the main reasons for the target."""
    if not estimate.is_signed:
        return ()
    features = (*game.segments.features, *estimate.phrases)
    is_ranking = estimate.diagnostics.is_ranking
    shares = relative_weights(*estimate.row(game.target), features, is_ranking=is_ranking)
    return tuple(sorted(main_reasons(shares, 1)))


def _score_removals(game: Game, groups: list[Group], calls: int) -> dict[Group, float]:
    """Return how far each group's removal lowers the target, for as many as `calls` allow."""
    masks = game.without(groups)
    is_new = ~game.knows(masks)
    affordable = np.flatnonzero(~is_new | (np.cumsum(is_new) <= calls))
    if not len(affordable) or affordable[0]:
        return {}  # The others are of no use without the first.
    values = game.target_values(game.confirm(masks[affordable]))
    drops = game.target_values(game.intact[None]) - values
    return {groups[at]: drop for at, drop in zip(affordable, drops.tolist(), strict=True)}


def _find_flip(game: Game, estimate: Estimate, run: RunContext) -> Group | None:
    """Return the fewest removals found to change the decision, with the calls left over.

    The search removes the features that support the decision most, as few as will do, and then
    puts back those that the change does not need.
    """
    if game.decision_rule is None or game.noise:
        return None
    decision = game.decision_rule.decision(game.intact, game.target)
    label, sign = decision.label, decision.side
    if label not in estimate.targets or label == game.versus:
        label, sign = game.target, -1
    support = _word_weights(game, estimate, label) * (sign if estimate.is_signed else 1)
    calls = 0 if estimate.stopped == "seconds" else run.calls_left
    limit = run.calls + min(calls, _MAX_FLIP_CALLS)

    def flips(removed: list[int]) -> bool | None:
        """Tell whether a removal changes the decision, or None if no call is left for it."""
        mask = game.without([removed])
        if run.calls >= limit and not game.knows(mask)[0]:
            return None
        return bool(decision.margins(game(mask))[0] < 0)

    ranked = np.argsort(-support, kind="stable")[: np.count_nonzero(support > 0)].tolist()
    known = _smallest_known_flip(game, decision)
    # The first `low` features are not enough, and `high` would be no better than what is known.
    low, high = 0, len(ranked) + 1 if known is None else min(len(known), len(ranked) + 1)
    count, step = _guess_count(game, decision, support, ranked), 1
    while high - low > 1:
        count = min(max(count, low + 1), high - 1)
        if (flipped := flips(ranked[:count])) is None:
            break
        low, high = (low, count) if flipped else (count, high)
        # Move away from the first guess in doubling steps, and then bisect.
        step = min(step, max((high - low) // 2, 1))
        count += -step if flipped else step
        step *= 2

    if (removed := _smallest_known_flip(game, decision)) is None:
        return None
    for weakest in sorted(removed, key=lambda at: support[at]):
        fewer = [at for at in removed if at != weakest]
        if not fewer or (flipped := flips(fewer)) is None:
            break
        if flipped:
            removed = fewer
    is_confirmed = decision.margins(game.confirm(game.without([removed])))[0] < 0
    return tuple(removed) if is_confirmed else None


def _guess_count(game: Game, decision: Decision, support: Floats, ranked: list[int]) -> int:
    """Return how many of the strongest features it takes, by a line through the latest edits."""
    margins = decision.margins(game.scores)
    lost = ~game.masks[-_FITTED_EDITS:] @ support
    slope = lost @ (margins[0] - margins[-_FITTED_EDITS:]) / (lost @ lost or 1)
    return 1 + int(np.count_nonzero(slope * np.cumsum(support[ranked]) <= margins[0]))


def _smallest_known_flip(game: Game, decision: Decision) -> list[int] | None:
    """Return the smallest removal so far that changed the decision; of several, the clearest."""
    margins, masks = decision.margins(game.scores), game.masks
    best = np.lexsort((margins, -masks.sum(axis=1), margins >= 0))[0]
    return np.flatnonzero(~masks[best]).tolist() if margins[best] < 0 else None
