"""Weights against marked features: those that a model is known to use, or that people chose."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import auc, precision_recall_curve

from whyso.core.records import Feature
from whyso.core.types import Floats, Masks
from whyso.data.examples import MarkedSpans
from whyso.evaluation.faithfulness import ranking

RECALL_AT = 10
_HIT = 0.5
_TIE_BREAKS = 10


def marked(marks: MarkedSpans, features: Sequence[Feature]) -> Masks:
    """The features that a marked span touches."""
    return np.array(
        [
            any(
                a < end and start < b
                for a, b in marks.spans.get(f.field, ())
                for start, end in f.spans
            )
            for f in features
        ]
    )


def recovery(weights: Floats, truth: Masks) -> dict[str, float]:
    """By size, since a model also uses what speaks against its answer. A zero finds nothing."""
    order = ranking(np.abs(weights))
    found = (truth & (weights != 0))[order]
    return {
        "recall": float(found[:RECALL_AT].sum() / truth.sum()),
        "precision": float(found[: truth.sum()].mean()),
        "depth": float(
            np.flatnonzero(truth[order])[-1] + 1 if found.sum() == truth.sum() else len(order)
        ),
    }


def plausibility(
    weights: Floats, gold: Masks, features: Sequence[Feature], share: float
) -> dict[str, float | tuple[float, float]]:
    """The method's rationale is its top `share`. IOU F1 comes as a precision and a recall."""
    chosen = np.zeros(len(weights), dtype=bool)
    chosen[ranking(weights)[: max(1, round(share * len(weights)))]] = True
    own, theirs = (_spans(each, features) for each in (chosen, gold))
    hits = sum(max(len(a & b) / len(a | b) for b in theirs) >= _HIT for a in own)
    return {
        "token-f1": float(2 * (chosen & gold).sum() / (chosen.sum() + gold.sum())),
        "iou-f1": (hits / len(own), hits / len(theirs)),
        "auprc": _curve_area(weights, gold),
    }


def _curve_area(weights: Floats, gold: Masks) -> float:
    """Ties are broken at random: a line drawn across them would reward equal weights."""
    rng, areas = np.random.default_rng(0), []
    for _ in range(1 if len(np.unique(weights)) == len(weights) else _TIE_BREAKS):
        places = np.argsort(np.lexsort((rng.random(len(weights)), weights)))
        precision, recall, _ = precision_recall_curve(gold, places)
        areas.append(auc(recall, precision))
    return float(np.mean(areas))


def _spans(chosen: Masks, features: Sequence[Feature]) -> list[set[int]]:
    spans: list[set[int]] = []
    for at in np.flatnonzero(chosen).tolist():
        if at and chosen[at - 1] and features[at - 1].field == features[at].field:
            spans[-1].add(at)
        else:
            spans.append({at})
    return spans
