"""Agreement of weights with marked features: a model's known truth, or people's rationales."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from sklearn.metrics import auc, precision_recall_curve

from whyso.core.errors import InputError
from whyso.core.model import SupportsUsedSpans
from whyso.core.records import Feature
from whyso.core.types import Floats, Masks
from whyso.data.examples import MarkedSpans
from whyso.evaluation.faithfulness import ranking
from whyso.evaluation.instance import Instance
from whyso.evaluation.sampling import as_sentence

RECALL_AT = 10
_MIN_IOU = 0.5
_TIE_BREAKS = 10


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
    order, count = ranking(np.abs(weights)), truth.sum()
    found = (truth & (weights != 0))[order]
    depth = np.flatnonzero(found)[-1] + 1 if found.sum() == count else len(order)
    recall = {"recall": found[:RECALL_AT].sum() / count} if len(order) > RECALL_AT else {}
    return recall | {"precision": found[:count].mean(), "depth": float(depth)}


def plausibility(
    weights: Floats, gold: Masks, features: Sequence[Feature], share: float
) -> dict[str, float | tuple[float, float]]:
    """Return ERASER's scores for the top `share` of features. IOU F1 is (precision, recall)."""
    chosen = np.zeros(len(weights), dtype=bool)
    chosen[ranking(weights)[: max(1, round(share * len(weights)))]] = True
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
