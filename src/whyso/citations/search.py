"""Searching for the sentences that suffice for each claim, from passages down to sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whyso.citations.game import ClaimGame
from whyso.citations.overlap import WordOverlap

SUFFICIENT = 0.5  # The share of a claim's gain that some sentences must give.
_REPEATS = 2 / 3  # And that one must give alone, to stand for another.
_CANDIDATES = 4


@dataclass
class Suspects:
    """What the search found for one claim.

    Attributes:
        priors: For each sentence, from 0 to 1, how strongly the search points at it.
        repeats: Two or more sentences of which each gives the claim by itself, or none.
        repeated_share: The mean share of the claim's gain that one of those gives.
    """

    priors: np.ndarray
    repeats: list[int]
    repeated_share: float


class SourceSearch:
    """Group testing: it tries the sentences that share a claim's words, and halves the rest.

    It searches for all claims at once, and stops where only `reserve` calls are left.
    """

    def __init__(self, game: ClaimGame, overlap: WordOverlap, reserve: int) -> None:
        self._game, self._overlap, self._reserve = game, overlap, reserve
        self._priors = np.zeros((len(game.spans), game.size))

    def run(self, claims: Sequence[int]) -> dict[int, Suspects]:
        """Return the suspects of some claims, by their positions."""
        game, texts = self._game, self._overlap.texts
        ranked = [self._overlap.closest(game.text(claim), _CANDIDATES) for claim in claims]
        shared = {texts[at] for each in ranked for at in each}
        near = [at for at, text in enumerate(texts) if text in shared]
        rest = [at for at, text in enumerate(texts) if text not in shared]
        wanted = np.isin(np.arange(len(game.spans)), claims)
        for claim, own in zip(claims, ranked, strict=True):
            self._priors[claim, own] = 0.25
        # The best candidate of each claim goes first, in case that the calls run out.
        order = [each[rank] for rank in range(_CANDIDATES) for each in ranked if rank < len(each)]
        self._try_alone(order[: len(claims)], wanted)
        if (in_rest := self._sufficient([rest])) is not None:
            self._halve(rest, [], wanted & in_rest[0])
            self._try_alone([*order, *near], wanted)
            unsolved = wanted & ~in_rest[0] & (self._priors.max(axis=1) < 1)
            if unsolved.any() and (in_near := self._sufficient([near])) is not None:
                self._halve(rest, near, unsolved & ~in_near[0])
        return {claim: Suspects(self._priors[claim], *self._repeats(claim)) for claim in claims}

    def _sufficient(self, groups: list[list[int]]) -> np.ndarray | None:
        """Tell for each group and claim if it suffices. None where no calls are left for that."""
        masks = self._game.keeping(*groups)
        if self._game.cost(masks) > max(0, self._game.run.calls_left - self._reserve):
            return None
        return self._game.shares(masks) >= SUFFICIENT

    def _try_alone(self, sentences: list[int], claims: np.ndarray) -> None:
        affordable = [*dict.fromkeys(sentences)][
            : max(0, self._game.run.calls_left - self._reserve)
        ]
        if affordable and (enough := self._sufficient([[at] for at in affordable])) is not None:
            for at, own in zip(affordable, enough, strict=True):
                self._priors[claims & own, at] = 1

    def _halve(self, group: list[int], given: list[int], claims: np.ndarray) -> list[int]:
        """Find the sentences of a group that give some claims, together with those `given`."""
        if not (group and claims.any()):
            return []
        halves = self._halves(group)
        enough = self._sufficient([given + half for half in halves]) if len(group) > 1 else None
        if enough is None:
            cells = np.ix_(claims, np.array(group))
            self._priors[cells] = np.maximum(self._priors[cells], 1 / len(group))
            return group
        pairs = zip(halves, enough, strict=True)
        needed = [at for half, own in pairs for at in self._halve(half, given, claims & own)]
        joint = claims & ~enough.any(axis=0)  # These need something from each half.
        first = self._halve(halves[0], given + halves[1], joint)
        return needed + first + self._halve(halves[1], given + first, joint)

    def _halves(self, group: list[int]) -> tuple[list[int], list[int]]:
        """Cut a group near its middle: between two sources, unless one of them is most of it."""
        middle = len(group) // 2
        borders = 1 + np.flatnonzero(np.diff(self._overlap.source_of[group]))
        borders = borders[np.abs(borders - middle) <= len(group) / 4]
        cut = int(borders[np.abs(borders - middle).argmin()]) if len(borders) else middle
        return group[:cut], group[cut:]

    def _repeats(self, claim: int) -> tuple[list[int], float]:
        found = np.flatnonzero(self._priors[claim] == 1)
        masks = self._game.keeping(*([at] for at in found.tolist()))
        tried = self._game.game.knows(masks) if len(found) > 1 else np.zeros(len(found), dtype=bool)
        if tried.sum() < 2:
            return [], 0.0
        shares = self._game.shares(masks[tried])[:, claim]
        repeats = found[tried][shares >= _REPEATS].tolist()
        # A copy that the budget left untried does what its twin does.
        texts = {self._overlap.texts[at] for at in repeats}
        repeats = [at for at, text in enumerate(self._overlap.texts) if text in texts]
        return (
            (repeats, float(shares[shares >= _REPEATS].mean())) if len(repeats) > 1 else ([], 0.0)
        )
