"""The edits behind the check "matters" and the evidence: top features, and random ones."""

from dataclasses import dataclass
from itertools import combinations
from math import ceil, comb
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import structs

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.main_reasons import TOP_COUNT, main_reasons, relative_weights
from whyso.core.records import Evidence, EvidenceKind, Feature
from whyso.core.segments import Segments
from whyso.core.types import Floats, Masks
from whyso.methods.base import Estimate, KeyFeatures
from whyso.methods.flip import find_flip, word_weights
from whyso.methods.stability import top_features

CONTROLS = 20  # The random removals. More make the comparison finer, at a call each.
_MIN_CONTROLS = 5  # With fewer, the comparison is not made.
_SINGLE_REMOVALS = 3  # The strongest features, each removed alone to be shown as evidence.
MAX_REMOVAL_CALLS = 2 + CONTROLS + _SINGLE_REMOVALS  # The 2: top features removed, and kept alone.

Group: TypeAlias = tuple[int, ...]


class _Removal(NamedTuple):
    """Some features of a game that are left out."""

    game: Game
    group: Group

    @property
    def mask(self) -> Masks:
        return np.asarray(self.game.without([self.group])[0])


@dataclass(frozen=True)
class RemovalTest:
    """How the removal of the top features compares with that of as many random ones."""

    evidence: tuple[Evidence, ...] = ()  # The edits to show.
    count: int = 0  # The number of features in each removal.
    controls: int = 0  # The number of random removals.
    beaten: int = 0  # How many of those moved the model no further than the top features did.
    moved: bool = False  # Whether the model moved the way that the weights say.
    word_share: float = 0.0  # That of the words which the top features hold, if they are groups.
    skipped: Literal["draft", "no weights", "no controls", "no calls"] | None = None


