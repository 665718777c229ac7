"""A model's threshold, in the terms of the page that shows its weights."""

from msgspec import UNSET, UnsetType
from scipy.special import logit

from whyso.core.model import ModelInfo
from whyso.glassbox.result import Card, GlassBox, Overview
from whyso.glassbox.structures import WordWeights


def cutoff_of(info: ModelInfo, *, logistic: bool) -> float | UnsetType:
    """The sum of weights from which a label is decided.

    `logistic` is whether that sum is a log-odds. The result is unset where the highest score
    decides, or nothing does, or the sum does not tell the probability.
    """
    if info.threshold is None:
        return 0.0 if info.task == "multi-label" else UNSET
    if info.output != "probability":
        return float(info.threshold)
    return float(logit(info.threshold)) if logistic and 0 < info.threshold < 1 else UNSET


def of_glassbox(info: ModelInfo, box: GlassBox, card: Card) -> Overview:
    """The overview of a glass box, under any threshold that it was given."""
    return Overview(
        name=info.name,
        labels=info.labels or box.labels,
        card=card,
        body=box.body,
        exclusive=info.threshold is None,
        threshold=info.threshold,
        cutoff=cutoff_of(info, logistic=True) if isinstance(box.body, WordWeights) else UNSET,
    )
