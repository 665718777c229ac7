"""Masks in, scores out: all that a removal-based method sees of a model and an input."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count

import numpy as np

from whyso.core.model import ScoresMasks, Shortcut
from whyso.core.records import Evidence, EvidenceKind
from whyso.core.runner import Runner
from whyso.core.segments import Segments
from whyso.core.types import Indices, Input, Masks, Scores

_SHORTCUT_FROM = 32  # Fewer masks than this cost less than setting a shortcut up.
_PROBES = 4
_NOISE = 1e-5


class Game:
    """The model's scores, for all labels at once, on an input with some features left out."""

    def __init__(self, segments: Segments, runner: Runner) -> None:
        self.segments = segments
        self.runner = runner
        self.size = len(segments)
        self.noise = 0.0
        self.repeated = runner.model.info.certain
        self._rows: dict[bytes, int] = {}
        self.shortcut: Shortcut | None = None
        self._shortcut_tried = False
        # Alone in its batch, so that the prediction is what a direct call gives.
        whole = np.ones((1, self.size), dtype=bool)
        self.seen: Scores = runner.score(segments.build(whole))
        self._rows[mask_keys(whole)[0]] = 0

    @property
    def intact(self) -> Scores:
        """The scores of the untouched input: (labels,)."""
        return np.asarray(self.seen[0])

    @property
    def path(self) -> str:
        """How masks were scored."""
        return (
            self.shortcut.name if self.shortcut else "images" if self.segments.picture else "texts"
        )

    def __call__(self, masks: Masks) -> Scores:
        """Score each mask. One that was scored before costs nothing."""
        keys = mask_keys(masks)
        fresh = {key: row for row, key in enumerate(keys) if key not in self._rows}
        if fresh:
            scores = self._score(masks[list(fresh.values())])
            self._rows.update(zip(fresh, count(len(self.seen))))
            self.seen = np.concatenate([self.seen, scores])
        return self.seen[[self._rows[key] for key in keys]]

    @property
    def masks(self) -> Masks:
        """Those that have been scored, in the order of `seen`."""
        packed = np.frombuffer(b"".join(self._rows), np.uint8).reshape(len(self._rows), -1)
        return np.unpackbits(packed, axis=1, count=self.size).view(bool)

    def confirm(self, masks: Masks) -> Scores:
        """Like a call, but never an answer in lower precision."""
        scores, step = self(masks), self.segments.at_once
        if not self.runner.any_rough:
            return scores
        for start in range(0, len(masks), step):
            some = masks[start : start + step]
            scores[start : start + step] = self.runner.confirm(self.segments.build(some))
            self.seen[[self._rows[key] for key in mask_keys(some)]] = scores[start : start + step]
        return scores

    def replacing(self, replacements: Mapping[int, str]) -> "Game":
        """The game in which a feature that is left out gives way to its replacement."""
        game = Game(self.segments.replacing(replacements), self.runner)
        game.noise, game.repeated = self.noise, self.repeated
        return game

    def evidence(self, kind: EvidenceKind, mask: Masks) -> Evidence:
        """The record of one edit."""
        removed, (scores,) = np.flatnonzero(~mask).tolist(), self.confirm(mask[None]).tolist()
        return Evidence(kind, tuple(removed), self.segments.stored(mask), tuple(scores))

    def knows(self, masks: Masks) -> Masks:
        """Which of these masks have been scored."""
        return np.array([key in self._rows for key in mask_keys(masks)], dtype=bool)

    def without(self, groups: Sequence[Iterable[int]]) -> Masks:
        """One mask per group, which leaves that group's features out."""
        masks = np.ones((len(groups), self.size), dtype=bool)
        for mask, group in zip(masks, groups, strict=True):
            mask[list(group)] = False
        return masks

    def input_of(self, mask: Masks) -> Input:
        """What the model is given for one mask."""
        return self.segments.build(mask[None])[0]

    def repeat(self, times: int) -> None:
        """Ask about the untouched input again. `noise` is then the largest real difference."""
        for _ in range(times):
            self.repeated = True
            again = self.runner.rerun([self.segments.document.input])[0]
            difference = float(np.abs(again - self.intact).max())
            if difference > max(_NOISE * np.abs(self.intact).max(), self.runner.model.info.jitter):
                self.noise = max(self.noise, difference)

    def _score(self, masks: Masks) -> Scores:
        model = self.runner.model
        if not self._shortcut_tried and len(masks) >= _SHORTCUT_FROM:
            self._shortcut_tried = True
            shortcut = model.shortcut(self.segments) if isinstance(model, ScoresMasks) else None
            if shortcut:
                return self._adopt(shortcut, masks)
        if self.shortcut:
            return self.runner.score_masks(self.shortcut, masks, self.input_of)
        return self._score_texts(masks)

    def _adopt(self, shortcut: Shortcut, masks: Masks) -> Scores:
        """Score a spread of the masks as texts, and the rest by the shortcut if it agrees."""
        probes = np.zeros(len(masks), dtype=bool)
        probes[spread_by_size(masks, _PROBES)] = True
        scores = np.empty((len(masks), self.seen.shape[1]))
        scores[probes] = self._score_texts(masks[probes])
        if self.runner.agrees(shortcut, masks[probes], scores[probes]):
            self.shortcut = shortcut
        scores[~probes] = self._score(masks[~probes])
        return scores

    def _score_texts(self, masks: Masks) -> Scores:
        step = self.segments.at_once
        chunks = (masks[start : start + step] for start in range(0, len(masks), step))
        return np.concatenate([self.runner.score(self.segments.build(chunk)) for chunk in chunks])


def spread_by_size(masks: Masks, count: int) -> Indices:
    """The positions of so many masks, from the one that keeps least to the one that keeps most."""
    by_size = np.argsort(masks.sum(axis=1), kind="stable")
    return by_size[np.linspace(0, len(masks) - 1, count).astype(np.intp)]


def mask_keys(masks: Masks) -> list[bytes]:
    """A hashable key for each mask."""
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    return list(packed.view(f"V{packed.shape[1]}").ravel().tolist())
