"""A fitted scikit-learn pipeline as a model."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_outlier_detector
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from whyso.core.document import Document, as_given
from whyso.core.errors import InputError, ModelError, quote
from whyso.core.model import (
    Coverage,
    Head,
    MaskScorer,
    Model,
    ModelInfo,
    ModelOutput,
    Provenance,
    Runtime,
)
from whyso.core.segments import Segments
from whyso.core.types import Input, Masks, OutputKind, Scores, Span
from whyso.models.function import FunctionModel
from whyso.models.options import ModelOptions
from whyso.models.sklearn.columns import FrameBuilder, by_time_zone, check_row, fitted_columns
from whyso.models.sklearn.mask_scoring import (
    LinearMaskScorer,
    MaskVectoriser,
    has_closed_form,
    is_linear,
    is_word_vectoriser,
)
from whyso.models.sklearn.outputs import ScoreColumns, decision_rule
from whyso.models.sklearn.steps import flatten_steps, is_stock

METHODS = ("predict_proba", "decision_function", "predict")
_VOTING_CLASSIFIERS = (
    BaggingClassifier,
    DecisionTreeClassifier,
    ExtraTreesClassifier,
    KNeighborsClassifier,
    RadiusNeighborsClassifier,
    RandomForestClassifier,
)


def from_estimator(source: Any, options: ModelOptions) -> Model:
    """Return the model of an estimator, or of one of its bound methods."""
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
        options.refuse_transformer_options("scikit-learn")
        self.source = estimator
        self._options, self._given_method = options, method
        self._estimator = getattr(estimator, "best_estimator_", estimator)
        self.steps = flatten_steps(self._estimator)
        final = self.steps[-1]
        _check_usable(self._estimator, self.steps)
        deciding_method, threshold = decision_rule(self._estimator)
        default = next(name for name in METHODS if hasattr(self._estimator, name))
        self._method = method or deciding_method or default
        self._columns = ScoreColumns(final, self._method)
        _check_gives_scores(final, self._method, self._columns.classes)
        # This wrapper hides the margins of the estimators inside it.
        self._inner_margins = (
            method is None
            and self._method == "predict"
            and type(final) is MultiOutputClassifier
            and all(hasattr(each, "decision_function") for each in final.estimators_)
            and all(len(classes) == 2 for classes in final.classes_)
        )
        inner = [final, getattr(final, "estimator", None)]
        labels, fields = self._columns.labels(), fitted_columns(self.steps)
        self._frame_of = FrameBuilder(self.steps, fields)
        self._is_stock_table = bool(fields) and is_stock(self.steps)
        takes_text = isinstance(self.steps[0], CountVectorizer) and not _takes_tokens(self.steps[0])
        self.info = options.apply_to(
            ModelInfo(
                name=" + ".join(type(step).__name__ for step in self.steps),
                labels=labels,
                label_ids=(*range(len(labels or ())),) if self._columns.is_multi_output else None,
                task=self._columns.task,
                output=self._output_kind(),
                votes=any(isinstance(each, _VOTING_CLASSIFIERS) for each in inner),
                threshold=threshold if self._method == deciding_method else self._tie_threshold(),
                batch_size=512,
                takes="text" if takes_text or fields else None,
                columns=fields,
                runtime=Runtime(
                    cheap=is_word_vectoriser(self.steps[0]) or self._is_stock_table,
                    determinism=self._determinism(),
                ),
                provenance=Provenance(libraries=("scikit-learn",)),
            )
        )
        self._is_plain = (
            type(self._estimator) is Pipeline and self.info.runtime.determinism == "certain"
        )
        # A threshold that the user declares is the decision, whatever `predict` does.
        self._may_disagree = (
            self._method != "predict"
            and hasattr(self._estimator, "predict")
            and self._columns.classes is not None
            and options.threshold is None
            and options.task in (None, self._columns.task)
            and not (type(self._estimator) is Pipeline and is_linear([final], self._method))
        )

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score inputs with the whole pipeline. Mappings reach it as a data frame."""
        # Checking the fitted parameters anew is a third of a short call. Words before a linear
        # model need neither the pipeline's own checks nor one that their counts are finite.
        with config_context(skip_parameter_validation=True, assume_finite=self._is_plain or None):
            return ModelOutput(self._apply(self._score_batch, inputs))

    def coverage(self, document: Document) -> Coverage:
        """Refuse an input of another form than the pipeline reads."""
        if self.info.columns:
            check_row(document, self.info.columns)
        if document.form not in ("text", "tokens") and isinstance(self.steps[0], CountVectorizer):
            raise InputError("This pipeline reads one text. Pass it alone, not in several fields.")
        return Coverage({})

    def check_decisions(self, inputs: Sequence[Input], decided: Masks) -> None:
        """Raise a `ModelError` unless `predict` gives the decisions that the scores do."""
        if not self._may_disagree:
            return
        predicted = self._apply(self._decide_batch, inputs)
        differs = (predicted != decided).any(axis=1)
        if differs.any():
            raise ModelError(
                f"For the input {quote(inputs[int(differs.argmax())])}, the model's `predict` "
                f"does not follow its `{self._method}`, so those scores do not tell its decision. "
                "Declare the score from which it decides, with threshold= or --threshold; or "
                "explain the decision itself, by passing the method `predict` as the model."
            )

    def mask_scorer(self, segments: Segments) -> MaskScorer | None:
        """Return a scorer that needs no texts, where the first step is a word vectoriser."""
        vectorise = MaskVectoriser.of(self.steps[0], segments) if len(self.steps) > 1 else None
        if vectorise is None:
            return None
        if has_closed_form(self.steps[0], self.steps[1:], self._method):
            linear = LinearMaskScorer(vectorise, self.steps[1], self._method, len(segments))
            return MaskScorer("coefficients", linear, linear.batch_size, linear.switched)
        return MaskScorer(
            "count-vectors",
            lambda masks: self._score_through(vectorise(masks), self.steps[1:]),
            # A later step may make the rows dense, and as wide as the vocabulary.
            vectorise.batch_size if len(self.steps) == 2 else self.info.batch_size,
        )

    def token_spans(self, text: str) -> list[Span] | None:
        """Return the spans of the vectoriser's tokens, or None for any other first step."""
        if not is_word_vectoriser(self.steps[0]):
            return None
        return [match.span() for match in re.finditer(self.steps[0].token_pattern, text)]

    def used(self, text: str) -> list[Span] | None:
        """Return the spans of the words that have a weight or lie on a tree's path, or None."""
        vectoriser, final = self.steps[0], self.steps[-1]
        if len(self.steps) != 2 or not is_word_vectoriser(vectoriser):
            return None
        # Where rows are scaled to length 1, every known word has an effect.
        if getattr(vectoriser, "norm", None) or vectoriser.ngram_range != (1, 1):
            return None
        if isinstance(final, BaseDecisionTree):
            columns = final.tree_.feature[final.decision_path(vectoriser.transform([text])).indices]
        elif isinstance(getattr(final, "coef_", None), np.ndarray):
            columns = np.flatnonzero(np.atleast_2d(final.coef_).any(axis=0))
        else:
            return None
        used, prepare = set(columns.tolist()), vectoriser.build_preprocessor()
        words = re.finditer(vectoriser.token_pattern, text)
        return [x.span() for x in words if vectoriser.vocabulary_.get(prepare(x[0])) in used]

    def with_random_weights(self, seed: int) -> "SklearnModel | None":
        """Return the pipeline with random coefficients, or None unless it is linear."""
        if not isinstance(vars(self.steps[-1]).get("coef_"), np.ndarray):
            return None
        final, rng = copy.copy(self.steps[-1]), np.random.default_rng(seed)
        # Of the same size, and dense, so that the copy of a sparse model still reacts to the text.
        final.coef_ = rng.normal(0, np.sqrt(np.mean(final.coef_**2)) or 1, final.coef_.shape)
        pipeline = make_pipeline(*self.steps[:-1], final)
        return SklearnModel(pipeline, self._options, self._given_method)

    def head(self) -> Head | None:
        """Return the last step, with the settings that any search chose for it."""
        final = getattr(self.steps[-1], "best_estimator_", self.steps[-1])
        if isinstance(final, FrozenEstimator) or not hasattr(final, "classes_"):
            return None

        def features_of(batch: Any) -> Any:
            for step in self.steps[:-1]:
                batch = step.transform(batch)
            return batch

        def featurise(inputs: Sequence[Any]) -> Any:
            if isinstance(inputs[0], Mapping) and len(by_time_zone(inputs)) == 1:
                return features_of(self._frame_of(inputs))
            return self._apply(features_of, inputs)

        def score(estimator: Any, features: Any) -> Scores:
            return self._columns.scores(getattr(estimator, self._method)(features))

        return Head(featurise, final, score)

    def _apply(self, call: Callable[[Any], Any], inputs: Sequence[Any]) -> Any:
        """Return a row of results for each input, from a function of a list or a data frame."""
        if isinstance(inputs[0], Mapping):
            groups = by_time_zone(inputs)
            parts = [call(self._frame_of([inputs[at] for at in group])) for group in groups]
            whole = (
                sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
            )
            return whole[np.argsort(np.concatenate(groups))]
        if self.info.columns:
            check_row(Document.of(inputs[0]), self.info.columns)
        return call([*map(as_given, inputs)])

    def _score_batch(self, batch: Any) -> Scores:
        if self._is_plain or self._inner_margins:
            return self._score_through(batch, self.steps)
        return self._columns.scores(getattr(self._estimator, self._method)(batch))

    def _decide_batch(self, batch: Any) -> Masks:
        return self._columns.decisions(self._estimator.predict(batch))

    def _tie_threshold(self) -> float | None:
        """Return the threshold that breaks a tie as scikit-learn does, if whyso's does not."""
        if self._output_kind() == "score":
            return None
        if is_outlier_detector(self.steps[-1]):
            return 0.0
        tie = 0.5 if self._output_kind() == "probability" else 0.0
        return tie + 1e-12 if self._columns.task == "multi-label" else None

    def _score_through(self, rows: Any, steps: Sequence[Any]) -> Scores:
        for step in steps[:-1]:
            rows = step.transform(rows)
        if self._inner_margins:
            return np.column_stack([each.decision_function(rows) for each in steps[-1].estimators_])
        return self._columns.scores(getattr(steps[-1], self._method)(rows))

    def _determinism(self) -> Literal["unknown", "likely", "certain"]:
        if not is_word_vectoriser(self.steps[0]):
            return "likely" if self._is_stock_table else "unknown"
        if is_linear(self.steps[1:], self._method):
            return "certain"
        return "likely" if is_stock(self.steps) else "unknown"

    def _output_kind(self) -> OutputKind:
        if self._method == "predict_proba":
            return "probability"
        return "margin" if self._inner_margins or self._method == "decision_function" else "score"


