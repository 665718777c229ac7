"""LIME's complexity Ω: what the size of a surrogate costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

from whyso.core.errors import SettingError, cause, quote, unknown_choice
from whyso.core.settings import check_count, check_positive
from whyso.methods.lime.surrogate import SizeLimits

_COMPLEXITIES = ("auto", "unlimited", "penalty")
_DEFAULT_PENALTY = 0.01  # A feature, level or rule must save this share of a constant's loss.


@dataclass(frozen=True)
class Complexity:
    """A cap on the size, a cost for each size, both, or neither."""

    cap: int | None = None
    cost: Callable[[int], float] | None = None

    def choose(self, loss_at: Callable[[int], float], most: int) -> int:
        """Return the size up to `most` with the least L + Ω. Of two that tie, the smaller."""
        if self.cost is None:
            return most
        best, least = 0, math.inf
        for size in range(most + 1):
            cost = self.cost(size)
            # No loss is below zero, so a size whose cost alone is too high need not be fitted.
            if cost < least and (total := cost + loss_at(size)) < least - 1e-12:
                best, least = size, total
        return best


def complexity_of(
    given: Any, penalty: object, sizes: SizeLimits, *, needs_limit: bool
) -> Complexity:
    """Return the complexity that the user's settings ask for, or raise a `SettingError`.

    With `needs_limit`, "auto" means the family's default cap.
    """
    if callable(given):
        if penalty is not None:
            raise SettingError("Your own complexity function is the penalty. Leave `penalty` out.")
        own = _with_checks(given)
        if not any(math.isfinite(own(size)) for size in range(sizes.searched + 1)):
            raise SettingError("The complexity function allows no size. Give some a finite cost.")
        return Complexity(None, own)
    if isinstance(given, str) and given not in _COMPLEXITIES:
        raise unknown_choice("complexity", given, _COMPLEXITIES)
    if isinstance(given, float):
        raise SettingError(f"A cap is a whole number. For a cost per size, give penalty={given}.")
    if given == "unlimited":
        if needs_limit or penalty is not None:
            raise SettingError(
                'complexity="unlimited" is for a linear surrogate on single features, with no '
                f"selection or penalty. Give the most {sizes.noun} instead, as a number."
            )
        return Complexity()
    cap = None if isinstance(given, str) else check_count("complexity", given, least=1)
    if cap and sizes.largest and cap > sizes.largest:
        raise SettingError(f"No one can read {cap} {sizes.noun}. Give at most {sizes.largest}.")
    if penalty is None and given != "penalty":
        return Complexity(cap or (sizes.default if needs_limit else None))
    per_size = _DEFAULT_PENALTY if penalty is None else check_positive("penalty", penalty)
    return Complexity(cap, lambda size: per_size * size)


def _with_checks(function: Callable[[int], Any]) -> Callable[[int], float]:
    advice = "It is given a size from 0 up, and must return its cost, which may be infinite."

    def cost(size: int) -> float:
        try:
            value = function(size)
        except Exception as error:
            raise SettingError(
                f"The complexity function failed on {size} ({cause(error)}). {advice}"
            ) from error
        if not isinstance(value, Real) or not float(value) > -math.inf:
            raise SettingError(f"The complexity function returned {quote(value)}. {advice}")
        return float(value)

    return cost
