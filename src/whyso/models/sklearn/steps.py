"""The steps of a scikit-learn pipeline."""

from collections.abc import Iterator
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import (
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import FeatureUnion, Pipeline

_ENSEMBLES = (
    *(VotingClassifier, VotingRegressor, StackingClassifier, StackingRegressor),
    *(MultiOutputClassifier, MultiOutputRegressor, OneVsRestClassifier),
)


def flatten_steps(estimator: Any) -> list[Any]:
    """Return the steps of a pipeline, with nested pipelines flattened and no passthrough."""
    if type(estimator) is not Pipeline:
        return [estimator]
    used = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in used for inner in flatten_steps(step)]


def members_of(step: Any) -> list[Any]:
    """Return the fitted estimators to which a wrapper or an ensemble hands its whole input."""
    if isinstance(step, CalibratedClassifierCV):
        return [step.calibrated_classifiers_[0].estimator]
    if isinstance(step, FixedThresholdClassifier | TunedThresholdClassifierCV | FrozenEstimator):
        return [vars(step).get("estimator_", step.estimator)]
    if isinstance(step, TransformedTargetRegressor):
        return [step.regressor_]
    if isinstance(step, FeatureUnion):
        return [member for _, member in step.transformer_list if member != "drop"]
    if isinstance(step, _ENSEMBLES):
        return [*step.estimators_, *["passthrough"] * getattr(step, "passthrough", False)]
    return [step.best_estimator_] if hasattr(step, "best_estimator_") else []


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
