"""The published tests of attention, on one input."""

import numpy as np
from scipy import special, stats

from whyso.core.errors import InputError
from whyso.core.pooling import ImposedAttention, Pooling
from whyso.core.types import Floats, Indices

TOLERANCE = 0.01
_PERMUTATIONS = 100
_IMPOSED: tuple[ImposedAttention, ...] = ("uniform", "random")


def distance(one: Floats, other: Floats) -> Floats:
    """Total variation, along the last axis."""
    return np.asarray(np.abs(one - other).sum(axis=-1) / 2)


def divergence(one: Floats, other: Floats) -> Floats:
    """Jensen and Shannon's, along the last axis: at most ln 2."""
    middle = (one + other) / 2
    return np.asarray(
        (special.rel_entr(one, middle) + special.rel_entr(other, middle)).sum(axis=-1) / 2
    )


class Trials:
    """Only the text's own tokens are ranked, moved or erased. Heads are changed together."""

    def __init__(self, pooling: Pooling, rng: np.random.Generator) -> None:
        self._pooling, self._rng = pooling, rng
        self._own, self._words = pooling.weights, np.flatnonzero(pooling.words)
        if len(self._words) < 3:
            raise InputError("It has fewer than three tokens, so there is too little to rank.")
        self.intact: Floats = pooling.decode(self._own[None])[0]
        self.label = int(self.intact.argmax())
        self._seen = self._shown(self._own)

    def correlations(self) -> dict[str, float]:
        """Jain and Wallace: Kendall's τ-b. It is NaN where one side has no order."""
        gradient = self._pooling.saliency(self.label)[self._words]
        deletion = distance(self._pooling.without_each(), self.intact)
        pairs = {
            "attention-gradient": (self._seen, gradient),
            "attention-deletion": (self._seen, deletion),
            "gradient-deletion": (gradient, deletion),
        }
        return {name: float(stats.kendalltau(*pair).statistic) for name, pair in pairs.items()}

    def alternatives(self) -> dict[str, float]:
        """Jain and Wallace: the output under shuffled weights, and how far others can lie."""
        shuffled = np.repeat(self._own[None], _PERMUTATIONS, axis=0)
        for each in shuffled:
            each[:, self._words] = self._own[:, self._rng.permutation(self._words)]
        moves = distance(self._pooling.decode(shuffled), self.intact)
        rivals = self._pooling.adversaries(TOLERANCE, self._rng)
        close = distance(self._pooling.decode(rivals), self.intact) <= TOLERANCE + 1e-6
        furthest = divergence(self._shown(rivals[close]), self._seen).max(initial=0)
        return {
            "largest-weight": self._seen.max(),
            "permutation": float(np.median(moves)),
            "adversary": float(furthest),
        }

    def erasure(self) -> dict[str, float]:
        """Serrano and Smith: weights are set to zero, and the rest scaled up."""
        slopes = self._pooling.slopes(self.label)[:, self._words]
        merits = {
            "attention": self._seen,
            "random": self._rng.random(len(self._words)),
            "gradient": slopes.sum(axis=0),
            "product": (slopes * self._own[:, self._words]).sum(axis=0),
        }
        orders = {name: np.argsort(-merit, kind="stable") for name, merit in merits.items()}
        top, other = orders["attention"][0], self._rng.choice(orders["attention"][1:])
        outputs = self._erased([np.array([top]), np.array([other])])
        moves, flips = divergence(outputs, self.intact), outputs.argmax(axis=1) != self.label
        found = {
            "top-over-other": float(moves[0] - moves[1]),
            "top-flips": bool(flips[0]),
            "other-flips": bool(flips[1]),
        }
        needed = {}
        for name, order in orders.items():
            outputs = self._erased([order[:count] for count in range(1, len(order))])
            flipped = np.flatnonzero(outputs.argmax(axis=1) != self.label)
            found[f"never-flips/{name}"] = not len(flipped)
            needed[name] = (flipped[0] + 1) / len(order) if len(flipped) else 1.0
            found |= {f"erased/{name}": needed[name]} if len(flipped) else {}
        return found | {"sooner": needed["random"] - needed["attention"]}

    def imposed(self) -> dict[str, int]:
        """Vashishth et al.: the label under uniform and random weights."""
        found: dict[str, int] = {}
        for kind in _IMPOSED:
            weights = (
                self._rng.random(self._own.shape) if kind == "random" else np.ones(self._own.shape)
            )
            found[kind] = int(
                self._pooling.decode((weights / weights.sum(axis=1, keepdims=True))[None]).argmax()
            )
            if (scores := self._pooling.everywhere(kind, self._rng)) is not None:
                found[f"{kind}-everywhere"] = int(scores.argmax())
        return found

    def _shown(self, weights: Floats) -> Floats:
        """What a reader would be shown: the mean over rows, on the text's own tokens."""
        summed = weights[..., self._words].sum(axis=-2)
        return np.asarray(summed / np.maximum(summed.sum(axis=-1, keepdims=True), 1e-300))

    def _erased(self, groups: list[Indices]) -> Floats:
        outputs = []
        for start in range(0, len(groups), 64):
            # Weights that underflowed to zero would leave nothing to scale up.
            weights = np.repeat(self._own[None] + 1e-30, len(groups[start : start + 64]), axis=0)
            for each, group in zip(weights, groups[start:], strict=False):
                each[:, self._words[group]] = 0
            outputs.append(self._pooling.decode(weights / weights.sum(axis=2, keepdims=True)))
        return np.concatenate(outputs)
