"""What can be read off the last step of a pipeline: its training, its weights and its size.

Estimators are known by their exact class, since a subclass may train or predict in another way.
"""

from types import ModuleType
from typing import Any

import numpy as np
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
from sklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

from whyso.core.types import Floats
from whyso.glassbox.result import Degree, Judgement


def _exported_by(*modules: ModuleType) -> set[Any]:
    exported = (getattr(module, name) for module in modules for name in module.__all__)
    return {each for each in exported if isinstance(each, type)}


NETWORKS = _exported_by(neural_network)
_LINEAR = _exported_by(linear_model, svm)
_NAIVE_BAYES = _exported_by(naive_bayes)
_ONE_PER_LABEL = _exported_by(multiclass, multioutput)
_TREES, _ENSEMBLES, _NEIGHBOURS = map(_exported_by, (tree, ensemble, neighbors))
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


def unwrap(estimator: Any) -> Any:
    """Return the estimator inside any searches over settings and wrappers for a threshold."""
    has_threshold = type(estimator) in (FixedThresholdClassifier, TunedThresholdClassifierCV)
    inner = getattr(estimator, "estimator_" if has_threshold else "best_estimator_", None)
    return estimator if inner is None else unwrap(inner)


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
    if type(final) in (
        MultinomialNB,
        ComplementNB,
        BernoulliNB,
    ):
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
    table = np.atleast_2d(
        final.coef_.toarray() if hasattr(final.coef_, "toarray") else final.coef_
    ).T
    return np.broadcast_to(final.intercept_, table.shape[1]), table


def count_parts(final: Any) -> int | None:
    """Count an estimator's nodes, or its stored numbers other than zero, where they are known."""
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
    if hasattr(final, "n_samples_fit_"):  # Nearest neighbours do not show the rows that they store.
        return int(final.n_samples_fit_ * final.n_features_in_)
    return None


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