def _takes_tokens(vectoriser: Any) -> bool:
    """Tell whether code of the user's reads the input, which may then be a list of tokens."""
    return callable(vectoriser.analyzer) or vectoriser.tokenizer is not None


def _check_usable(estimator: Any, steps: list[Any]) -> None:
    name = type(steps[-1]).__name__
    if not any(hasattr(estimator, method) for method in METHODS):
        raise ModelError(f"{name} makes no predictions. End the pipeline with a classifier.")
    try:
        check_is_fitted(steps[-1])
    except NotFittedError:
        raise ModelError(f"{name} is not fitted. Call fit() before explaining it.") from None
    reads_array = hasattr(estimator, "n_features_in_") and not hasattr(
        estimator, "feature_names_in_"
    )
    if len(steps) == 1 and reads_array:
        raise ModelError(
            f"{name} takes numbers, not text. Pass it together with its vectoriser: "
            "make_pipeline(vectoriser, classifier)."
        )


def _check_gives_scores(final: Any, method: str, classes: Any) -> None:
    gives_clusters = get_tags(final).estimator_type in ("clusterer", "density_estimator")
    if classes is None and method == "predict" and gives_clusters:
        raise ModelError(
            f"{type(final).__name__} is neither a classifier nor a regression, so what its "
            "`predict` returns is no score. Pass a function from a list of texts to scores."
        )
    is_pairwise = getattr(final, "decision_function_shape", None) == "ovo"
    if method == "decision_function" and is_pairwise and len(final.classes_) > 2:
        raise ModelError(
            "This estimator gives a margin per pair of labels. "
            'Set decision_function_shape="ovr" to get one per label.'
        )
