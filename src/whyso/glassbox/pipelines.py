"""The overview of a scikit-learn pipeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler
from sklearn.tree import BaseDecisionTree

from whyso.core.types import Floats
from whyso.glassbox.cards import parts_of, simulatable
from whyso.glassbox.pipeline_vectorizer import vectorizer_of
from whyso.glassbox.result import Card, GlassBox, Judgement, Overview
from whyso.glassbox.structures import Branch, Readable, WordTree, WordWeights
from whyso.glassbox.thresholds import cutoff_of, of_glassbox
from whyso.models.sklearn.estimator import SklearnModel, steps_of

_CONVEX = Judgement(
    "yes", "Its training is convex, so the data and the settings decide the result."
)
# By the package of scikit-learn that the estimator comes from.
_TRAINING = {
    "linear_model": _CONVEX,
    "svm": _CONVEX,
    "naive_bayes": Judgement("yes", "Its weights come from counts, by a formula."),
    "neighbors": Judgement("yes", "Training only stores the rows."),
    "tree": Judgement("partly", "It is grown a test at a time, which need not give the best tree."),
    "ensemble": Judgement(
        "partly", "It joins several models, whose effect together is hard to foresee."
    ),
    "neural_network": Judgement("no", "It is trained by gradient descent, to one of many minima."),
}
_UNKNOWN = Judgement("unknown", "whyso does not know this kind of estimator.")
_ONLINE = ("SGD", "Perceptron", "PassiveAggressive")


def of_pipeline(model: SklearnModel, texts: Sequence[str]) -> Overview:
    """It has a body where each of its inputs is a named term."""
    *front, last = model.steps
    final = _unwrapped(last)
    if isinstance(final, Pipeline):
        *inner, final = steps_of(final)
        front += inner
    info = model.info
    if isinstance(box := getattr(final, "model_", None), GlassBox):
        card = box.card.lacking("what the earlier steps do to a text") if front else box.card
        return of_glassbox(info, box, card)
    terms, value = _terms(front)
    if value and isinstance(final, BernoulliNB) and final.binarize is not None:
        value = "presence, as 1 or 0" if final.binarize == 0 else "value"
    weights, labels = _weights(final), model.info.labels or ("the output",)
    body: Readable | None = None
    if terms is not None and weights is not None and len(weights[0]) in (len(labels), 1):
        bias, table = weights
        order = np.argsort(-np.abs(table).max(axis=1), kind="stable")
        listed = {terms[at]: tuple(table[at].tolist()) for at in order if table[at].any()}
        body = WordWeights(tuple(bias.tolist()), listed)
    elif terms is not None and isinstance(final, BaseDecisionTree) and final.n_outputs_ == 1:
        body = _tree(final.tree_, terms)
    parts = parts_of(body) if body else _parts(final)
    steps = _steps(front, final, texts) if texts and front else None
    # A value that is scaled to the text's length depends on every term that the text has.
    scaled = [each for each in _within(front) if getattr(each, "norm", None)]
    if parts is not None:
        tables = (each.idf_ for each in _within(front) if getattr(each, "use_idf", False))
        parts += sum(len(table) if scaled else min(len(table), parts) for table in tables)
    if steps is not None and scaled:
        steps += float(np.mean((_rows(front, texts) != 0).sum(axis=1)))
    vectorizer = vectorizer_of(front, final, _used(body)) if body else None
    if vectorizer and parts is not None:
        scales = (each.factors for each in vectorizer.transforms if each.kind == "scale")
        parts += sum(map(len, (vectorizer.stop_words, vectorizer.vocabulary, *scales)))
    by_size = simulatable(parts, steps, shown=body is not None)
    card = Card(_training(final), _meaning(final, terms, body), by_size, parts, steps)
    cutoff = (
        cutoff_of(info, logistic=_is_logistic(final)) if isinstance(body, WordWeights) else UNSET
    )
    untold = isinstance(body, WordWeights) and cutoff is UNSET
    if body and not vectorizer:
        card = card.lacking("how a text is cut into terms, or how those get their values")
    elif body and info.threshold is not None and untold:
        card = card.lacking("from which score a label is decided")
    return Overview(
        name=info.name,
        labels=labels,
        card=card,
        body=body,
        value=value,
        exclusive=info.task == "single-label" and info.threshold is None,
        threshold=info.threshold,
        vectorizer=vectorizer or UNSET,
        cutoff=cutoff,
    )


def _used(body: Readable) -> set[str]:
    if isinstance(body, WordTree):
        return {node.word for node in body.nodes if node.word is not None}
    return set(body.weights) if isinstance(body, WordWeights) else set()


def _is_logistic(final: Any) -> bool:
    """Whether the sum of its weights is the log-odds of its probability."""
    if _family(final) == "multiclass":
        return all(map(_is_logistic, _members(final)))
    by_loss = _family(final) == "linear_model" and getattr(final, "loss", None) == "log_loss"
    return by_loss or isinstance(final, LogisticRegression) or _family(final) == "naive_bayes"


def _unwrapped(estimator: Any) -> Any:
    """What a search over settings, or a threshold, has inside."""
    if _family(estimator) != "model_selection":
        return estimator
    inner = (getattr(estimator, name, None) for name in ("best_estimator_", "estimator_"))
    return next((_unwrapped(each) for each in inner if each is not None), estimator)


def _within(steps: Sequence[Any]) -> list[Any]:
    """With the members of each union in its place."""
    unions = ([own for _, own in getattr(each, "transformer_list", [("", each)])] for each in steps)
    return [inner for members in unions for each in members for inner in steps_of(each)]


def _rows(front: Sequence[Any], texts: Sequence[str]) -> Any:
    rows: Any = texts
    for step in front:
        rows = step.transform(rows)
    return rows


def _family(estimator: Any) -> str:
    package, _, rest = type(estimator).__module__.partition(".")
    return rest.partition(".")[0] if package == "sklearn" else ""


def _members(estimator: Any) -> list[Any]:
    members = getattr(estimator, "estimators_", [])
    return [*members.ravel()] if isinstance(members, np.ndarray) else [*members]


def _training(final: Any) -> Judgement:
    if _family(final) in ("multiclass", "multioutput") and (members := _members(final)):
        return _training(members[0])
    if _family(final) == "calibration":
        return _training(final.calibrated_classifiers_[0].estimator)
    if _family(final) == "linear_model" and type(final).__name__.startswith(_ONLINE):
        return Judgement(
            "partly", "Its loss is convex, but the order of the rows sways the result."
        )
    return _TRAINING.get(_family(final), _UNKNOWN)


def _meaning(final: Any, terms: list[str] | None, body: Readable | None) -> Judgement:
    if body:
        part = (
            "a test of one term, or a leaf"
            if isinstance(body, WordTree)
            else "a weight for one term"
        )
        return Judgement("yes", f"Each part is {part}.")
    if _family(final) == "neural_network":
        return Judgement("no", "A hidden unit mixes all terms, and has no meaning of its own.")
    if _training(final) is _UNKNOWN:
        return _UNKNOWN
    if terms is None:
        return Judgement(
            "partly", "Its inputs are not plain terms: they are hashed, mixed or derived."
        )
    return Judgement("partly", "Its inputs are terms, but no one part tells what a term does.")


def _terms(front: Sequence[Any]) -> tuple[list[str] | None, str | None]:
    """The names of the final step's columns, and what their values are."""
    named = (
        at for at, each in enumerate(front) if isinstance(each, CountVectorizer | FeatureUnion)
    )
    if (start := next(named, None)) is None:
        return None, None
    first, *rest = front[start:]
    if isinstance(first, FeatureUnion):
        members = [(name, _terms(steps_of(own))[0]) for name, own in first.transformer_list]
        if any(terms is None for _, terms in members):
            return None, None
        names = np.array([f"{name}: {term}" for name, terms in members for term in terms or ()])
        value = "value"
    else:
        names = first.get_feature_names_out()
        value = "presence, as 1 or 0" if first.binary else "count"
    for step in (first, *rest):
        if hasattr(step, "get_support"):
            names = names[step.get_support()]
        elif isinstance(step, TfidfVectorizer | TfidfTransformer):
            value = "TF-IDF value"
        elif isinstance(step, MaxAbsScaler | Normalizer | StandardScaler):
            value = f"scaled {value}"
        elif step is not first:
            return None, None
    return [*map(str, names)], value


