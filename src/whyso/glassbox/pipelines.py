"""What can be read off a fitted scikit-learn pipeline: its training, weights, size and terms.

Estimators are known by their exact class, since a subclass may train or predict in another way.
"""

from collections.abc import Collection, Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from msgspec.structs import replace
from sklearn import (
    ensemble,
    linear_model,
    multiclass,
    multioutput,
    naive_bayes,
    neighbors,
    neural_network,
    svm,
    tree,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler

from whyso.core.types import Floats
from whyso.glassbox.result import Degree, Judgement
from whyso.glassbox.structures import TermTransform, VectorizerSettings
from whyso.models.sklearn.steps import flatten_steps


def _exported_by(*modules: ModuleType) -> set[Any]:
    exported = (getattr(module, name) for module in modules for name in module.__all__)
    return {each for each in exported if isinstance(each, type)}


NETWORKS = _exported_by(neural_network)
_LINEAR = _exported_by(linear_model, svm)
_NAIVE_BAYES = _exported_by(naive_bayes)
_ONE_PER_LABEL = _exported_by(multiclass, multioutput)
_TREES, _ENSEMBLES, _NEIGHBOURS = map(_exported_by, (tree, ensemble, neighbors))
_NORMS = ("l1", "l2", "max")
_SCALERS = (MaxAbsScaler, Normalizer, StandardScaler)
_WITH_LINK = (GammaRegressor, PoissonRegressor, TweedieRegressor)

UNKNOWN = Judgement("unknown", "whyso does not know this kind of estimator.")
_ONLINE = Judgement("partly", "Its loss is convex, but the order of the rows sways the result.")
_TRAINING: list[tuple[set[Any], Degree, str]] = [
    (_LINEAR, "yes", "Its training is convex, so the data and the settings decide the result."),
    (_NAIVE_BAYES, "yes", "Its weights come from counts, by a formula."),
    (_NEIGHBOURS, "yes", "Training only stores the rows."),
    (_TREES, "partly", "It is grown a test at a time, which need not give the best tree."),
    (_ENSEMBLES, "partly", "It joins several models, whose effect together is hard to foresee."),
    (NETWORKS, "no", "It is trained by gradient descent, to one of many minima."),
]


def split_pipeline(steps: Sequence[Any]) -> tuple[list[Any], Any]:
    """Return a pipeline's transformers, and its final estimator without any wrappers."""
    *transformers, final = *steps[:-1], *flatten_steps(_unwrap(steps[-1]))
    return transformers, final


def _unwrap(estimator: Any) -> Any:
    """Return the estimator inside any searches over settings and wrappers for a threshold."""
    has_threshold = type(estimator) in (FixedThresholdClassifier, TunedThresholdClassifierCV)
    inner = getattr(estimator, "estimator_" if has_threshold else "best_estimator_", None)
    return estimator if inner is None else _unwrap(inner)


def judge_training(final: Any) -> Judgement:
    """Judge whether an estimator's training is understood."""
    if type(final) in _ONE_PER_LABEL and (members := _members(final)):
        return judge_training(members[0])
    if type(final) is CalibratedClassifierCV:
        return judge_training(final.calibrated_classifiers_[0].estimator)
    if type(final) in _LINEAR and "shuffle" in final.get_params(deep=False):
        return _ONLINE
    known = (Judgement(degree, why) for classes, degree, why in _TRAINING if type(final) in classes)
    return next(known, UNKNOWN)


def is_logistic(final: Any) -> bool:
    """Tell whether the sum of a linear estimator's weights is the log-odds of its probability."""
    if type(final) is multiclass.OneVsRestClassifier:
        return all(map(is_logistic, _members(final)))
    return (
        isinstance(final, linear_model.LogisticRegression)
        or getattr(final, "loss", None) == "log_loss"
        or type(final) in _NAIVE_BAYES
    )


def linear_weights(final: Any) -> tuple[Floats, Floats] | None:
    """Return the bias and the weights, (terms, columns), or None unless a score is their sum."""
    if type(final) in (MultinomialNB, ComplementNB, BernoulliNB):
        return _naive_bayes_weights(final)
    if type(final) is multiclass.OneVsRestClassifier:
        found = [weights for member in _members(final) if (weights := linear_weights(member))]
        if len(found) < len(_members(final)):
            return None
        biases, tables = zip(*found, strict=True)
        return np.concatenate(biases), np.hstack(tables)
    if type(final) not in _LINEAR or type(final) in _WITH_LINK or not hasattr(final, "coef_"):
        return None
    if type(final) in (svm.SVC, svm.NuSVC) and len(final.classes_) > 2:
        return None  # Its weights are for pairs of labels.
    dense = final.coef_.toarray() if hasattr(final.coef_, "toarray") else final.coef_
    table = np.atleast_2d(dense).T
    return np.broadcast_to(final.intercept_, table.shape[1]), table


def count_parts(final: Any) -> int | None:
    """Count an estimator's nodes, its weights other than zero, or the cells of its stored rows."""
    if isinstance(final, tree.BaseDecisionTree):
        return int(final.tree_.node_count)
    if members := _members(final):
        counts = [*map(count_parts, members)]
        return None if None in counts else sum(count or 0 for count in counts)
    if hasattr(final, "coefs_"):
        return sum(int((layer != 0).sum()) for layer in final.coefs_)
    for name in ("coef_", "feature_log_prob_", "support_vectors_"):
        if (table := getattr(final, name, None)) is not None:
            # Comparing sorts a sparse matrix in place, and a linear SVC's is read-only.
            return int((table.copy() != 0).sum())
    return int(final.n_samples_fit_ * final.n_features_in_) if stores_rows(final) else None


def stores_rows(final: Any) -> bool:
    """Tell whether it uses nearest neighbours, which show the shape of their rows but no cell."""
    return hasattr(final, "n_samples_fit_") or any(map(stores_rows, _members(final)))


def count_steps(final: Any, rows: Any) -> float | None:
    """Return the mean number of additions or tests that a prediction takes, on vectorised rows."""
    if (weights := linear_weights(final)) is not None:
        return float(np.mean((rows != 0).astype(float) @ (weights[1] != 0).sum(axis=1)))
    members = _members(final) or [final]
    count, width = rows.shape
    if all(isinstance(m, tree.BaseDecisionTree) and m.n_features_in_ == width for m in members):
        return float(sum(member.decision_path(rows).nnz / count - 1 for member in members))
    parts = count_parts(final)
    return None if parts is None else float(parts)


def _members(estimator: Any) -> list[Any]:
    members = getattr(estimator, "estimators_", [])
    return [*members.ravel()] if isinstance(members, np.ndarray) else [*members]


def _naive_bayes_weights(final: Any) -> tuple[Floats, Floats]:
    bias, table = final.class_log_prior_, final.feature_log_prob_.T
    if type(final) is ComplementNB:
        bias = 0 * bias  # It predicts without its prior.
    if type(final) is BernoulliNB:
        absent = np.log1p(-np.exp(table))
        bias, table = bias + absent.sum(axis=0), table - absent
    return (bias[1:] - bias[0], table[:, 1:] - table[:, :1]) if len(bias) == 2 else (bias, table)


def named_terms(transformers: Sequence[Any]) -> tuple[list[str] | None, str | None]:
    """Return the term of each output column and a name for its value, or None for both."""
    steps = list(transformers)
    while steps and not isinstance(steps[0], CountVectorizer | FeatureUnion):
        del steps[0]
    if not steps:
        return None, None
    first = steps[0]
    if isinstance(first, FeatureUnion):
        members = [
            (name, named_terms(flatten_steps(step))[0]) for name, step in first.transformer_list
        ]
        if any(terms is None for _, terms in members):
            return None, None
        names = np.array([f"{name}: {term}" for name, terms in members for term in terms or ()])
        value = "value"
    else:
        names = first.get_feature_names_out()
        value = "presence, as 1 or 0" if first.binary else "count"
    for step in steps:
        if _is_selector(step):
            names = names[step.get_support()]
        elif isinstance(step, TfidfVectorizer | TfidfTransformer):
            value = "TF-IDF value"
        elif isinstance(step, _SCALERS):
            value = f"scaled {value}"
        elif step is not first:
            return None, None
    return [*map(str, names)], value


def describe_vectorizer(
    transformers: Sequence[Any], final: Any, used: Collection[str]
) -> VectorizerSettings | None:
    """Describe the transformers as plain data, as far as the terms in `used` depend on them.

    Returns None where they cannot be written down: a user's own code, or a union of vectorisers.
    """
    first, *rest = transformers
    if type(first) not in (CountVectorizer, TfidfVectorizer):
        return None
    hooks = (first.analyzer, first.tokenizer, first.preprocessor, first.strip_accents)
    if any(map(callable, hooks)):
        return None
    if not all(type(step) in (TfidfTransformer, *_SCALERS) or _is_selector(step) for step in rest):
        return None
    transforms, normalised = _read_transforms(transformers, final)
    if len(normalised) > 1:
        return None
    vocabulary = next(iter(normalised), ())
    needed = {*used, *vocabulary}
    transforms = [
        replace(each, factors={term: x for term, x in each.factors.items() if term in needed})
        for each in transforms
    ]
    is_listed = any(each.factors.keys() == {*vocabulary} for each in transforms)
    by_word = first.analyzer == "word"
    return VectorizerSettings(
        analyzer=first.analyzer,
        lowercase=bool(first.lowercase),
        strip_accents=first.strip_accents or None,
        token_pattern=first.token_pattern if by_word else "",
        stop_words=tuple(sorted(map(str, first.get_stop_words() or ()))) if by_word else (),
        ngram_range=(int(first.ngram_range[0]), int(first.ngram_range[1])),
        transforms=tuple(transforms),
        vocabulary=() if is_listed else vocabulary,
    )


def _is_selector(step: Any) -> bool:
    return hasattr(step, "get_support")


def _read_transforms(
    transformers: Sequence[Any], final: Any
) -> tuple[list[TermTransform], set[tuple[str, ...]]]:
    """Return the steps from counts to values, and each set of terms that a norm runs over."""
    binarize = final.binarize if isinstance(final, BernoulliNB) else None
    if binarize == 0:  # No scaling changes whether a term is present.
        return [TermTransform("binarize")], set()
    terms = transformers[0].get_feature_names_out()
    transforms = [TermTransform("binarize")] if transformers[0].binary else []
    normalised = set()
    for step in transformers:
        if _is_selector(step):
            terms = terms[step.get_support()]
        for transform in _transforms_of(step, terms.tolist()):
            transforms.append(transform)
            if transform.kind in _NORMS:
                normalised.add(tuple(terms.tolist()))
    if binarize is not None:
        transforms.append(TermTransform("binarize", float(binarize)))
    return transforms, normalised


def _transforms_of(step: Any, terms: list[str]) -> Iterator[TermTransform]:
    def by_term(factors: Any) -> dict[str, float]:
        return dict(zip(terms, np.asarray(factors, dtype=float).tolist(), strict=True))

    if isinstance(step, TfidfVectorizer | TfidfTransformer):
        if step.sublinear_tf:
            yield TermTransform("log")
        if step.use_idf:
            yield TermTransform("idf", factors=by_term(step.idf_))
    if isinstance(step, MaxAbsScaler | StandardScaler) and step.scale_ is not None:
        yield TermTransform("scale", factors=by_term(1 / step.scale_))
    if isinstance(step, TfidfVectorizer | TfidfTransformer | Normalizer) and step.norm:
        yield TermTransform(step.norm)
