"""`overview`: the readability card of any model, and the whole of it where it can be listed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET, UnsetType
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import BaseDecisionTree

from whyso.api import sources
from whyso.core.model import Model, ModelInfo, SupportsTokenSpans
from whyso.core.runner import Runner
from whyso.glassbox import pipelines
from whyso.glassbox.cards import glassbox_card, judge_simulatability, sample_texts, weight_cutoff
from whyso.glassbox.holdout import read_rows
from whyso.glassbox.learners.tree import read_tree
from whyso.glassbox.result import GlassBox, Judgement, Overview, ReadabilityCard
from whyso.glassbox.structures import VectorizerSettings, WordTree, WordWeights
from whyso.models.sklearn.estimator import SklearnModel
from whyso.models.sklearn.steps import flatten_steps

_HIDDEN = Judgement("unknown", "Only its answers can be seen from here.")
_OPAQUE_CARD = ReadabilityCard(_HIDDEN, _HIDDEN, judge_simulatability(None, None), None, None)


def overview(
    model: Any, data: Any = None, *, text: str | None = None, encoding: str | None = None
) -> Overview:
    """Judge how readable a model is, and list all of a glass box, a linear model or a tree.

    Args:
        model: Anything that `whyso.model` takes.
        data: Typical texts, as a file, a data frame or a list. The steps of a prediction are
            counted on up to 500 of them.
        text: The column of texts, where its name is unusual.
        encoding: The encoding of a file. By default it is detected.

    Returns:
        The model's card, and its weights or its tree where they can be read.

    Raises:
        ModelError: If the model cannot be loaded, or fails on the first text.
        InputError: If the data has no usable text, or its rows are pairs.
        FileError: If a file cannot be read.

    Examples:
        >>> found = whyso.overview("models.py:bayes", "new_tickets.csv")
        >>> found.card.transparent.degree, found.card.decomposable.degree
        ('yes', 'yes')
        >>> "down" in found.body.weights
        True
    """
    texts: Sequence[str] = []
    if data is not None:
        rows = read_rows(data, None, need_labels=False, text=text, encoding=encoding)
        texts = sample_texts(rows.texts)
    loaded = sources.model(model)
    source, info = loaded.source, loaded.info
    if isinstance(source, GlassBox):
        card = glassbox_card(source.body, texts) if texts else source.card
        return _glassbox_overview(info, source, card)
    if not isinstance(loaded, SklearnModel):
        card = _network_card(loaded, texts) if hasattr(source, "modules") else _OPAQUE_CARD
        return Overview(name=info.name, labels=info.labels or (), card=card, body=None)
    if texts:
        Runner(loaded).rerun(texts[:1])  # If it cannot read them, this says so clearly.
    transformers, final = pipelines.split_pipeline(loaded.steps)
    if not isinstance(box := getattr(final, "model_", None), GlassBox):
        return _pipeline_overview(info, transformers, final, texts)
    card = (
        box.card.with_omission("what the earlier steps do to a text") if transformers else box.card
    )
    return _glassbox_overview(info, box, card)


def _glassbox_overview(info: ModelInfo, box: GlassBox, card: ReadabilityCard) -> Overview:
    return Overview(
        name=info.name,
        labels=info.labels or box.labels,
        card=card,
        body=box.body,
        exclusive=info.threshold is None,
        threshold=info.threshold,
        cutoff=weight_cutoff(info, logistic=True) if isinstance(box.body, WordWeights) else UNSET,
    )


def _network_card(model: Model, texts: Sequence[str]) -> ReadabilityCard:
    """Return a torch module's card. A step is one multiplication, by a weight for a token."""
    network: Any = model.source
    parts = sum(parameter.numel() for parameter in network.parameters())
    tables = (module.weight for module in network.modules() if hasattr(module, "num_embeddings"))
    in_embeddings = sum({id(table): table.numel() for table in tables}.values())
    spans = map(model.token_spans, texts) if isinstance(model, SupportsTokenSpans) else ()
    token_counts = [len(each) for each in spans if each is not None]
    steps = float(np.mean(token_counts) * (parts - in_embeddings)) if token_counts else None
    return ReadabilityCard(
        Judgement(
            "no",
            "It is trained by gradient descent on a surface with many minima. Nothing tells "
            "beforehand which it will reach, or what it will have learnt.",
        ),
        Judgement("no", "A single weight or unit has no meaning that a person could name."),
        judge_simulatability(parts, steps, listed=False),
        parts,
        steps,
    )


def _pipeline_overview(
    info: ModelInfo, transformers: Sequence[Any], final: Any, texts: Sequence[str]
) -> Overview:
    """Return a pipeline's overview. It has a body if it is linear or a tree, on named terms."""
    terms, value = pipelines.named_terms(transformers)
    if value and isinstance(final, BernoulliNB) and final.binarize is not None:
        value = "presence, as 1 or 0" if final.binarize == 0 else "value"
    labels = info.labels or ("the output",)
    body, used = (None, set[str]()) if terms is None else _read_body(final, terms, len(labels))
    vectorizer = pipelines.describe_vectorizer(transformers, final, used) if body else None
    parts = _count_parts(transformers, final, body, vectorizer)
    steps = _count_steps(transformers, final, texts) if texts and transformers else None
    simulatable = judge_simulatability(parts, steps, listed=body is not None)
    if parts and pipelines.stores_rows(final):
        reason = f"{simulatable.reason} That counts each cell of its stored rows, zeros too."
        simulatable = Judgement(simulatable.degree, reason)
    decomposable = _judge_decomposability(final, terms, body)
    card = ReadabilityCard(pipelines.judge_training(final), decomposable, simulatable, parts, steps)
    if body and not vectorizer:
        card = card.with_omission("how a text is cut into terms, or how those get their values")
    cutoff: float | UnsetType = UNSET
    if isinstance(body, WordWeights):
        cutoff = weight_cutoff(info, logistic=pipelines.is_logistic(final))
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
    if (found := pipelines.linear_weights(final)) is None or len(found[0]) not in (labels, 1):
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
    if type(final) in pipelines.NETWORKS:
        return Judgement("no", "A hidden unit mixes all terms, and has no meaning of its own.")
    if pipelines.judge_training(final) is pipelines.UNKNOWN:
        return pipelines.UNKNOWN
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
    parts = body.parts if body else pipelines.count_parts(final)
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
    steps = pipelines.count_steps(final, rows)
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