def _weights(final: Any) -> tuple[Floats, Floats] | None:
    """The bias and (terms, columns), where scores are their plain sum."""
    if type(final) in (MultinomialNB, ComplementNB, BernoulliNB):
        prior = final.class_log_prior_ * (type(final) is not ComplementNB)
        bias, table = prior, final.feature_log_prob_.T
        if type(final) is BernoulliNB:
            absent = np.log1p(-np.exp(table))
            bias, table = bias + absent.sum(axis=0), table - absent
        return (
            (bias[1:] - bias[0], table[:, 1:] - table[:, :1]) if len(bias) == 2 else (bias, table)
        )
    if _family(final) == "multiclass" and hasattr(final, "label_binarizer_"):
        members = _members(final)
        own = [found for each in members if (found := _weights(each))]
        biases, tables = zip(*own, strict=True) if len(own) == len(members) else ((), ())
        return (np.concatenate(biases), np.hstack(tables)) if biases else None
    pairwise = hasattr(final, "support_") and len(getattr(final, "classes_", ())) > 2
    linked = hasattr(final, "_base_loss")
    if (
        _family(final) not in ("linear_model", "svm")
        or pairwise
        or linked
        or not hasattr(final, "coef_")
    ):
        return None
    table = np.atleast_2d(
        final.coef_.toarray() if hasattr(final.coef_, "toarray") else final.coef_
    ).T
    return np.broadcast_to(final.intercept_, table.shape[1]), table


def _tree(tree: Any, terms: Sequence[str]) -> WordTree:
    nodes = []
    for at, rows in enumerate(tree.n_node_samples.tolist()):
        scores, present = tuple(tree.value[at, 0].tolist()), int(tree.children_right[at])
        test = (
            terms[tree.feature[at]],
            present,
            int(tree.children_left[at]),
            float(tree.threshold[at]),
        )
        nodes.append(Branch(scores, rows) if present < 0 else Branch(scores, rows, *test))
    return WordTree(tuple(nodes))


def _parts(final: Any) -> int | None:
    if isinstance(final, BaseDecisionTree):
        return int(final.tree_.node_count)
    if members := _members(final):
        counts = [*map(_parts, members)]
        return None if None in counts else sum(count or 0 for count in counts)
    for name in ("coefs_", "coef_", "feature_log_prob_", "support_vectors_", "_fit_X"):
        if (held := getattr(final, name, None)) is not None:
            return sum(int((each != 0).sum()) for each in (held if name == "coefs_" else [held]))
    return None


def _steps(front: Sequence[Any], final: Any, texts: Sequence[str]) -> float | None:
    rows = _rows(front, texts)
    if (weights := _weights(final)) is not None:
        return float(np.mean((rows != 0).astype(float) @ (weights[1] != 0).sum(axis=1)))
    trees = _members(final) or [final]
    if all(isinstance(t, BaseDecisionTree) and t.n_features_in_ == rows.shape[1] for t in trees):
        return float(sum(tree.decision_path(rows).nnz / len(texts) - 1 for tree in trees))
    parts = _parts(final)
    return None if parts is None else float(parts)
