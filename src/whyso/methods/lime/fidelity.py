"""Part 5: L, the loss between the model's answers and the surrogate's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from whyso.core.errors import SettingError, cause, quote, unknown_choice
from whyso.core.types import Floats
from whyso.surrogates.losses import ABSOLUTE, LOG, SQUARED, Loss

# Only the default recipe has the blended loss, and picks between it and squared error itself.
FIDELITIES = {
    **dict.fromkeys(("auto", "blended-loss", "squared-error"), SQUARED),
    "absolute-error": ABSOLUTE,
    "log-loss": LOG,
}
_WAY_OUT = (
    "It is given two arrays, the model's values and the surrogate's, and must return a finite "
    "loss from 0 up for each pair."
)


def loss_of(given: Any) -> Loss:
    """A built-in loss, or the user's own after a trial."""
    if isinstance(given, str) and given in FIDELITIES:
        return FIDELITIES[given]
    if not callable(given):
        raise unknown_choice("fidelity", given, FIDELITIES)
    each = _checked(given)
    values = np.array([0.2, 0.5, 0.9])
    if each(values, values).sum() >= each(values, values[::-1]).sum():
        raise SettingError(
            "The fidelity function is no lower for right predictions than for wrong ones. "
            "Make it a loss: the lower, the better."
        )
    return Loss(each)


def _checked(function: Callable[[Floats, Floats], Any]) -> Callable[[Floats, Floats], Floats]:
    def each(values: Floats, predicted: Floats) -> Floats:
        try:
            losses = np.asarray(function(values.copy(), predicted.copy()), dtype=float)
        except Exception as error:
            raise SettingError(
                f"The fidelity function failed ({cause(error)}). {_WAY_OUT}"
            ) from error
        if losses.shape != values.shape or not ((losses > -1e-12) & (losses < np.inf)).all():
            raise SettingError(f"The fidelity function returned {quote(losses)}. {_WAY_OUT}")
        return losses

    return each
