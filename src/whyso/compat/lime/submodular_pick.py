"""The replacement for `lime.submodular_pick`: SP-LIME."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Sized
from typing import Any

import numpy as np

from whyso.compat.lime.explanation import Explanation
from whyso.compat.lime.lime_image import LimeImageExplainer
from whyso.core.errors import InputError, SettingError, quote, unknown_choice
from whyso.core.settings import check_count
from whyso.methods.pick import submodular_pick

__all__ = ["SubmodularPick"]


class SubmodularPick:
    """Explains many texts, and picks a few explanations that cover the most important words.

    Args:
        explainer: A `LimeTextExplainer`.
        data: The texts.
        predict_fn: A function from a list of texts to one row of scores for each.
        method: "sample" to explain a random sample of the texts, or "full" for all.
        sample_size: The size of that sample, which is drawn from numpy's global state.
        num_exps_desired: How many explanations to pick.
        num_features: The most words in each explanation.
        **kwargs: Passed to `explain_instance`. `top_labels` is 1 by default.

    Attributes:
        explanations: Every explanation that was made.
        V: The positions in `explanations` of those that were picked.
        sp_explanations: Those that were picked.

    Raises:
        InputError: If `data` is not a list of texts.
        SettingError: For an explainer of images, or another invalid argument.

    Examples:
        >>> from whyso.compat.lime.lime_text import LimeTextExplainer
        >>> def predict(texts):
        ...     return [[0.2, 0.8] if "great" in text else [0.7, 0.3] for text in texts]
        >>> from whyso.compat.lime.submodular_pick import SubmodularPick
        >>> explainer, texts = LimeTextExplainer(random_state=0), ["a great film", "a dull plot"]
        >>> SubmodularPick(explainer, texts, predict, "full", num_exps_desired=1).V
        [0]
    """

    def __init__(
        self,
        explainer: Any,
        data: Any,
        predict_fn: Callable[[Any], Any],
        method: str = "sample",
        sample_size: int = 1000,
        num_exps_desired: int = 5,
        num_features: int = 10,
        **kwargs: Any,
    ) -> None:
        if method not in ("sample", "full"):
            raise unknown_choice("method", method, ("sample", "full"))
        if isinstance(explainer, LimeImageExplainer):
            raise SettingError(
                "SubmodularPick needs features that inputs share, as texts share words. The "
                "segments of images are not, so pass a LimeTextExplainer."
            )
        if isinstance(data, str) or not isinstance(data, Sized):
            raise InputError(f"data must be a list of texts, not {quote(data)}.")
        wanted, rows = int(num_exps_desired), np.arange(len(data))
        if method == "sample":
            if check_count("sample_size", sample_size, least=0) > len(data):
                warnings.warn(f"There are only {len(data)} inputs, so all are used.", stacklevel=2)
            np.random.shuffle(rows)  # noqa: NPY002 (lime's scripts seed numpy's global state)
            rows = rows[:sample_size]
        options = {"top_labels": 1, "num_features": num_features, **kwargs}
        self.explanations: list[Explanation] = [
            explainer.explain_instance(_row(data, row), predict_fn, **options) for row in rows
        ]
        if wanted > len(rows):
            warnings.warn(f"There are only {len(rows)} explanations to pick from.", stacklevel=2)
        # Backwards, because lime gives a tie to the later explanation.
        picked = submodular_pick([*map(_weights_by_word, reversed(self.explanations))], wanted)
        self.V = [len(rows) - 1 - at for at in picked]
        self.sp_explanations = [self.explanations[at] for at in self.V]


def _row(data: Any, row: np.integer) -> Any:
    try:
        return data[row]
    except (KeyError, TypeError):
        raise InputError(
            f"data[{row}] is not there: data must be numbered from 0. For a column of a data "
            "frame, pass list(column)."
        ) from None


def _weights_by_word(explanation: Explanation) -> dict[Hashable, float]:
    weights: dict[Hashable, float] = defaultdict(float)
    for label in [1] if explanation.mode == "regression" else explanation.available_labels():
        for word, weight in explanation.as_list(label):
            weights[word] += weight
    return weights
