"""The measures of one row's weights: faithfulness, overlap with marked features, and stability."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
from sklearn.metrics import auc, precision_recall_curve

from whyso.comparison.agreement import rank_correlation
from whyso.core.errors import InputError
from whyso.core.game import Game
from whyso.core.main_reasons import TOP_COUNT
from whyso.core.model import SupportsUsedSpans
from whyso.core.records import Feature
from whyso.core.types import Floats, Indices, Masks
from whyso.data.examples import Example, MarkedSpans
from whyso.evaluation.sampling import Instance, as_sentence

_TOP_PERCENTS = np.array([1, 5, 10, 20, 50])  # Of the features, as in ERASER.
_CURVE_STEPS = 20
_CURVE_SHARES = np.linspace(0, 1, 11)

RECALL_AT = 10
_MIN_IOU = 0.5
_TIE_BREAKS = 10

_DELETIONS_TRIED = 12
_MAX_SCORE_CHANGE = 0.05


def _ranking(weights: Floats) -> Indices:
    """Return the features from the most supporting to the most opposing, with ties by position."""
    return np.argsort(-weights, kind="stable")


def faithfulness(
    game: Game, column: int, weights: Floats
) -> tuple[dict[str, float], dict[str, Floats]]:
    """Return the four measures, and the deletion and insertion curves at each tenth."""
    size, ranks = game.size, np.argsort(_ranking(weights))
    # Evenly spaced from both ends, so that an order's deletion mirrors its reverse's insertion.
    half = np.arange(_CURVE_STEPS // 2 + 1) * size // _CURVE_STEPS
    steps = np.union1d(half, size - half)
    bins = np.ceil(size * _TOP_PERCENTS / 100)
    tops = ranks < np.concatenate([steps, bins])[:, None]
    without, alone = np.split(game(np.concatenate([~tops, tops]))[:, column], 2)
    intact, count, shares = game.intact[column], len(steps), steps / size
    curves = {"deletion": without[:count], "insertion": alone[:count]}
    scores = {
        "comprehensiveness": float(intact - without[count:].mean()),
        "sufficiency": float(intact - alone[count:].mean()),
        **{name: float(np.trapezoid(curve, shares)) for name, curve in curves.items()},
    }
    return scores, {name: np.interp(_CURVE_SHARES, shares, curve) for name, curve in curves.items()}


def gold_mask(marks: MarkedSpans, instance: Instance, noun: str) -> Masks:
    """Return which features are marked, or raise an `InputError` if they cannot be scored."""
    if marks.fault:
        raise InputError(as_sentence(marks.fault))
    if not any(marks.spans.values()):
        raise InputError(f"Its {noun} is empty.")
    gold = _touched(marks, instance.segments.features)
    if not gold.any():
        raise InputError(f"Its {noun} is outside what the model reads.")
    if gold.all():
        raise InputError(f"Its {noun} is the whole text, so any method would find it.")
    return gold


def used_words(instance: Instance) -> MarkedSpans | None:
    """Return the words that a transparent model uses in this row, or None if it cannot tell."""
    model, text = instance.model, instance.document.input
    if not (isinstance(model, SupportsUsedSpans) and isinstance(text, str)):
        return None
    if (spans := model.used(text)) is None:
        return None
    if not spans:
        raise InputError("The model uses none of its words.")
    marks = MarkedSpans({"text": spans})
    if _touched(marks, instance.segments.features).mean() > 0.5:
        raise InputError("The model uses most of its words, so any method would find them.")
    return marks


def mean_rationale_share(instances: Iterable[Instance]) -> float:
    """Return the share of a row's features that people marked, on average."""
    shares = []
    for instance in instances:
        with suppress(InputError):  # It is logged when its row is scored.
            if marks := instance.example.rationale:
                shares.append(gold_mask(marks, instance, "rationale").mean())
    return float(np.mean(shares)) if shares else 0.0


def recovery(weights: Floats, truth: Masks) -> dict[str, float]:
    """Return how well the weights find the true features. A weight of zero finds nothing.

    Features are ranked by size, since a model also uses what speaks against its answer. There is
    no recall where all of them are within the top `RECALL_AT`.
    """
    order, count = _ranking(np.abs(weights)), truth.sum()
    found = (truth & (weights != 0))[order]
    depth = np.flatnonzero(found)[-1] + 1 if found.sum() == count else len(order)
    recall = {"recall": found[:RECALL_AT].sum() / count} if len(order) > RECALL_AT else {}
    return recall | {"precision": found[:count].mean(), "depth": float(depth)}