def run_removal_test(
    game: Game, estimate: Estimate, run: RunContext, words: Game | None = None
) -> RemovalTest:
    """Run the test and gather the evidence, with what is left of the budget.

    Where the features are groups, `words` is the game of their words. The random removals are
    then of as many words as the top features hold.
    """
    weights = word_weights(game, estimate, game.target)
    top, sign = estimate.diagnostics.key_features or _top_of_one_sign(weights)
    if words is not None:  # Only the top features are known to hold few enough words.
        leading = top_features(np.abs(weights)).tolist()
        top = tuple(at for at in top if at in leading) or top
    if not top:
        return RemovalTest(skipped="no weights")
    wanted = CONTROLS // 2 if estimate.diagnostics.edits_are_costly else CONTROLS
    if words is None:
        drawn = _draw_controls(game.size, top, run.check_rng)
    else:
        drawn = _draw_words(
            words.segments, [game.segments.features[at] for at in top], run.check_rng
        )
    controls = [_Removal(words or game, group) for group in drawn[:wanted]]
    rest = tuple(sorted(set(range(game.size)) - set(top)))
    kinds: dict[Group, EvidenceKind] = {rest: "top-kept"} if rest else {}
    kinds |= _illustrations(estimate, weights)
    reasons = _main_reasons(game, estimate)
    if reasons:
        kinds.setdefault(reasons, "one-removed" if len(reasons) == 1 else "top-removed")
    extras = {_Removal(game, group): kind for group, kind in kinds.items()}

    # In the order in which a small budget is spent.
    tested = _Removal(game, top)
    of_pair = [each for each in extras if _shows_pair(estimate) and each.group != rest]
    first = [tested, *controls[:_MIN_CONTROLS], _Removal(game, reasons)]
    planned = [each for each in [*first, *controls, *of_pair, *extras] if each.group]
    if words is not None and run.deadline is not None:
        planned = _within_time(planned, len(first), run)
    drops = _score_removals([*dict.fromkeys(planned)], run.calls_left)
    if tested not in drops:
        return RemovalTest(skipped="no calls")
    moves = {each: sign * drop if estimate.is_signed else abs(drop) for each, drop in drops.items()}
    ranked = sorted((each for each in controls if each in moves), key=moves.__getitem__)

    shown: dict[_Removal, EvidenceKind] = {tested: "top-removed"}
    if ranked:
        shown[ranked[len(ranked) // 2]] = "random-removed"
    shown |= {each: extras[each] for each in extras if each in moves and each not in shown}
    if (flip := find_flip(game, estimate, run)) is not None:
        shown.setdefault(_Removal(game, flip), "flip")
    evidence = tuple(_evidence(game, each, kind) for each, kind in shown.items())
    share = top_word_share(game.segments, weights)
    if not controls:
        return RemovalTest(evidence, word_share=share, skipped="no controls")
    if len(ranked) < min(_MIN_CONTROLS, len(controls)):
        return RemovalTest(evidence, word_share=share, skipped="no calls")
    resolution = game.resolution
    beaten = sum(moves[each] <= moves[tested] + resolution for each in ranked)
    moved = moves[tested] > resolution
    return RemovalTest(evidence, len(top), len(ranked), beaten, moved, share)


def top_word_share(segments: Segments, weights: Floats) -> float:
    """Return the share of the words that the top features hold, if they are groups, and else 0."""
    if not segments.has_groups:
        return 0.0
    counts = segments.word_counts
    return float(counts[top_features(np.abs(weights))].sum() / (counts.sum() or 1))


def _evidence(game: Game, removal: _Removal, kind: EvidenceKind) -> Evidence:
    edit = removal.game.evidence(kind, removal.mask)
    if removal.game is game:
        return edit
    words = tuple(removal.game.segments.features[at] for at in removal.group)
    return structs.replace(edit, removed=(), words=words)


def _within_time(planned: list[_Removal], required: int, run: RunContext) -> list[_Removal]:
    """Score removals one by one until the checks' time is up, and return those that are scored."""
    for each in planned:
        if required <= 0 and run.seconds_left() + run.check_seconds <= 0:
            break
        if run.calls_left:
            each.game(each.mask[None])
        required -= 1
    return [each for each in planned if each.game.knows(each.mask[None])[0]]


def _draw_words(words: Segments, top: list[Feature], rng: np.random.Generator) -> list[Group]:
    """Return random sets with as many words, and as much punctuation, as some groups hold."""
    held = {(each.field, span) for each in top for span in each.spans or [None]}
    is_top = np.array([(each.field, (*each.spans, None)[0]) in held for each in words.features])
    is_word = words.word_counts > 0
    found: dict[Group, None] = {tuple(np.flatnonzero(is_top).tolist()): None}
    for _ in range(2 * CONTROLS):
        drawn = np.zeros(len(words), dtype=bool)
        for is_kind in (is_word, ~is_word):
            drawn[is_kind] = rng.permutation(is_top[is_kind])
        found[tuple(np.flatnonzero(drawn).tolist())] = None
    return list(found)[1:]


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


def _shows_pair(estimate: Estimate) -> bool:
    """Tell whether pairs are what the method found, or matter more than any single weight."""
    is_added = estimate.single_terms is not None and estimate.diagnostics.key_features is None
    return bool(estimate.pairs) and not is_added


def _illustrations(estimate: Estimate, weights: Floats) -> dict[Group, EvidenceKind]:
    """Return the removals that show the strongest pair, or else the strongest features."""
    if _shows_pair(estimate):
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


def _score_removals(removals: list[_Removal], calls: int) -> dict[_Removal, float]:
    """Return how far each removal lowers the target, for as many as `calls` allow."""
    games = {each.game: [own for own in removals if own.game is each.game] for each in removals}
    masks = {game: game.without([each.group for each in own]) for game, own in games.items()}
    known = {
        each: is_known
        for game, own in games.items()
        for each, is_known in zip(own, game.knows(masks[game]).tolist(), strict=True)
    }
    new = [each for each in removals if not known[each]]
    if not removals or removals[0] in new[calls:]:
        return {}  # The others are of no use without the first.
    drops, unaffordable = dict[_Removal, float](), {*new[calls:]}
    for game, own in games.items():
        if rows := [at for at, each in enumerate(own) if each not in unaffordable]:
            values = game.target_values(game.confirm(masks[game][rows]))
            lowered = game.target_values(game.intact[None]) - values
            drops |= dict(zip((own[at] for at in rows), lowered.tolist(), strict=True))
    return drops
