"""The scores of the masks of one input, each obtained once."""

from itertools import count

import numpy as np

from whyso.core.masks import mask_keys, spread_by_size
from whyso.core.model import MaskScorer, Model, SupportsMaskScoring
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import Masks, Scores

_MASK_SCORER_FROM = 32  # Fewer masks than this cost less than setting a mask scorer up.
_VERIFIED_MASKS = 4


class MaskCache:
    """Turns masks into inputs for the runner, and remembers their scores.

    Attributes:
        scores: A row for each mask that was scored, the untouched input first.
        mask_scorer: The model's faster way to score masks, once it has agreed with the inputs'.
    """

    def __init__(self, segments: Segments, runner: Runner) -> None:
        self._segments, self._runner = segments, runner
        self.mask_scorer: MaskScorer | None = None
        self._mask_scorer_tried = False
        # Alone in its batch, so that the prediction is what a direct call gives.
        self.scores: Scores = runner.score([segments.document.input])
        self._rows = {mask_keys(np.ones((1, len(segments)), dtype=bool))[0]: 0}

    @property
    def masks(self) -> Masks:
        """The masks that were scored, in the order of `scores`."""
        packed = np.frombuffer(b"".join(self._rows), np.uint8).reshape(len(self._rows), -1)
        return np.unpackbits(packed, axis=1, count=len(self._segments)).view(bool)

    def contains(self, masks: Masks) -> Masks:
        """Tell for each mask whether it was scored."""
        return np.array([key in self._rows for key in mask_keys(masks)], dtype=bool)

    def score(self, masks: Masks, low_precision: Model | None = None) -> Scores:
        """Score each mask. New ones go to `low_precision`, if that is given."""
        keys = mask_keys(masks)
        fresh = dict(zip(keys, count()))
        for key in fresh.keys() & self._rows.keys():
            del fresh[key]
        if fresh:
            if len(fresh) < len(masks):
                masks = masks.take(np.fromiter(fresh.values(), np.intp), axis=0)
            scores = self._score_new(masks, low_precision)
            self._rows.update(zip(fresh, count(len(self.scores))))
            self.scores = np.concatenate([self.scores, scores])
        return self.scores.take(np.fromiter(map(self._rows.__getitem__, keys), np.intp), axis=0)

    def score_exactly(self, masks: Masks) -> Scores:
        """Score each mask, and replace any score that was obtained at low precision."""
        scores = self.score(masks)
        if not self._runner.has_approximate:
            return scores
        step = self._segments.at_once
        for start in range(0, len(masks), step):
            some = masks[start : start + step]
            exact = self._runner.score_exactly(self._segments.build(some))
            scores[start : start + step] = exact
            self.scores[[self._rows[key] for key in mask_keys(some)]] = exact
        return scores

    def _score_new(self, masks: Masks, low_precision: Model | None) -> Scores:
        model = self._runner.model
        if not self._mask_scorer_tried and len(masks) >= _MASK_SCORER_FROM:
            self._mask_scorer_tried = True
            offered = isinstance(model, SupportsMaskScoring) and model.mask_scorer(self._segments)
            if offered:
                return self._verify_and_score(offered, masks)
        if self.mask_scorer:
            return self._runner.score_masks(self.mask_scorer, masks, self._segments.build)
        return self._score_inputs(masks, low_precision)

    def _verify_and_score(self, scorer: MaskScorer, masks: Masks) -> Scores:
        """Score a few of the masks as inputs, and the rest by `scorer` if it agrees on those."""
        verified = spread_by_size(masks, _VERIFIED_MASKS)
        left = np.delete(np.arange(len(masks)), verified)
        scores = np.empty((len(masks), self.scores.shape[1]))
        scores[verified] = expected = self._score_inputs(masks[verified], None)
        with self._runner.charging(0):
            if (abs(scorer.score(masks[verified]) - expected) <= 1e-7 + 1e-6 * abs(expected)).all():
                self.mask_scorer = scorer
        scores[left] = self._score_new(masks.take(left, axis=0), None)
        return scores

    def _score_inputs(self, masks: Masks, low_precision: Model | None) -> Scores:
        step, build = self._segments.at_once, self._segments.build
        chunks = (masks[start : start + step] for start in range(0, len(masks), step))
        return np.concatenate([self._runner.score(build(each), low_precision) for each in chunks])
