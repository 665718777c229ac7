"""`explain_ranking`: why a reranker or an embedder puts one passage above another."""

from collections.abc import Sequence
from typing import Any

from whyso.api.decisions import is_predictor
from whyso.api.explain import explain, resolve_method
from whyso.api.inputs import document_of
from whyso.api.sources import model as load_model
from whyso.core.errors import ModelError
from whyso.core.explanation import Explanation
from whyso.core.model import Model
from whyso.core.types import Label
from whyso.methods.base import AnyMethod
from whyso.models.ranking import PassageRanker, ranking_input
from whyso.units.choices import Unit
from whyso.units.reasons import PoorReasons


def explain_ranking(
    model: Any,
    query: str,
    passages: Sequence[str],
    *,
    method: str | AnyMethod = "auto",
    target: Label | None = None,
    unit: Unit = "auto",
    removal: str = "auto",
    fixed: Any = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    poor_reasons: PoorReasons | Sequence[str] | None = None,
) -> Explanation:
    """Explain why a reranker or an embedder scores one passage above another, for a query.

    The input's fields are "query", "passage 1" and "passage 2", and the labels are the last two.
    A weight tells what a feature adds to the winner's margin: its score less the other's. Of
    probabilities, the margin is the difference of their log-odds.

    Args:
        model: Anything that `whyso.model` takes and that scores (query, passage): a cross-encoder,
            an embedder, a server's route, or a function of a list of such pairs.
        query: The query.
        passages: The two passages, in either order.
        method, unit, removal, fixed, seconds, seed, poor_reasons: As in `explain`.
        target: The label whose score ranks, where the model has several.
        budget: The most edits, checks included. Each costs at most two pairs.

    Returns:
        An explanation whose `target` is the winner, and whose `ranking` has the model's `scores`.

    Raises:
        InputError: Unless there are a query and two passages.
        ModelError: If the model does not score pairs of texts.
        Error: For anything else for which `whyso.explain` raises one.

    Examples:
        >>> def overlap(pairs):
        ...     return [len({*query.split()} & {*passage.split()}) for query, passage in pairs]
        >>> why = whyso.explain_ranking(overlap, "red fox", ["a red car", "the red fox"])
        >>> why.target, why.ranking.scores
        ('passage 2', (1.0, 2.0))
    """
    fields = ranking_input(query, passages)
    document_of(fields)
    resolve_method(method, unit, removal)  # Before the model loads.
    return explain(
        as_ranker(load_model(model), target),
        fields,
        method=method,
        unit=unit,
        removal=removal,
        fixed=fixed,
        budget=budget,
        seconds=seconds,
        seed=seed,
        poor_reasons=poor_reasons,
    )


def as_ranker(model: Model, label: Label | None) -> Model:
    """Return the model that chooses between two passages by a model's scores for `label`."""
    if not is_predictor(model):
        raise ModelError(
            f"{model.info.name} gives no score for a query and a passage. Give a reranker or an "
            "embedder, or prompt a language model with a template and labels."
        )
    return PassageRanker(model, label)
