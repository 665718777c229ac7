"""LIME put together from its five parts."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from whyso.core.errors import InputError, unknown
from whyso.core.objective import Objective, check_scale
from whyso.core.records import Value
from whyso.methods.base import Allowance, Cost, Estimate
from whyso.methods.lime.complexity import COMPLEXITIES, Complexity
from whyso.methods.lime.fidelity import FIDELITIES, Fidelity
from whyso.methods.lime.proximity import PROXIMITIES, Proximity
from whyso.methods.lime.representation import REPRESENTATIONS, Representation
from whyso.methods.lime.sampling import Sample, Sampler
from whyso.methods.lime.surrogate import SURROGATES, Surrogate
from whyso.methods.stability import is_settled

MAX_FEATURES = 5_000  # The fit holds a few square matrices of this size.
DEFAULT_CAP = 2_000
_CAP_PER_FEATURE = 5
_FIRST_ROUND = 250

_PARTS: dict[str, tuple[Mapping[str, Callable[[], Any]], type]] = {
    "representation": (REPRESENTATIONS, Representation),
    "surrogate": (SURROGATES, Surrogate),
    "complexity": (COMPLEXITIES, Complexity),
    "proximity": (PROXIMITIES, Proximity),
    "fidelity": (FIDELITIES, Fidelity),
}


@dataclass(frozen=True, kw_only=True)
class Lime:
    """Fits a readable surrogate to the model's answers on edits of the input.

    `scale` is "log-odds", "probability", or "auto": log-odds wherever the model has them.
    """

    name: ClassVar[str] = "lime"
    representation: str | Representation = "units"
    surrogate: str | Surrogate = "linear"
    complexity: str | Complexity = "unlimited"
    proximity: str | Proximity = "cosine"
    fidelity: str | Fidelity = "squared-error"
    scale: str = "auto"

    def __post_init__(self) -> None:
        check_scale(self.scale)
        for role in _PARTS:
            self._part(role)

    def settings(self) -> dict[str, Value]:
        parts = {role: getattr(self, role) for role in _PARTS}
        named = {
            role: part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)
            for role, part in parts.items()
        }
        return {**named, "scale": self.scale}

    def cost(self, features: int) -> Cost:
        if features > MAX_FEATURES:
            raise InputError(
                f"The input has {features:,} features, and LIME fits at most {MAX_FEATURES:,}. "
                'Use a larger unit, such as "sentence" or "bag", or the method "occlusion".'
            )
        complete = 2**features - int(self._part("representation").sizes(features)[0] == 0)
        cap = max(DEFAULT_CAP, _CAP_PER_FEATURE * features)
        return Cost(min(_fewest(features), complete), complete, cap)

    def estimate(
        self, objective: Objective, allowance: Allowance, rng: np.random.Generator
    ) -> Estimate:
        game = objective.game
        cost = self.cost(game.size)
        most = min(allowance.calls, cost.complete)
        mass = self._part("representation").sizes(game.size)
        mass = mass * self._part("proximity")(np.arange(game.size + 1) / game.size)
        sampler = Sampler(mass, rng)
        settle = allowance.until_stable and most < cost.complete
        if allowance.deadline is not None:
            total = cost.least
        else:
            total = min(most, max(_FIRST_ROUND, 3 * game.size)) if settle else most

        started = time.monotonic()
        while True:
            allowance.announce(total)
            estimate = self._fit(objective, sampler.grow(total))
            if total >= most:
                return estimate
            if settle and total >= _FIRST_ROUND and is_settled(estimate, objective.target):
                return replace(estimate, stopped="stable")
            pace = total / max(time.monotonic() - started, 1e-9)
            more = min(total / 2 if settle else total, pace * allowance.seconds_left())
            if more < total / 20:
                return replace(estimate, stopped="seconds")
            total = min(most, total + int(np.ceil(more)))

    def _fit(self, objective: Objective, sample: Sample) -> Estimate:
        game = objective.game
        values = objective.values(game(sample.masks))
        stopped: Any = "complete" if sample.complete else "budget"
        if game.noise:
            # Asking again would give other answers, so no mask is known for certain.
            sample = replace(sample, chance=np.zeros_like(sample.chance))
        focus = values[:, objective.target]
        used = self._part("complexity").select(sample, focus)
        fit = self._part("surrogate").fit(replace(sample, masks=sample.masks[:, used]), values)
        weights, stderr = np.zeros((2, values.shape[1], game.size))
        weights[:, used], stderr[:, used] = fit.coefficients, fit.stderr
        explained = self._part("fidelity").explained(focus, fit.held_out[:, objective.target])
        return Estimate(weights, stderr, stopped, fit.intercepts, explained)

    def _part(self, role: str) -> Any:
        table, protocol = _PARTS[role]
        given = getattr(self, role)
        if isinstance(given, str) and given in table:
            return table[given]()
        if not isinstance(given, protocol):
            raise unknown(role, given, table)
        return given


def _fewest(features: int) -> int:
    # Half as many masks would fix the weights, and leave nothing to judge their errors by.
    return 2 * features + 10
