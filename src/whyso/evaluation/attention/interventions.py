"""The published interventions on attention, and the bars that their results must clear."""

from collections.abc import Mapping

import numpy as np
from scipy import special, stats

from whyso.core.errors import InputError
from whyso.core.internals import Pooling
from whyso.core.records import Metric
from whyso.core.types import Floats, Indices

ADVERSARY_TOLERANCE = 0.01
_PERMUTATIONS = 100
_BATCH_SIZE = 64

# The measure of each test, its bar, and whether it passes above the bar or below it.
# The bars are conventions, since the papers set none.
CRITERIA = {
    "attention-deletion": (0.5, True),
    "adversary": (0.2, False),  # Of a divergence that is at most 0.69.
    "sooner": (0.0, True),
    "kept/uniform": (0.9, False),
}


def total_variation(p: Floats, q: Floats) -> Floats:
    """Return the total variation distance along the last axis."""
    return np.asarray(np.abs(p - q).sum(axis=-1) / 2)


def js_divergence(p: Floats, q: Floats) -> Floats:
    """Return the Jensen–Shannon divergence along the last axis. It is at most ln 2."""
    # SciPy's gives the root, which is NaN where rounding leaves the sum just under zero.
    mean = (p + q) / 2
    return np.asarray((special.rel_entr(p, mean) + special.rel_entr(q, mean)).sum(axis=-1) / 2)


class AttentionInterventions:
    """Changes a classifier's pooling attention on one input, and measures the effects.

    Only the text's own tokens are ranked, shuffled or erased. All heads are changed together.
    """

    def __init__(self, pooling: Pooling, rng: np.random.Generator) -> None:
        self._pooling, self._rng = pooling, rng
        self._weights, self._tokens = pooling.weights, np.flatnonzero(pooling.words)
        if len(self._tokens) < 3:
            raise InputError("It has fewer than three tokens, so there is too little to rank.")
        self.intact: Floats = pooling.decode(self._weights[None])[0]  # The model's own answer.
        self.label = int(self.intact.argmax())
        self._attention = self._per_token(self._weights)

    def correlations(self) -> dict[str, float]:
        """Return Kendall's τ-b between rankings (Jain and Wallace): NaN where one is constant."""
        gradient = self._pooling.saliency(self.label)[self._tokens]
        deletion = total_variation(self._pooling.leave_one_out(), self.intact)
        pairs = {
            "attention-gradient": (self._attention, gradient),
            "attention-deletion": (self._attention, deletion),
            "gradient-deletion": (gradient, deletion),
        }
        return {name: float(stats.kendalltau(*pair).statistic) for name, pair in pairs.items()}

    def alternatives(self) -> dict[str, float]:
        """Return the effect of shuffled weights, and the furthest adversary (Jain and Wallace)."""
        shuffled = np.repeat(self._weights[None], _PERMUTATIONS, axis=0)
        for weights in shuffled:
            weights[:, self._tokens] = self._weights[:, self._rng.permutation(self._tokens)]
        changes = total_variation(self._pooling.decode(shuffled), self.intact)
        adversaries = self._pooling.adversaries(ADVERSARY_TOLERANCE, self._rng)
        distances = total_variation(self._pooling.decode(adversaries), self.intact)
        valid = self._per_token(adversaries[distances <= ADVERSARY_TOLERANCE + 1e-6])
        return {
            "largest-weight": float(self._attention.max()),
            "permutation": float(np.median(changes)),
            "adversary": float(js_divergence(valid, self._attention).max(initial=0)),
        }

    def erasure(self) -> dict[str, float]:
        """Return the effects of zeroing weights and scaling up the rest (Serrano and Smith)."""
        gradients = self._pooling.weight_gradients(self.label)[:, self._tokens]
        importances = {
            "attention": self._attention,
            "random": self._rng.random(len(self._tokens)),
            "gradient": gradients.sum(axis=0),
            "product": (gradients * self._weights[:, self._tokens]).sum(axis=0),
        }
        orders = {name: np.argsort(-values, kind="stable") for name, values in importances.items()}
        top, other = orders["attention"][0], self._rng.choice(orders["attention"][1:])
        outputs = self._decode_without([np.array([top]), np.array([other])])
        changes, flips = js_divergence(outputs, self.intact), outputs.argmax(axis=1) != self.label
        values = {
            "top-over-other": float(changes[0] - changes[1]),
            "top-flips": bool(flips[0]),
            "other-flips": bool(flips[1]),
        }
        for name, order in orders.items():
            outputs = self._decode_without([order[:count] for count in range(1, len(order))])
            flipped = np.flatnonzero(outputs.argmax(axis=1) != self.label)
            values[f"never-flips/{name}"] = not len(flipped)
            if len(flipped):
                values[f"erased/{name}"] = (flipped[0] + 1) / len(order)
        # For this measure alone, a text that never flips counts as wholly erased.
        values["sooner"] = values.get("erased/random", 1.0) - values.get("erased/attention", 1.0)
        return values

    def imposed_labels(self) -> dict[str, int]:
        """Return the predicted column under uniform and random weights (Vashishth et al.)."""
        labels: dict[str, int] = {}
        for kind in ("uniform", "random"):
            shape = self._weights.shape
            weights = self._rng.random(shape) if kind == "random" else np.ones(shape)
            weights /= weights.sum(axis=1, keepdims=True)
            labels[kind] = int(self._pooling.decode(weights[None]).argmax())
            if (scores := self._pooling.with_imposed_attention(kind, self._rng)) is not None:
                labels[f"{kind}-everywhere"] = int(scores.argmax())
        return labels

    def _per_token(self, weights: Floats) -> Floats:
        """Return what a reader would be shown: the mean over heads, on the text's own tokens."""
        summed = weights[..., self._tokens].sum(axis=-2)
        return np.asarray(summed / np.maximum(summed.sum(axis=-1, keepdims=True), 1e-300))

    def _decode_without(self, groups: list[Indices]) -> Floats:
        """Return the probabilities with the weights of each group of tokens erased."""
        outputs = []
        for start in range(0, len(groups), _BATCH_SIZE):
            batch = groups[start : start + _BATCH_SIZE]
            # Weights that underflowed to zero would leave nothing to scale up.
            weights = np.repeat(self._weights[None] + 1e-30, len(batch), axis=0)
            for own, group in zip(weights, batch, strict=True):
                own[:, self._tokens[group]] = 0
            outputs.append(self._pooling.decode(weights / weights.sum(axis=2, keepdims=True)))
        return np.concatenate(outputs)


def apply_criteria(scores: Mapping[str, Metric]) -> dict[str, bool | None]:
    """Return whether each test passed: None unless its whole interval is on one side of its bar."""
    outcomes: dict[str, bool | None] = dict.fromkeys(CRITERIA)
    for measure, (bar, passes_above) in CRITERIA.items():
        score = scores.get(measure)
        if score is None or score.low is None or score.high is None:
            continue
        if not score.low <= bar < score.high:
            outcomes[measure] = (score.low > bar) == passes_above
    return outcomes
