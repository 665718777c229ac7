"""The steps of a scikit-learn pipeline."""

from collections.abc import Iterator
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline


def flatten_steps(estimator: Any) -> list[Any]:
    """Return the steps of a pipeline, with nested pipelines flattened and no passthrough."""
    if type(estimator) is not Pipeline:
        return [estimator]
    used = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in used for inner in flatten_steps(step)]


def wrapped_pipeline(estimator: Any) -> list[Any]:
    """Return the steps of the fitted pipeline that is given a threshold or calibrated, if any."""
    if isinstance(estimator, CalibratedClassifierCV):
        inner = estimator.calibrated_classifiers_[0].estimator
    elif isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV):
        inner = getattr(estimator, "estimator_", estimator.estimator)
    else:
        return []
    return flatten_steps(inner.estimator if isinstance(inner, FrozenEstimator) else inner)


def is_stock(steps: list[Any]) -> bool:
    """Tell whether all steps are scikit-learn's own, not random, and without the user's code."""
    return all(
        type(step).__module__.startswith("sklearn.")
        and type(step).__module__ != "sklearn.dummy"
        and getattr(step, "func", None) is None
        for step in _with_inner(steps)
    )


def _with_inner(steps: list[Any]) -> Iterator[Any]:
    for step in steps:
        yield step
        for _, inner, _ in step.transformers_ if isinstance(step, ColumnTransformer) else ():
            yield from () if isinstance(inner, str) else _with_inner(flatten_steps(inner))
