"""Checking stored and cached results against fresh calls, before they are used."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from whyso.audits.job.identity import Profile
from whyso.audits.job.store import changed
from whyso.audits.job.tasks import Prediction
from whyso.core.errors import FileError, quote
from whyso.core.explanation import Explanation
from whyso.core.types import Input, Label

Claim: TypeAlias = tuple[Input, Sequence[float]]  # An input, and the scores that it got before.

_WHOLLY_CHECKED = 32  # Explanations, with all their evidence. Of each further one, two edits.
_FIRST_SCORES = 256  # Up to so many stored scores, all are checked.
_STRIDE = 8  # Beyond them, one in so many.
_ROUNDING = 1e-4
_ASKED_AGAIN = 16
_NOISE_MARGIN = 10


def sampled_scores(
    batches: Sequence[Sequence[Input]], answers: Mapping[Input, Prediction]
) -> list[Claim]:
    """Some scores of every batch."""
    stride = min(_STRIDE, 1 + sum(map(len, batches)) // _FIRST_SCORES)
    chosen = (item for batch in batches for item in batch[::stride])
    return [(item, own) for item in chosen if not isinstance(own := answers[item], str)]


def sampled_edits(why: Explanation, labels: Sequence[Label], position: int) -> list[Claim]:
    """An explanation's input and some edits that it ran, with their scores in this order."""
    evidence = [*why.evidence]
    if position >= _WHOLLY_CHECKED and evidence:
        # The first removes the top features. The others take turns, from row to row.
        evidence = [evidence[at % len(evidence)] for at in (0, position)]
    if any(notice.code == "windows" for notice in why.warnings):
        evidence = []  # An edit alone is cut into other windows than within its explanation.
    if {*labels} != {*why.labels}:
        raise changed("another model: its labels differ")
    order = [*map(why.labels.index, labels)]
    edits = ((why.input, why.scores), *((why.edited(each), each.scores) for each in evidence))
    return [(item, [scores[at] for at in order]) for item, scores in edits]


def check_agreement(
    profile: Profile,
    claims: Sequence[Claim],
    fresh: Mapping[Input, Prediction],
    ask_singly: Callable[[Sequence[Input]], Mapping[Input, Prediction]],
) -> None:
    """Raise where earlier scores differ from fresh ones, by more than two fresh calls do."""
    gaps: dict[Input, float] = {}
    for item, scores in claims:
        gap = _gap(scores, fresh[item])
        if gap > profile.info.runtime.jitter + _ROUNDING * max(map(abs, scores)):
            gaps[item] = max(gap, gaps.get(item, 0))
    if not gaps:
        return
    # In 16 bits, a score depends on its batch by more than rounding.
    worst = sorted(gaps, key=gaps.__getitem__, reverse=True)[:_ASKED_AGAIN]
    noise = max(_gap(answer, fresh[item]) for item, answer in ask_singly(worst).items())
    if gaps[worst[0]] <= _NOISE_MARGIN * noise:
        return
    difference = f"its scores for {quote(worst[0])} differ"
    if not profile.is_cached:
        raise changed(f"another model: {difference}")
    cache = f"The cache {quote(str(profile.cache), 200)}" if profile.cache else "The model's cache"
    raise FileError(
        f"{cache} or the audit's folder holds the answers of another model: {difference}. Delete "
        "the cache, and add --restart (restart=True)."
    )


def _gap(one: Sequence[float] | str, other: Prediction) -> float:
    if isinstance(one, str) or isinstance(other, str):
        return 0.0
    return float(np.abs(np.subtract(one, other)).max())
