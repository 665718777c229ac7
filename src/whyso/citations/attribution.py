"""From grounded claims to their citations: search, weigh, and confirm each by two calls."""

from collections.abc import Sequence
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np

from whyso.citations.game import ClaimGame
from whyso.citations.overlap import WordOverlap
from whyso.citations.search import SourceSearch
from whyso.citations.weights import SentenceWeights, WeightModel, draw_masks
from whyso.core.types import Floats, Masks
from whyso.methods.stability import expected_agreement

_MIN_SAMPLE, _USUAL_SAMPLE, _ROUND = 6, 16, 8
_CONFIRMING_CALLS = 2  # Set aside for each claim: without its first citation, and without all.
_MOST_CITED = 3  # Beside those that repeat one another.
_MIN_WEIGHT = 0.2  # Of the largest.
_MIN_DROP, _MIN_RISE = 0.05, 0.2  # Shares of the gain: without a sentence, or with it alone.
_STOPPING_AGREEMENT, _STOPPING_ERROR = 0.95, 0.15


class Confirmed(NamedTuple):
    """A cited sentence, with the claim's value without it and with it alone."""

    sentence: int
    without: float
    alone: float
    is_repeated: bool


class ClaimAttribution(NamedTuple):
    """What was found for one claim. Weights are on the scale of its value.

    Attributes:
        untested: How many further sentences the budget left unconfirmed.
        fit: R² on held-out masks, or where the weights are exact, on all.
    """

    weights: SentenceWeights
    cited: list[Confirmed]
    untested: int
    fit: float
    is_exact: bool


def least_calls(sentences: int, claims: int) -> int:
    """Return the fewest calls from which citations can be found."""
    return min(2 ** min(sentences, 20), 4 + _MIN_SAMPLE + (1 + _CONFIRMING_CALLS) * claims)


def usual_calls(sentences: int, claims: int) -> int:
    """Return the default limit on calls, which grows as the logarithm of the sentences."""
    return 16 + 4 * (sentences - 1).bit_length() + 10 * max(0, claims - 1)


def stability(weights: SentenceWeights) -> float:
    """Return the share of the sentences that speak most for a claim that another seed keeps."""
    return expected_agreement(np.maximum(weights.values, 0), weights.stderr)


def attribute(
    game: ClaimGame, overlap: WordOverlap, claims: Sequence[int]
) -> dict[int, ClaimAttribution]:
    """Find the citations of some claims, within the run's budget."""
    run = game.run
    every = None
    if game.size < 20 and 2**game.size - 2 <= run.calls_left:
        every = np.array([*product([True, False], repeat=game.size)])
        game(every)
    confirming = _CONFIRMING_CALLS * len(claims)
    reserve = confirming + max(
        _MIN_SAMPLE, min(_USUAL_SAMPLE + 2, 2 * (run.calls_left - confirming) // 3)
    )
    suspects = SourceSearch(game, overlap, reserve if every is None else -game.size).run(claims)
    models = {x: WeightModel(game.text(x), suspects[x], overlap) for x in claims}
    if every is None:
        masks, weights = _sample(game, models)
        values = game.shares(masks)
        fits = {x: models[x].held_out_fit(masks, values[:, x]) for x in claims}
    else:
        values = game.shares(every)
        solved = {x: models[x].solve(every, values[:, x]) for x in claims}
        weights, fits = {x: solved[x][0] for x in claims}, {x: solved[x][1] for x in claims}
    chosen = {x: _choose(weights[x], models[x].repeats) for x in claims}
    # Rank by rank, so that every claim gets its first citation.
    for sentence in (x for rank in zip_longest(*chosen.values()) for x in rank if x is not None):
        if game.cost(pair := _confirming(game, [sentence])) <= run.calls_left:
            game(pair)
    found = {}
    for claim, own in chosen.items():
        tested = [x for x in own if not game.cost(_confirming(game, [x]))]
        cited = [each for x in tested if (each := _confirm(game, claim, x, models[claim].repeats))]
        if sum(each.is_repeated for each in cited) == 1 and len(tested) == len(own):
            cited = [each._replace(is_repeated=False) for each in cited]
        scaled = SentenceWeights(*(each * game.gains[claim] for each in weights[claim]))
        untested = len(own) - len(tested)
        found[claim] = ClaimAttribution(scaled, cited, untested, fits[claim], every is not None)
    return found


def _sample(
    game: ClaimGame, models: dict[int, WeightModel]
) -> tuple[Masks, dict[int, SentenceWeights]]:
    """Score masks in rounds, and leave the calls that confirm what they point at."""
    run, masks = game.run, np.empty((0, game.size), dtype=bool)
    weights: dict[int, SentenceWeights] = {}
    spare = max(_MIN_SAMPLE, run.calls_left - 2 * _CONFIRMING_CALLS * len(models))
    count = min(_USUAL_SAMPLE, spare, run.calls_left)
    # A small context has few masks, so one that is drawn again costs nothing, and ends nothing.
    while count > 0 and len(masks) < run.budget.total:
        masks = np.vstack([masks, draw_masks(count, [*models.values()], run.rng)])
        values = game.shares(masks)
        weights = {claim: model.fit(masks, values[:, claim]) for claim, model in models.items()}
        if run.budget.until_stable and all(map(_is_settled, weights.values())):
            break
        chosen = [_choose(weights[claim], model.repeats) for claim, model in models.items()]
        planned = np.vstack(
            [_confirming(game, [x for own in chosen for x in own]), game.without(*chosen)]
        )
        count = min(max(_ROUND, len(masks) // 2), run.calls_left - game.cost(planned))
    return masks, weights


def _is_settled(weights: SentenceWeights) -> bool:
    top = weights.values.argmax()
    is_precise = weights.stderr[top] <= _STOPPING_ERROR * weights.values[top]
    return bool(is_precise) and stability(weights) >= _STOPPING_AGREEMENT


def _choose(weights: SentenceWeights, repeats: list[int]) -> list[int]:
    """Return the sentences to confirm, the strongest first."""
    values: Floats = weights.values
    is_clear = (values >= _MIN_WEIGHT * values.max()) & (values > 2 * weights.stderr)
    is_clear[values.argmax()] = values.max() > 0
    order = np.argsort(-values, kind="stable").tolist()
    leading = [x for x in order if is_clear[x] and x not in repeats][:_MOST_CITED]
    return [x for x in order if x in leading or (x in repeats and values[x] > 0)]


def _confirming(game: ClaimGame, sentences: list[int]) -> Masks:
    groups = [[each] for each in sentences]
    return np.vstack([game.without(*groups), game.keeping(*groups)])


def _confirm(game: ClaimGame, claim: int, sentence: int, repeats: list[int]) -> Confirmed | None:
    """Return a sentence as cited, if the claim falls without it or rises with it alone."""
    masks = _confirming(game, [sentence])
    without, alone = game.shares(masks)[:, claim]
    if 1 - without < _MIN_DROP and alone < _MIN_RISE:
        return None
    is_repeated = sentence in repeats and without >= 0.5
    values = game(masks)[:, claim].tolist()
    return Confirmed(sentence, values[0], values[1], bool(is_repeated))
