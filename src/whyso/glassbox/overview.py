"""`overview`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from whyso.api import sources
from whyso.core.model import Model, SupportsTokenSpans
from whyso.core.runner import Runner
from whyso.glassbox.cards import SAMPLE, card_of, simulatable
from whyso.glassbox.pipelines import of_pipeline
from whyso.glassbox.result import Card, GlassBox, Judgement, Overview
from whyso.glassbox.rows import Rows
from whyso.glassbox.thresholds import of_glassbox
from whyso.models.sklearn.estimator import SklearnModel

_HIDDEN = Judgement("unknown", "Only its answers can be seen from here.")


def overview(
    model: Any, data: Any = None, *, text: str | None = None, encoding: str | None = None
) -> Overview:
    """Tell how readable a model is, and show the whole of a glass box, a linear model or a tree.

    Args:
        model: Anything that `whyso.model` takes.
        data: Typical texts, on which the steps of a prediction are counted.
    """
    rows = (
        None
        if data is None
        else Rows.read(data, None, need_labels=False, text=text, encoding=encoding)
    )
    texts = rows.texts[:: 1 + len(rows.texts) // SAMPLE] if rows else []
    loaded = sources.model(model)
    source, info = loaded.source, loaded.info
    if isinstance(loaded, SklearnModel):
        if texts:
            Runner(loaded).rerun(texts[:1])  # If it cannot read them, this says so clearly.
        return of_pipeline(loaded, texts)
    unknown = Card(_HIDDEN, _HIDDEN, simulatable(None, None), None, None)
    found = Overview(name=info.name, labels=info.labels or (), card=unknown, body=None)
    if isinstance(source, GlassBox):
        return of_glassbox(info, source, card_of(source.body, texts) if texts else source.card)
    return replace(found, card=_network(loaded, texts)) if hasattr(source, "modules") else found


def _network(model: Model, texts: Sequence[str]) -> Card:
    """A step is one multiplication. Each weight outside the embeddings makes one per token."""
    network: Any = model.source
    parts = sum(each.numel() for each in network.parameters())
    tables = (each for each in network.modules() if hasattr(each, "num_embeddings"))
    looked_up = sum({id(each.weight): each.weight.numel() for each in tables}.values())
    spans = (
        [model.token_spans(text) for text in texts] if isinstance(model, SupportsTokenSpans) else []
    )
    counts = [len(each) for each in spans if each is not None]
    steps = float(np.mean(counts) * (parts - looked_up)) if counts else None
    return Card(
        Judgement(
            "no",
            "It is trained by gradient descent on a surface with many minima. Nothing tells "
            "beforehand which it will reach, or what it will have learnt.",
        ),
        Judgement("no", "A single weight or unit has no meaning that a person could name."),
        simulatable(parts, steps, shown=False),
        parts,
        steps,
    )
