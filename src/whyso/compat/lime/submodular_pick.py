"""`lime.submodular_pick`."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from whyso.compat.lime.explanation import Explanation
from whyso.core.errors import unknown_choice
from whyso.methods.pick import submodular_pick

__all__ = ["SubmodularPick"]


class SubmodularPick:
    """Explains `data` into `explanations`. `sp_explanations` are those picked, at positions `V`."""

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
        wanted, rows = int(num_exps_desired), np.arange(len(data))
        if method == "sample":
            if sample_size > len(data):
                warnings.warn(f"There are only {len(data)} inputs, so all are used.", stacklevel=2)
            np.random.shuffle(rows)  # noqa: NPY002 (lime's scripts seed numpy's global state)
            rows = rows[:sample_size]
        options = {"top_labels": 1, "num_features": num_features, **kwargs}
        self.explanations: list[Explanation] = [
            explainer.explain_instance(data[row], predict_fn, **options) for row in rows
        ]
        if wanted > len(rows):
            warnings.warn(f"There are only {len(rows)} explanations to pick from.", stacklevel=2)
        # Backwards, because lime gives a tie to the later explanation.
        picked = submodular_pick([*map(_by_word, reversed(self.explanations))], wanted)
        self.V = [len(rows) - 1 - at for at in picked]
        self.sp_explanations = [self.explanations[at] for at in self.V]


def _by_word(explanation: Explanation) -> dict[Hashable, float]:
    weights: dict[Hashable, float] = defaultdict(float)
    for label in explanation.available_labels():
        for word, weight in explanation.as_list(label):
            weights[word] += weight
    return weights
