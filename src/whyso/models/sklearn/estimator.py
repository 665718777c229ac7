"""A fitted scikit-learn pipeline as a model."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_regressor
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, require
from whyso.core.model import Answer, Model, ModelInfo, Reading, Shortcut
from whyso.core.records import Notice
from whyso.core.segments import Segments
from whyso.core.types import Input, Label, Output, Scores, Span, Task
from whyso.models.function import FunctionModel
from whyso.models.options import Options, as_labels
from whyso.models.sklearn.counts import MaskVectoriser, is_plain
from whyso.models.sklearn.linear import LinearScores, is_linear
from whyso.models.sklearn.transparent import used_spans, with_random_weights

METHODS = ("predict_proba", "decision_function", "predict")
_THRESHOLDED = (FixedThresholdClassifier, TunedThresholdClassifierCV)
_VOTERS = (
    BaggingClassifier,
    DecisionTreeClassifier,
    ExtraTreesClassifier,
    KNeighborsClassifier,
    RadiusNeighborsClassifier,
    RandomForestClassifier,
)


def from_estimator(source: Any, options: Options) -> Model:
    """An estimator, or a method of one."""
    owner = getattr(source, "__self__", source)
    if owner is source:
        return SklearnModel(source, options)
    if source.__name__ in METHODS:
        return SklearnModel(owner, options, source.__name__)
    return FunctionModel(source, options)


class SklearnModel:
    """Explains probabilities where the estimator has them, else margins, else its decisions."""

    def __init__(self, estimator: Any, options: Options, method: str | None = None) -> None:
        options.refuse_neural("scikit-learn")
        self.source = estimator
        self._whole = getattr(estimator, "best_estimator_", estimator)
        self.steps = steps_of(self._whole)
        final = self.steps[-1]
        _check(self._whole, self.steps)
        self._method = method or next(name for name in METHODS if hasattr(self._whole, name))
        self._classes = None if is_regressor(final) else getattr(final, "classes_", None)
        if self._method == "decision_function" and _pairwise(final):
            raise ModelError(
                "This estimator gives a margin per pair of labels. "
                'Set decision_function_shape="ovr" to get one per label.'
            )
        # This wrapper hides the margins of the estimators inside it.
        self._inner_margins = (
            method is None
            and self._method == "predict"
            and type(final) is MultiOutputClassifier
            and all(hasattr(each, "decision_function") for each in final.estimators_)
            and all(len(classes) == 2 for classes in final.classes_)
        )
        inner = [final, getattr(final, "estimator", None)]
        self.info = options.over(
            ModelInfo(
                name=" + ".join(type(step).__name__ for step in self.steps),
                labels=self._labels(),
                task=self._task(),
                output=self._output(),
                votes=any(isinstance(each, _VOTERS) for each in inner),
                own_threshold=self._method != "predict" and isinstance(final, _THRESHOLDED),
                batch_size=512,
                takes="text" if isinstance(self.steps[0], CountVectorizer) else None,
                cheap=is_plain(self.steps[0]),
                steady=is_plain(self.steps[0]) and _is_stock(self.steps),
                certain=is_plain(self.steps[0]) and is_linear(self.steps[1:], self._method),
                libraries=("scikit-learn",),
            )
        )

    def score(self, inputs: Sequence[Input]) -> Answer:
        batch: Any = list(inputs)
        if isinstance(inputs[0], Mapping):
            require("tables", "A scikit-learn pipeline over named fields", "pandas")
            import pandas

            batch = pandas.DataFrame(batch)
        if self._inner_margins:
            return Answer(self._finish(batch, self.steps))
        # It was fitted with these parameters, and checking them anew is a third of a short call.
        with config_context(skip_parameter_validation=True):
            return Answer(self._columns(getattr(self._whole, self._method)(batch)))

    def read(self, document: Document) -> Reading:
        if document.form != "text" and isinstance(self.steps[0], CountVectorizer):
            raise InputError("This pipeline reads one text. Pass it alone, not in several fields.")
        if not self.info.own_threshold or self.info.threshold is not None:
            return Reading({})
        message = (
            "The model decides by a threshold of its own, so its decision may not be the label "
            "that scores highest. Declare it, as in whyso.model(pipeline, threshold=0.3)."
        )
        return Reading({}, warnings=(Notice("own-threshold", message),))

    def shortcut(self, segments: Segments) -> Shortcut | None:
        vectorise = MaskVectoriser.of(self.steps[0], segments) if len(self.steps) > 1 else None
        if vectorise is None:
            return None
        if len(self.steps) == 2 and (
            linear := LinearScores.of(vectorise, self.steps[1], self._method, len(segments))
        ):
            return Shortcut("coefficients", linear, vectorise.batch_size, linear.switched)
        return Shortcut(
            "count-vectors",
            lambda masks: self._finish(vectorise(masks), self.steps[1:]),
            # A later step may make the rows dense, and as wide as the vocabulary.
            vectorise.batch_size if len(self.steps) == 2 else self.info.batch_size,
        )

    def token_spans(self, text: str) -> list[Span] | None:
        if not is_plain(self.steps[0]):
            return None
        return [match.span() for match in re.finditer(self.steps[0].token_pattern, text)]

    def used(self, text: str) -> list[Span] | None:
        return used_spans(self.steps, text)

    def randomised(self, seed: int) -> "SklearnModel | None":
        if (final := with_random_weights(self.steps[-1], seed)) is None:
            return None
        twin = copy.copy(self)
        twin.steps = [*self.steps[:-1], final]
        twin.source = twin._whole = make_pipeline(*twin.steps)
        return twin

    def _finish(self, rows: Any, steps: Sequence[Any]) -> Scores:
        for step in steps[:-1]:
            rows = step.transform(rows)
        if self._inner_margins:
            return np.column_stack([each.decision_function(rows) for each in steps[-1].estimators_])
        return self._columns(getattr(steps[-1], self._method)(rows))

    def _columns(self, result: Any) -> Scores:
        """One column per label, from each of the shapes that scikit-learn returns."""
        classes = self._classes
        if isinstance(result, list):
            return np.column_stack(
                [
                    part[:, column] if column is not None else np.zeros(len(part))
                    for part, own in zip(result, classes or (), strict=True)
                    for column in _scored(own)
                ]
            ).astype(np.float64)
        result = result.toarray() if hasattr(result, "toarray") else np.asarray(result)
        if result.ndim == 1 and classes is not None:
            if self._method == "predict":
                result = result[:, None] == np.asarray(classes)
            else:
                result = np.column_stack([-result, result])
        return np.asarray(result, dtype=np.float64).reshape(len(result), -1)

    def _labels(self) -> tuple[Label, ...] | None:
        classes = self._classes
        if not isinstance(classes, list):
            return None if classes is None else as_labels(classes)
        if self._method == "predict" or all(map(_is_flag, classes)):
            return tuple(range(len(classes)))
        return as_labels(
            output if _is_flag(own) else f"{output}={label}"
            for output, own in enumerate(classes)
            for label in ([1] if _is_flag(own) else own)
        )

    def _task(self) -> Task | None:
        final = self.steps[-1]
        if is_regressor(final):
            return "regression"
        # Ridge and MLP classifiers record their task nowhere public.
        fitted_on = getattr(getattr(final, "_label_binarizer", None), "y_type_", "")
        tags = getattr(final, "multilabel_", False) or fitted_on.startswith("multilabel")
        return "multi-label" if tags or isinstance(self._classes, list) else "single-label"

    def _output(self) -> Output:
        if self._method == "predict_proba":
            return "probability"
        return "margin" if self._inner_margins or self._method == "decision_function" else "score"


def steps_of(estimator: Any) -> list[Any]:
    if type(estimator) is not Pipeline:
        return [estimator]
    used = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    return [inner for step in used for inner in steps_of(step)]


def _check(estimator: Any, steps: list[Any]) -> None:
    name = type(steps[-1]).__name__
    if not any(hasattr(estimator, method) for method in METHODS):
        raise ModelError(f"{name} makes no predictions. End the pipeline with a classifier.")
    try:
        check_is_fitted(steps[-1])
    except NotFittedError:
        raise ModelError(f"{name} is not fitted. Call fit() before explaining it.") from None
    if len(steps) == 1 and hasattr(estimator, "n_features_in_"):
        raise ModelError(
            f"{name} takes numbers, not text. Pass it together with its vectoriser: "
            "make_pipeline(vectoriser, classifier)."
        )


def _is_stock(steps: list[Any]) -> bool:
    """Of the library's own steps, only the dummy answers at random."""
    modules = [type(step).__module__ for step in steps]
    return all(name.startswith("sklearn.") and name != "sklearn.dummy" for name in modules)


def _pairwise(final: Any) -> bool:
    return getattr(final, "decision_function_shape", None) == "ovo" and len(final.classes_) > 2


def _is_flag(classes: Any) -> bool:
    return set(np.asarray(classes).tolist()) <= {0, 1}


def _scored(classes: Any) -> Sequence[int | None]:
    """The columns of one output that become labels: of a 0/1 flag, only the chance of 1."""
    if not _is_flag(classes):
        return range(len(classes))
    return [len(classes) - 1 if classes[-1] else None]
