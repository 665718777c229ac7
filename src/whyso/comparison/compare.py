"""`compare`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from whyso.api import sources
from whyso.api.explain import make_explainer, resolve_method
from whyso.api.inputs import document_of
from whyso.comparison.agreement import agreement
from whyso.comparison.result import Agreement, Comparison
from whyso.core.context import StopSignal
from whyso.core.errors import SettingError
from whyso.core.explanation import Explanation
from whyso.core.progress import Progress
from whyso.core.runner import ScoreCache
from whyso.core.targets import Target
from whyso.core.types import UserInput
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
) -> Comparison:
    """Explain one input by several methods, or several models, and measure how far they agree.

    Methods on one model share its answers. The other arguments are those of `explain`, and hold
    for each explanation.

    Args:
        models: A model, a list of them, or a mapping from your own names to them.
        methods: Likewise, methods.
        target: By default, weights are for the label that the first model predicts.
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
    document, unit, removal = (
        document_of(input),
        *(options.get(n, "auto") for n in ("unit", "removal")),
    )
    given_models, given_methods = _listed(models, list), _listed(methods, list | tuple)
    if len(given_models) * len(given_methods) < 2:
        raise SettingError(
            'That is one explanation. Give methods=["lime", "shapley"], or several models.'
        )
    for method in given_methods:
        resolve_method(method, unit, removal)  # Before the models load.
    loaded = [sources.model(each) for each in given_models]
    model_names = unique_names(models, [each.info.name for each in loaded])
    grid = [
        [make_explainer(model, method=each, **options) for each in given_methods]
        for model in loaded
    ]
    method_names = unique_names(methods, [job.method.name for job in grid[0]])
    caches = [ScoreCache() for _ in loaded]
    jobs = {
        ", ".join([model_name] * (len(grid) > 1) + [name] * (len(row) > 1)): replace(
            job, shared=cache
        )
        for model_name, row, cache in zip(model_names, grid, caches, strict=True)
        for name, job in zip(method_names, row, strict=True)
    }
    found: dict[str, Explanation] = {}
    progress = progress or new_progress(lasting=any(each.info.runtime.remote for each in loaded))
    for name, job in jobs.items():
        usual = next((why.target for why in found.values()), None)
        with progress.step(f"Explaining: {name}"):
            found[name] = replace(job, default_target=usual).explain(document, progress, stop)
    return Comparison(
        explanations=found,
        agreement=tuple(
            Agreement(a, b, *agreement(found[a], found[b])) for a, b in combinations(found, 2)
        ),
        calls=sum(why.calls for why in found.values()) - sum(cache.reused for cache in caches),
    )


def _listed(given: Any, lists: Any) -> list[Any]:
    """A tuple is no list of models: it is a model with its tokenizer."""
    if isinstance(given, Mapping):
        return [*given.values()]
    return [*given] if isinstance(given, lists) else [given]


def unique_names(given: Any, own: list[str]) -> list[str]:
    """The keys of a mapping, or else the things' own names, numbered where they repeat."""
    names = [*map(str, given)] if isinstance(given, Mapping) else own
    totals = Counter(names)
    return [name + f" ({at})" * (totals[name] > 1) for at, name in enumerate(names, 1)]
