"""LIME's fidelity L: the loss between the model's answers and the surrogate's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from whyso.core.errors import SettingError, cause, quote, unknown_choice
from whyso.core.types import Floats
from whyso.surrogates.losses import ABSOLUTE, LOG, SQUARED, Loss

# Only a full linear fit has the blended loss, and it picks between that and squared error itself.
_LOSSES = {
    **dict.fromkeys(("auto", "blended-loss", "squared-error"), SQUARED),
    "absolute-error": ABSOLUTE,
    "log-loss": LOG,
}
_ADVICE = (
    "It is given two arrays, the model's values and the surrogate's, and must return a finite "
    "loss from 0 up for each pair."
)


def loss_of(given: Any) -> Loss:
    """Return the loss of this name, or the user's own once it has passed a trial."""
    if isinstance(given, str) and given in _LOSSES:
        return _LOSSES[given]
    if not callable(given):
        raise unknown_choice("fidelity", given, _LOSSES)
    per_row = _with_checks(given)
    values = np.array([0.2, 0.5, 0.9])
    if per_row(values, values).sum() >= per_row(values, values[::-1]).sum():
        raise SettingError(
            "The fidelity function is no lower for right predictions than for wrong ones. "
            "Make it a loss: the lower, the better."
        )
    return Loss(per_row)


def _with_checks(function: Callable[[Floats, Floats], Any]) -> Callable[[Floats, Floats], Floats]:
    def per_row(values: Floats, predicted: Floats) -> Floats:
        try:
            losses = np.asarray(function(values.copy(), predicted.copy()), dtype=float)
        except Exception as error:
            raise SettingError(
                f"The fidelity function failed ({cause(error)}). {_ADVICE}"
            ) from error
        if losses.shape != values.shape or not ((losses > -1e-12) & (losses < np.inf)).all():
            raise SettingError(f"The fidelity function returned {quote(losses)}. {_ADVICE}")
        return losses

    return per_row
