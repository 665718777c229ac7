"""The scales on which scores are explained."""

import numpy as np

from whyso.core.errors import unknown_choice
from whyso.core.types import Floats, Scores

TEXT_SCALES = ("log-probability", "contrast")  # Those of a generated text.
SCALES = ("auto", "log-odds", "probability", *TEXT_SCALES)


def check_scale(scale: str) -> None:
    """Raise a `SettingError` for a scale that a user cannot ask for."""
    if scale not in SCALES:
        raise unknown_choice("scale", scale, SCALES)


def log_odds(probabilities: Scores, versus: int | None, *, exclusive: bool) -> Floats:
    """Return each label's log-odds against the label `versus`, or else against all others.

    `exclusive` says that the labels exclude each other. A probability of 0 or 1 gives infinity.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(probabilities)
        if not exclusive:
            values -= np.log1p(-probabilities)
        elif versus is None:
            two = probabilities.shape[1] == 2
            values = values - (values[:, ::-1] if two else np.log(_sum_of_others(probabilities)))
        return values if versus is None else values - values[:, [versus]]


def _sum_of_others(scores: Scores) -> Floats:
    # 1 - p would round to nothing for a confident model, so the other columns are added up.
    others = np.zeros_like(scores)
    others[:, 1:] += np.cumsum(scores[:, :-1], axis=1)
    others[:, :-1] += np.cumsum(scores[:, :0:-1], axis=1)[:, ::-1]
    return others
