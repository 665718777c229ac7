"""Validating the arguments that lime's explainers share."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.utils import check_random_state

from whyso.core.errors import Error, SettingError, cause, quote, quote_all, unknown_choice
from whyso.core.settings import check_count
from whyso.core.types import Floats
from whyso.methods.lime.proximity import gaussian_kernel

_SELECTIONS = ("auto", "forward_selection", "highest_weights", "lasso_path", "none")


class _LabelNotExplained(Error, KeyError):
    """A `KeyError`, as lime raises, whose message is printed without quotation marks."""

    __str__ = Exception.__str__


def as_random_state(seed: Any) -> np.random.RandomState:
    """Return the generator of a seed, or numpy's global one for None."""
    try:
        state: np.random.RandomState = check_random_state(seed)
    except ValueError:
        raise SettingError(
            "random_state must be a whole number from 0 to 2**32 - 1 or a "
            f"numpy.random.RandomState, not {quote(seed)}."
        ) from None
    return state


def check_width(width: Any, about_names: str) -> float:
    """Return `kernel_width` as a number. `about_names` is the advice where it holds class names."""
    try:
        if abs(number := float(width)) > 0:
            return number
    except (TypeError, ValueError):
        pass
    advice = f" {about_names}" if isinstance(width, Iterable) else ""
    raise SettingError(
        f"kernel_width, the first argument, must be a number above 0, not {quote(width)}.{advice}"
    )


def bind_kernel(kernel: Any, width: Any) -> Callable[[Floats], Any]:
    """Return the function from distances to sample weights."""
    if kernel is not None and not callable(kernel):
        raise SettingError(
            "kernel, the second argument, must be a function of distances and kernel_width, not "
            f"{quote(kernel)}. Give the other arguments by name."
        )
    return partial(gaussian_kernel if kernel is None else kernel, kernel_width=width)


def check_selection(method: str, count: int) -> None:
    """Raise a `SettingError` for a selection that lime lacks, or a count that is under 1."""
    if method not in _SELECTIONS:
        raise unknown_choice("feature_selection", method, _SELECTIONS)
    if method != "none":
        check_count("num_features", count, least=1)


def check_top_labels(count: Any) -> int:
    """Return how many of the highest columns to explain, or 0 where `labels` names them."""
    if count is None or isinstance(count, bool):
        return int(count or 0)
    return check_count("top_labels", count, least=0)


def check_columns(labels: Any, count: int) -> list[int]:
    """Return `labels` as a list, if each is one of `count` columns of scores."""
    columns: list[Any] = list(labels) if isinstance(labels, Iterable) else [None]
    if not all(isinstance(each, int | np.integer) and -count <= each < count for each in columns):
        raise SettingError(
            f"labels must list columns of what classifier_fn returns, from 0 to {count - 1}, not "
            f"{quote(labels)}. Give labels=(0,), or top_labels=1 for the predicted one."
        )
    return columns


def check_explained(label: Any, explained: Collection[int]) -> None:
    """Raise a `KeyError` unless this label is among those that were explained."""
    if np.ndim(label) or label not in explained:
        raise _LabelNotExplained(
            f"The label {quote(label)} was not explained. Ask for one of: "
            f"{quote_all(map(int, explained))}."
        )


def distances_to_first(rows: Any, metric: Any) -> Floats:
    """Return each row's distance from the first, by one of scikit-learn's metrics."""
    try:
        return np.asarray(pairwise_distances(rows, rows[:1], metric=metric).ravel())
    except (TypeError, ValueError) as error:
        raise SettingError(
            f"The distance_metric {quote(metric)} cannot be used ({cause(error)}). Give "
            '"cosine", "euclidean" or "manhattan".'
        ) from error
