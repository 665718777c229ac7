"""Checking stored and cached results against fresh calls, before they are used."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from whyso.core.errors import FileError, quote
from whyso.core.explanation import Explanation
from whyso.core.types import Input, Label
from whyso.jobs.profiles import ModelProfile
from whyso.jobs.store import mismatch_error
from whyso.jobs.tasks import Prediction

EarlierScores: TypeAlias = list[tuple[Input, list[float]]]  # Inputs, with the scores they got.

_FULLY_CHECKED = 32  # Explanations, with all their evidence. Of each further one, two edits.
_ALL_SCORES_UP_TO = 256
_MAX_STRIDE = 8  # Of many stored scores, one in so many is checked.
_ROUNDING = 1e-4
_NOISE_SAMPLES = 16
_NOISE_MARGIN = 10


def sample_predictions(
    batches: Sequence[Sequence[Input]], predictions: Mapping[Input, Prediction]
) -> EarlierScores:
    """Return some scores of every batch."""
    stride = min(_MAX_STRIDE, 1 + sum(map(len, batches)) // _ALL_SCORES_UP_TO)
    sample = ((item, predictions[item]) for batch in batches for item in batch[::stride])
    return [(item, scores) for item, scores in sample if not isinstance(scores, str)]


def sample_explanation(why: Explanation, labels: Sequence[Label], position: int) -> EarlierScores:
    """Return an explanation's input and some of its edits, with scores in the order of `labels`."""
    evidence = list(why.evidence)
    if position >= _FULLY_CHECKED and evidence:
        # The first removes the top features. The others take turns, from row to row.
        evidence = [evidence[0], evidence[position % len(evidence)]]
    if any(warning.code == "windows" for warning in why.warnings):
        evidence = []  # An edit alone is cut into other windows than within its explanation.
    if set(labels) != set(why.labels):
        raise mismatch_error("another model: its labels differ")
    order = [why.labels.index(label) for label in labels]
    edits = [(why.input, why.scores), *((why.edited(each), each.scores) for each in evidence)]
    return [(item, [scores[at] for at in order]) for item, scores in edits]


def check_agreement(
    profile: ModelProfile,
    earlier: EarlierScores,
    fresh: Mapping[Input, Prediction],
    predict_singly: Callable[[Sequence[Input]], Mapping[Input, Prediction]],
) -> None:
    """Raise a `FileError` if earlier scores differ from fresh ones by more than noise."""
    gaps: dict[Input, float] = {}
    for item, scores in earlier:
        gap = _largest_gap(scores, fresh[item])
        if gap > profile.info.runtime.jitter + _ROUNDING * max(map(abs, scores)):
            gaps[item] = max(gap, gaps.get(item, 0))
    if not gaps:
        return
    # In 16 bits, a score depends on its batch by more than rounding.
    worst = sorted(gaps, key=gaps.__getitem__, reverse=True)[:_NOISE_SAMPLES]
    noise = max(_largest_gap(again, fresh[item]) for item, again in predict_singly(worst).items())
    if gaps[worst[0]] <= _NOISE_MARGIN * noise:
        return
    difference = f"another model: its scores for {quote(worst[0])} differ"
    if not profile.is_cached:
        raise mismatch_error(difference)
    cache = f"The cache {quote(str(profile.cache), 200)}" if profile.cache else "The model's cache"
    raise FileError(
        f"{cache} or the folder of results holds the answers of {difference}. Delete the cache, "
        "and add --restart (restart=True)."
    )


def _largest_gap(one: Prediction, other: Prediction) -> float:
    if isinstance(one, str) or isinstance(other, str):
        return 0.0
    return float(np.abs(np.subtract(one, other)).max())
