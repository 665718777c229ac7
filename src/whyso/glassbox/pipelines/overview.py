"""The overview of a scikit-learn pipeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET, UnsetType
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import BaseDecisionTree

from whyso.core.model import ModelInfo
from whyso.glassbox.cards import judge_simulatability, weight_cutoff
from whyso.glassbox.learners.tree import read_tree
from whyso.glassbox.pipelines import estimators
from whyso.glassbox.pipelines.terms import describe_vectorizer, named_terms
from whyso.glassbox.result import Judgement, Overview, ReadabilityCard
from whyso.glassbox.structures import WordTree, WordWeights
from whyso.glassbox.vectorizer import VectorizerSettings
from whyso.models.sklearn.estimator import flatten_steps


def split_pipeline(steps: Sequence[Any]) -> tuple[list[Any], Any]:
    """Return a pipeline's transformers, and its final estimator without any wrappers."""
    *transformers, final = *steps[:-1], *flatten_steps(estimators.unwrap(steps[-1]))
    return transformers, final


def pipeline_overview(
    info: ModelInfo, transformers: Sequence[Any], final: Any, texts: Sequence[str]
) -> Overview:
    """Return a pipeline's overview. It has a body if it is linear or a tree, on named terms."""
    terms, value = named_terms(transformers)
    if value and isinstance(final, BernoulliNB) and final.binarize is not None:
        value = "presence, as 1 or 0" if final.binarize == 0 else "value"
    labels = info.labels or ("the output",)
    body, used = (None, set[str]()) if terms is None else _read_body(final, terms, len(labels))
    vectorizer = describe_vectorizer(transformers, final, used) if body else None
    parts = _count_parts(transformers, final, body, vectorizer)
    steps = _count_steps(transformers, final, texts) if texts and transformers else None
    card = ReadabilityCard(
        estimators.judge_training(final),
        _judge_decomposability(final, terms, body),
        judge_simulatability(parts, steps, listed=body is not None),
        parts,
        steps,
    )
    if body and not vectorizer:
        card = card.with_omission("how a text is cut into terms, or how those get their values")
    cutoff: float | UnsetType = UNSET
    if isinstance(body, WordWeights):
        cutoff = weight_cutoff(info, logistic=estimators.is_logistic(final))
        if vectorizer and info.threshold is not None and cutoff is UNSET:
            card = card.with_omission("from which score a label is decided")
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


def _read_body(
    final: Any, terms: Sequence[str], labels: int
) -> tuple[WordWeights | WordTree | None, set[str]]:
    """Return the estimator as plain data, if it can be, and the terms that it uses."""
    if isinstance(final, BaseDecisionTree) and final.n_outputs_ == 1:
        tree = read_tree(final, terms)
        return tree, {node.word for node in tree.nodes if node.word is not None}
    if (found := estimators.linear_weights(final)) is None or len(found[0]) not in (labels, 1):
        return None, set()
    bias, table = found
    order = np.argsort(-np.abs(table).max(axis=1), kind="stable")
    weights = {terms[at]: tuple(table[at].tolist()) for at in order if table[at].any()}
    return WordWeights(tuple(bias.tolist()), weights), set(weights)


def _judge_decomposability(
    final: Any, terms: list[str] | None, body: WordWeights | WordTree | None
) -> Judgement:
    if body:
        part = {"tree": "a test of one term, or a leaf", "linear": "a weight for one term"}
        return Judgement("yes", f"Each part is {part[body.kind]}.")
    if type(final) in estimators.NETWORKS:
        return Judgement("no", "A hidden unit mixes all terms, and has no meaning of its own.")
    if estimators.judge_training(final) is estimators.UNKNOWN:
        return estimators.UNKNOWN
    if terms is None:
        return Judgement(
            "partly", "Its inputs are not plain terms: they are hashed, mixed or derived."
        )
    return Judgement("partly", "Its inputs are terms, but no one part tells what a term does.")


def _count_parts(
    transformers: Sequence[Any],
    final: Any,
    body: WordWeights | WordTree | None,
    vectorizer: VectorizerSettings | None,
) -> int | None:
    """Count the estimator's parts, and the entries of the vectoriser's tables that it needs."""
    parts = body.parts if body else estimators.count_parts(final)
    if parts is None:
        return None
    idfs = [len(step.idf_) for step in _flatten(transformers) if getattr(step, "use_idf", False)]
    parts += sum(idfs) if _normalises(transformers) else sum(min(n, parts) for n in idfs)
    if vectorizer:
        scales = (step.factors for step in vectorizer.transforms if step.kind == "scale")
        parts += sum(map(len, (vectorizer.stop_words, vectorizer.vocabulary, *scales)))
    return parts


def _count_steps(transformers: Sequence[Any], final: Any, texts: Sequence[str]) -> float | None:
    rows: Any = texts
    for step in transformers:
        rows = step.transform(rows)
    steps = estimators.count_steps(final, rows)
    if steps is not None and _normalises(transformers):
        steps += float(np.mean((rows != 0).sum(axis=1)))
    return steps


def _normalises(transformers: Sequence[Any]) -> bool:
    """Tell whether values are scaled by a norm, and so depend on every term that a text has."""
    return any(getattr(step, "norm", None) for step in _flatten(transformers))


def _flatten(transformers: Sequence[Any]) -> list[Any]:
    """Return the steps, with the members of each union in its place."""
    unions = (getattr(step, "transformer_list", [("", step)]) for step in transformers)
    return [step for members in unions for _, member in members for step in flatten_steps(member)]
