"""Hints at a long text's weights, from excerpts: they cost a fraction of an edit of the whole.

Each feature is run alone, and then in excerpts: scattered features, or a few runs of neighbours.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from whyso.core.game import Game
from whyso.core.types import Floats, Indices, Masks
from whyso.methods.lime.plain import distinct_values
from whyso.methods.scoring import Scorer

PER_FEATURE = 2
_SECTION = 400  # The most features that are fitted together.
_KEPT = 28  # Features in an excerpt, or a quarter of all if that is fewer.
_RUNS = (1, 14, 14)  # The lengths of its runs.
_KEPT_OF_RUN = 0.7
_RIDGE = 1.2


@dataclass(frozen=True)
class Hints:
    together: Floats  # (features, columns), from all excerpts
    stderr: Floats
    alone: Floats
    spreads: Floats  # (features,): how far off each may be, as a variance up to a factor


class Excerpts:
    """Runs every feature alone, and at most `count` excerpts, as far as there is time."""

    def __init__(self, game: Game, count: int, scorer: Scorer, rng: np.random.Generator) -> None:
        self._game = game
        bounds = np.linspace(0, game.size, -(-game.size // _SECTION) + 1).astype(int).tolist()
        self._sections = [slice(start, end) for start, end in pairwise(bounds)]
        sizes = np.diff(bounds).tolist()
        alone = [np.eye(size, dtype=bool) for size in sizes]
        scorer.game(self._whole(alone))
        drawn = [_draw(size, count // len(sizes), rng) for size in sizes]
        scored = np.split(scorer(self._whole(drawn), 0), len(sizes))
        self._masks = [
            np.concatenate([own, some[done]])
            for own, some, done in zip(alone, drawn, scored, strict=True)
        ]

    def hints(self, game: Game) -> Hints:
        every, parts = distinct_values(game, self._game(self._whole(self._masks)))[0], []
        for masks in self._masks:
            (values, every), design = np.split(every, [len(masks)]), _design(masks)
            pull, size = _ridge(design), masks.shape[1]
            found = pull @ values
            free = np.maximum(1 - np.einsum("ij,ji->i", design, pull), 0.05)
            misses = (values - design @ found)[size:] ** 2 / free[size:, None]
            parts.append((found[:size], np.sqrt(pull[:size, size:] ** 2 @ misses), values[:size]))
        together, stderr, alone = map(np.concatenate, zip(*parts, strict=True))
        # A feature with a strong hint may also be further from it.
        strength = np.linalg.norm(together - np.median(together, axis=0), axis=1)
        return Hints(together, stderr, alone, (1 + strength / (strength.mean() or 1)) / 2)

    def _whole(self, by_section: list[Masks]) -> Masks:
        rows = np.cumsum([0, *map(len, by_section)]).tolist()
        whole = np.zeros((rows[-1], self._game.size), dtype=bool)
        for at, masks in enumerate(by_section):
            whole[rows[at] : rows[at + 1], self._sections[at]] = masks
        return whole


def _draw(size: int, count: int, rng: np.random.Generator) -> Masks:
    kept, masks = min(_KEPT, size / 4), np.zeros((count, size), dtype=bool)
    kinds, places = rng.integers(len(_RUNS), size=count), np.arange(size)
    for kind, length in enumerate(_RUNS):
        rows: Indices = np.flatnonzero(kinds == kind)
        length = min(length, max(1, int(kept / 2)))
        # A run wraps round the end, so that every feature is as likely to be in one.
        starts = rng.integers(size, size=(len(rows), round(kept / _KEPT_OF_RUN / length), 1))
        masks[rows[:, None, None], (starts + places[:length]) % size] = True
    masks &= rng.random(masks.shape) < _KEPT_OF_RUN
    masks[~masks.any(axis=1), 0] = True
    return masks


def _design(masks: Masks) -> Floats:
    """A feature does less among many others."""
    kept = masks.sum(axis=1, keepdims=True)
    return np.column_stack([masks / np.sqrt(kept), np.ones(len(masks)), np.log(kept)])


def _ridge(design: Floats) -> Floats:
    """The pull of each value on each coefficient."""
    penalty = np.diag(np.r_[np.full(design.shape[1] - 2, _RIDGE), 1e-6, 1e-6])
    return np.asarray(np.linalg.inv(design.T @ design + penalty) @ design.T)
