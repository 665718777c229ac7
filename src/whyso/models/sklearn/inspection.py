"""Reading the weights of a linear model or a tree behind a word vectoriser."""

import copy
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.tree import BaseDecisionTree

from whyso.core.types import Span
from whyso.models.sklearn.counts import is_word_vectoriser


def used_spans(steps: Sequence[Any], text: str) -> list[Span] | None:
    """Return the spans of the words that have a weight or lie on the tree's path, or None."""
    vectoriser, final = steps[0], steps[-1]
    # Where rows are scaled to length 1, every known word has an effect.
    simple = (
        len(steps) == 2 and is_word_vectoriser(vectoriser) and not getattr(vectoriser, "norm", None)
    )
    if not simple or vectoriser.ngram_range != (1, 1):
        return None
    if isinstance(final, BaseDecisionTree):
        columns = final.tree_.feature[final.decision_path(vectoriser.transform([text])).indices]
    elif isinstance(getattr(final, "coef_", None), np.ndarray):
        columns = np.flatnonzero(np.atleast_2d(final.coef_).any(axis=0))
    else:
        return None
    used, prepare = set(columns.tolist()), vectoriser.build_preprocessor()
    words = re.finditer(vectoriser.token_pattern, text)
    return [word.span() for word in words if vectoriser.vocabulary_.get(prepare(word[0])) in used]


def with_random_weights(final: Any, seed: int) -> Any:
    """Return a copy of a linear model with random weights of the same size, or else None."""
    if not isinstance(vars(final).get("coef_"), np.ndarray):
        return None
    randomised, rng = copy.copy(final), np.random.default_rng(seed)
    # Dense, so that the copy of a sparse model still reacts to the text.
    randomised.coef_ = rng.normal(0, np.sqrt(np.mean(final.coef_**2)) or 1, final.coef_.shape)
    return randomised
