"""LIME's objective L + Ω: the fidelity of a surrogate, and what its size costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from whyso.core.errors import SettingError, cause, quote, unknown_choice
from whyso.core.settings import check_count, check_positive
from whyso.core.types import Floats
from whyso.methods.lime.surrogate import SizeLimits
from whyso.surrogates.losses import ABSOLUTE, LOG, SQUARED, Loss

# Only a full linear fit has the blended loss, and it picks between that and squared error itself.
_LOSSES = {
    **dict.fromkeys(("auto", "blended-loss", "squared-error"), SQUARED),
    "absolute-error": ABSOLUTE,
    "log-loss": LOG,
}
_LOSS_ADVICE = (
    "It is given two arrays, the model's values and the surrogate's, and must return a finite "
    "loss from 0 up for each pair."
)

_COMPLEXITIES = ("auto", "unlimited", "penalty")
_DEFAULT_PENALTY = 0.01  # A feature, level or rule must save this share of a constant's loss.


def loss_of(given: Any) -> Loss:
    """Return the loss of this name, or the user's own once it has passed a trial."""
    if isinstance(given, str) and given in _LOSSES:
        return _LOSSES[given]
    if not callable(given):
        raise unknown_choice("fidelity", given, _LOSSES)
    per_row = _checked_loss(given)
    values = np.array([0.2, 0.5, 0.9])
    if per_row(values, values).sum() >= per_row(values, values[::-1]).sum():
        raise SettingError(
            "The fidelity function is no lower for right predictions than for wrong ones. "
            "Make it a loss: the lower, the better."
        )
    return Loss(per_row)


def _checked_loss(function: Callable[[Floats, Floats], Any]) -> Callable[[Floats, Floats], Floats]:
    def per_row(values: Floats, predicted: Floats) -> Floats:
        try:
            losses = np.asarray(function(values.copy(), predicted.copy()), dtype=float)
        except Exception as error:
            raise SettingError(
                f"The fidelity function failed ({cause(error)}). {_LOSS_ADVICE}"
            ) from error
        if losses.shape != values.shape or not ((losses > -1e-12) & (losses < np.inf)).all():
            raise SettingError(f"The fidelity function returned {quote(losses)}. {_LOSS_ADVICE}")
        return losses

    return per_row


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
        own = _checked_cost(given)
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


def _checked_cost(function: Callable[[int], Any]) -> Callable[[int], float]:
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
