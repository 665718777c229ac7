"""`overview`: the readability card of any model, and the whole of it where it can be listed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import UNSET

from whyso.api import sources
from whyso.core.model import Model, ModelInfo, SupportsTokenSpans
from whyso.core.runner import Runner
from whyso.glassbox.cards import glassbox_card, judge_simulatability, sample_texts, weight_cutoff
from whyso.glassbox.pipelines.overview import pipeline_overview, split_pipeline
from whyso.glassbox.result import GlassBox, Judgement, Overview, ReadabilityCard
from whyso.glassbox.rows import read_rows
from whyso.glassbox.structures import WordWeights
from whyso.models.sklearn.estimator import SklearnModel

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
    transformers, final = split_pipeline(loaded.steps)
    if not isinstance(box := getattr(final, "model_", None), GlassBox):
        return pipeline_overview(info, transformers, final, texts)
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
