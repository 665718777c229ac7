"""Explaining one input several times, by several methods or models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from whyso.api import sources
from whyso.api.explain import make_explainer, resolve_method
from whyso.api.explainer import Explainer
from whyso.api.inputs import document_of
from whyso.comparison.agreement import measure_agreement
from whyso.comparison.result import Agreement, Comparison
from whyso.core.context import StopSignal
from whyso.core.errors import SettingError
from whyso.core.explanation import Explanation
from whyso.core.progress import Progress
from whyso.core.runner import ScoreCache
from whyso.core.targets import Target
from whyso.core.types import UserInput
from whyso.data.background import categories_of
from whyso.methods.base import AnyMethod
from whyso.units.choices import Unit
from whyso.units.reasons import PoorReasons
from whyso.views.progress import new_progress


def compare(
    models: Any,
    input: UserInput,
    *,
    methods: Sequence[str | AnyMethod] | Mapping[str, str | AnyMethod] = ("auto",),
    target: Target | None = None,
    versus: Target | None = None,
    unit: Unit = "auto",
    removal: str = "auto",
    fixed: Any = None,
    budget: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    poor_reasons: PoorReasons | Sequence[str] | None = None,
    background: Any = None,
) -> Comparison:
    """Explain one input by several methods, or several models, and measure how far they agree.

    Methods on one model share its answers. Every argument but the first three holds for each
    explanation, as it does in `whyso.explain`.

    Args:
        models: Anything that `whyso.model` takes, a list of such models, or a mapping from your
            own names to them.
        input: The text, texts, fields, messages or image to explain.
        methods: A list of methods, as names or objects, or a mapping from your own names to them.
            Each runs on each model.
        target: The label to explain. By default, the one that the first model predicts.
        versus: Another label, to ask why the target rather than that one.
        unit: What the input is cut into, such as "word" or "sentence".
        removal: How a feature is left out, such as "delete" or "mask".
        fixed: Field names or spans that are never left out.
        budget: The most model calls for each explanation. A shared answer counts for each.
        seconds: About how long each explanation may take.
        seed: The same seed gives the same result.
        poor_reasons: Words that the decision should not rest on, or `whyso.PoorReasons`.
        background: For a row, a table from which the stand-ins of its fields are taken.

    Returns:
        A `Comparison`, with the explanations by name and the agreement of each two.

    Raises:
        whyso.SettingError: If there is only one model and one method, or a setting is wrong.
        whyso.Error: For anything else for which `whyso.explain` raises one.

    Examples:
        >>> def old(texts):
        ...     return [2 * ("great" in text) - ("dull" in text) for text in texts]
        >>> def new(texts):
        ...     return [3 * ("great" in text) - ("dull" in text) for text in texts]
        >>> both = whyso.compare({"old": old, "new": new}, "great but dull")
        >>> both.agreement[0].overlap
        1.0
    """
    options: dict[str, Any] = {
        "target": target,
        "versus": versus,
        "unit": unit,
        "removal": removal,
        "fixed": fixed,
        "budget": budget,
        "seconds": seconds,
        "seed": seed,
        "poor_reasons": poor_reasons,
        "background": categories_of(input) if background is None else background,
    }
    return run_comparison(models, input, methods, options)


def run_comparison(
    models: Any,
    input: UserInput,
    methods: Any,
    options: Mapping[str, Any],
    progress: Progress | None = None,
    stop: StopSignal | None = None,
) -> Comparison:
    """Do the work of `compare`. `options` are keywords of `explain`."""
    document = document_of(input)
    unit, removal = options.get("unit", "auto"), options.get("removal", "auto")
    # A tuple is no list of models: it is a model with its tokenizer.
    given_models, given_methods = _as_list(models, list), _as_list(methods, list | tuple)
    if len(given_models) * len(given_methods) < 2:
        raise SettingError(
            'That is one explanation. Give methods=["lime", "shapley"], or several models.'
        )
    for method in given_methods:
        resolve_method(method, unit, removal)  # Before the models load.
    loaded = [sources.model(each) for each in given_models]
    model_names = unique_names(models, [each.info.name for each in loaded])
    caches = [ScoreCache() for _ in loaded]
    explainers: dict[str, Explainer] = {}
    for model_name, model, cache in zip(model_names, loaded, caches, strict=True):
        own = [make_explainer(model, method=method, **options) for method in given_methods]
        if not explainers:  # "auto" is named as it resolves for the first model, if it can be.
            resolved = [explainer.method.name for explainer in own]
            for at, given in enumerate(given_methods):
                if given == "auto" and resolved.count(resolved[at]) > 1:
                    resolved[at] = "auto"
            method_names = unique_names(methods, resolved)
        for method_name, explainer in zip(method_names, own, strict=True):
            name = f"{model_name}, {method_name}"
            if len(loaded) == 1 or len(own) == 1:
                name = method_name if len(loaded) == 1 else model_name
            explainers[name] = replace(explainer, shared=cache)
    found: dict[str, Explanation] = {}
    progress = progress or new_progress(lasting=any(each.info.runtime.remote for each in loaded))
    for name, explainer in explainers.items():
        first_target = next((why.target for why in found.values()), None)
        with progress.step(f"Explaining: {name}"):
            aimed = replace(explainer, default_target=first_target)
            found[name] = aimed.explain(document, progress, stop)
    return Comparison(
        explanations=found,
        agreement=tuple(
            Agreement(a, b, *measure_agreement(found[a], found[b]))
            for a, b in combinations(found, 2)
        ),
        calls=sum(why.calls for why in found.values()) - sum(cache.reused for cache in caches),
    )


def _as_list(given: Any, list_types: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return [*given.values()]
    return [*given] if isinstance(given, list_types) else [given]


def unique_names(given: Any, own: list[str]) -> list[str]:
    """Return the keys of a mapping, or else the things' own names, numbered where they repeat."""
    names = [*map(str, given)] if isinstance(given, Mapping) else own
    totals = Counter(names)
    return [f"{name} ({at})" if totals[name] > 1 else name for at, name in enumerate(names, 1)]