def plausibility(
    weights: Floats, gold: Masks, features: Sequence[Feature], share: float
) -> dict[str, float | tuple[float, float]]:
    """Return ERASER's scores for the top `share` of features. IOU F1 is (precision, recall)."""
    chosen = np.zeros(len(weights), dtype=bool)
    chosen[_ranking(weights)[: max(1, round(share * len(weights)))]] = True
    chosen_runs, gold_runs = _runs(chosen, features), _runs(gold, features)
    hits = sum(max(len(a & b) / len(a | b) for b in gold_runs) >= _MIN_IOU for a in chosen_runs)
    return {
        "token-f1": float(2 * (chosen & gold).sum() / (chosen.sum() + gold.sum())),
        "iou-f1": (hits / len(chosen_runs), hits / len(gold_runs)),
        "auprc": _auprc(weights, gold),
    }


def _touched(marks: MarkedSpans, features: Sequence[Feature]) -> Masks:
    def is_touched(feature: Feature) -> bool:
        marked = marks.spans.get(feature.field, ())
        return any(a < end and start < b for a, b in marked for start, end in feature.spans)

    return np.array([is_touched(feature) for feature in features])


def _auprc(weights: Floats, gold: Masks) -> float:
    # Ties are broken at random: a line drawn across them would reward equal weights.
    rng, areas = np.random.default_rng(0), []
    for _ in range(1 if len(np.unique(weights)) == len(weights) else _TIE_BREAKS):
        ranks = np.argsort(np.lexsort((rng.random(len(weights)), weights)))
        precision, recall, _ = precision_recall_curve(gold, ranks)
        areas.append(auc(recall, precision))
    return float(np.mean(areas))


def _runs(chosen: Masks, features: Sequence[Feature]) -> list[set[int]]:
    """Group the chosen features into runs of neighbours within one field."""
    runs: list[set[int]] = []
    for at in np.flatnonzero(chosen).tolist():
        if at and chosen[at - 1] and features[at - 1].field == features[at].field:
            runs[-1].add(at)
        else:
            runs.append({at})
    return runs


def correlations(first: Floats, second: Floats) -> dict[str, float]:
    """Return the rank correlations of the weights, and of their sizes."""
    sizes = _correlation(np.abs(first), np.abs(second))
    return {"signed": _correlation(first, second), "sizes": sizes}


def similarity(first: Floats, second: Floats) -> dict[str, float]:
    """Return the Jaccard index of the top features (at most half), and the rank correlation."""
    count = max(1, min(TOP_COUNT, len(first) // 2))
    a, b = (set(_ranking(np.abs(weights).round(12))[:count]) for weights in (first, second))
    return {"top": len(a & b) / len(a | b), "order": _correlation(first, second)}


def harmless_edit(instance: Instance) -> tuple[Example, int]:
    """Return the row without a feature that the model all but ignores, and that feature's index."""
    game, texts = instance.game, [feature.text for feature in instance.segments.features]
    tried = np.random.default_rng(instance.seed).permutation(game.size)[:_DELETIONS_TRIED]
    masks = game.without(tried[:, None].tolist())
    scores = game(masks)
    scale = 1 if game.output == "probability" else np.abs(game.intact).max()
    changes = np.abs(scores - game.intact).max(axis=1)
    same_label = scores.argmax(axis=1) == game.intact.argmax()
    harmless = (changes <= _MAX_SCORE_CHANGE * scale) & same_label
    for at in np.argsort(changes, kind="stable").tolist():
        if harmless[at] and game.size > 2:
            edited = replace(instance.example, input=game.segments.build(masks[[at]])[0])
            remaining = instance.variant(example=edited).segments.features
            if [feature.text for feature in remaining] == [*compress(texts, masks[at])]:
                return edited, int(tried[at])
    raise InputError(
        "No deletion that was tried leaves its prediction and its other features alone."
    )


def _correlation(first: Floats, second: Floats) -> float:
    # Constant weights have no order. They count as like their equals, and unlike all others.
    found = rank_correlation(first, second)
    return float(np.array_equal(first, second)) if found is None else found
