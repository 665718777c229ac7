"""A fitted scikit-learn pipeline as a model."""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from sklearn import config_context
from sklearn.base import is_outlier_detector, is_regressor
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, quote, require
from whyso.core.model import (
    Coverage,
    MaskScorer,
    Model,
    ModelInfo,
    ModelOutput,
    Provenance,
    Runtime,
)
from whyso.core.segments import Segments
from whyso.core.types import Input, Label, Masks, OutputKind, Scores, Span, Task
from whyso.models.function import FunctionModel
from whyso.models.labels import as_labels
from whyso.models.options import ModelOptions
from whyso.models.sklearn.counts import MaskVectoriser, is_plain
from whyso.models.sklearn.decisions import decision_rule
from whyso.models.sklearn.linear import LinearScores, is_linear
from whyso.models.sklearn.transparent import used_spans, with_random_weights

METHODS = ("predict_proba", "decision_function", "predict")
_VOTERS = (
    BaggingClassifier,
    DecisionTreeClassifier,
    ExtraTreesClassifier,
    KNeighborsClassifier,
    RadiusNeighborsClassifier,
    RandomForestClassifier,
)


def from_estimator(source: Any, options: ModelOptions) -> Model:
    """An estimator, or a method of one."""
    owner = getattr(source, "__self__", source)
    if owner is source:
        return SklearnModel(source, options)
    if source.__name__ in METHODS:
        return SklearnModel(owner, options, source.__name__)
    return FunctionModel(source, options)


class SklearnModel:
    """An estimator, scored by the method that its `predict` decides by.

    That is `predict_proba` for most, else `decision_function`, else `predict` itself.
    """

    def __init__(self, estimator: Any, options: ModelOptions, method: str | None = None) -> None:
        options.refuse_neural("scikit-learn")
        self.source = estimator
        self._whole = getattr(estimator, "best_estimator_", estimator)
        self.steps = steps_of(self._whole)
        final = self.steps[-1]
        _check(self._whole, self.steps)
        rule = decision_rule(self._whole)
        usual = next(name for name in METHODS if hasattr(self._whole, name))
        self._method = method or rule.method or usual
        self._classes = _classes_of(final)
        if self._classes is None and self._method == "predict" and not _gives_numbers(final):
            raise ModelError(
                f"{type(final).__name__} is neither a classifier nor a regression, so what its "
                "`predict` returns is no score. Pass a function from a list of texts to scores."
            )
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
                labels=(labels := self._labels()),
                label_ids=(*range(len(labels or ())),) if isinstance(self._classes, list) else None,
                task=self._task(),
                output=self._output(),
                votes=any(isinstance(each, _VOTERS) for each in inner),
                threshold=rule.threshold if self._method == rule.method else self._threshold(),
                batch_size=512,
                takes="text" if isinstance(self.steps[0], CountVectorizer) else None,
                runtime=Runtime(cheap=is_plain(self.steps[0]), determinism=self._determinism()),
                provenance=Provenance(libraries=("scikit-learn",)),
            )
        )
        # A threshold that the user declares is the decision, whatever `predict` does.
        self._may_disagree = (
            self._method != "predict"
            and hasattr(self._whole, "predict")
            and self._classes is not None
            and (options.threshold, options.task) in ((None, None), (None, self._task()))
            and not (type(self._whole) is Pipeline and is_linear([final], self._method))
        )

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        batch = _as_batch(inputs)
        if self._inner_margins:
            return ModelOutput(self._finish(batch, self.steps))
        # It was fitted with these parameters, and checking them anew is a third of a short call.
        with config_context(skip_parameter_validation=True):
            return ModelOutput(self._columns(getattr(self._whole, self._method)(batch)))

    def read(self, document: Document) -> Coverage:
        if document.form != "text" and isinstance(self.steps[0], CountVectorizer):
            raise InputError("This pipeline reads one text. Pass it alone, not in several fields.")
        return Coverage({})

    def check_decisions(self, inputs: Sequence[Input], decided: Masks) -> None:
        if not self._may_disagree:
            return
        differs = (self._indicators(self._whole.predict(_as_batch(inputs))) != decided).any(axis=1)
        if differs.any():
            raise ModelError(
                f"For the input {quote(inputs[int(differs.argmax())])}, the model's `predict` "
                f"does not follow its `{self._method}`, so those scores do not tell its decision. "
                "Declare the score from which it decides, with threshold= or --threshold; or "
                "explain the decision itself, by passing the method `predict` as the model."
            )

    def mask_scorer(self, segments: Segments) -> MaskScorer | None:
        vectorise = MaskVectoriser.of(self.steps[0], segments) if len(self.steps) > 1 else None
        if vectorise is None:
            return None
        if len(self.steps) == 2 and (
            linear := LinearScores.of(vectorise, self.steps[1], self._method, len(segments))
        ):
            return MaskScorer("coefficients", linear, vectorise.batch_size, linear.switched)
        return MaskScorer(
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

    def with_random_weights(self, seed: int) -> "SklearnModel | None":
        if (final := with_random_weights(self.steps[-1], seed)) is None:
            return None
        twin = copy.copy(self)
        twin.steps = [*self.steps[:-1], final]
        twin.source = twin._whole = make_pipeline(*twin.steps)
        return twin

    def _indicators(self, predicted: Any) -> Masks:
        """What `predict` returned, as one flag per label: (inputs, labels)."""
        predicted = predicted.toarray() if hasattr(predicted, "toarray") else np.asarray(predicted)
        if isinstance(self._classes, list):
            return np.column_stack(
                [
                    predicted[:, output] == label
                    for output, own in enumerate(self._classes)
                    for label in ([1] if _is_flag(own) else own)
                ]
            )
        if self._task() == "multi-label":
            return np.asarray(predicted != 0)
        return np.asarray(predicted.reshape(-1, 1) == np.asarray(self._classes))

    def _threshold(self) -> float | None:
        """scikit-learn's rule for a tie, where it is not whyso's."""
        if self._output() == "score":
            return None
        if is_outlier_detector(self.steps[-1]):
            return 0.0
        tie = 0.5 if self._output() == "probability" else 0.0
        return tie + 1e-12 if self._task() == "multi-label" else None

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

    def _determinism(self) -> Literal["unknown", "likely", "certain"]:
        if not is_plain(self.steps[0]):
            return "unknown"
        if is_linear(self.steps[1:], self._method):
            return "certain"
        return "likely" if _is_stock(self.steps) else "unknown"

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

    def _output(self) -> OutputKind:
        if self._method == "predict_proba":
            return "probability"
        return "margin" if self._inner_margins or self._method == "decision_function" else "score"


def _as_batch(inputs: Sequence[Input]) -> Any:
    if not isinstance(inputs[0], Mapping):
        return list(inputs)
    require("tables", "A scikit-learn pipeline over named fields", "pandas")
    import pandas

    return pandas.DataFrame(list(inputs))


def _classes_of(final: Any) -> Any:
    if is_outlier_detector(final):
        return np.array([-1, 1])
    return None if is_regressor(final) else getattr(final, "classes_", None)


def _gives_numbers(final: Any) -> bool:
    """Of estimators with no classes, all but those that return the number of a cluster."""
    return get_tags(final).estimator_type not in ("clusterer", "density_estimator")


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
