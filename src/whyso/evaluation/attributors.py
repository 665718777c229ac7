"""One interface to all that is evaluated: whyso's methods, functions, ready weights, and chance."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from whyso.api.explain import make_explainer, resolve_method
from whyso.comparison.compare import unique_names
from whyso.core.errors import Error, InputError, SettingError, cause
from whyso.core.explanation import Explanation
from whyso.core.records import ResultWarning
from whyso.core.settings import name_of
from whyso.core.types import Floats
from whyso.evaluation.case import Case
from whyso.evaluation.sampling import Instance
from whyso.evaluation.weights import align_weights
from whyso.methods.base import AnyMethod

BASELINE = "random"
# An explanation's other warnings are about its method, which the measures judge.
_WARNINGS_ABOUT_SCORES = ("compared-outputs",)


class Attribution(NamedTuple):
    """One method's weights for one row, and their cost where it is known."""

    weights: Floats
    calls: int | None = None
    seconds: float | None = None
    deterministic: bool = False  # Whether it is known that no seed could change the weights.
    warnings: Sequence[ResultWarning] = ()  # About the scores that the method was given.


# It returns None for a variant of a row, where it has only ready weights for the row itself.
Attributor: TypeAlias = Callable[[Instance], Attribution | None]


def make_attributors(methods: Any, row_count: int, budget: int | None) -> dict[str, Attributor]:
    """Turn the `methods` of `evaluate` into attributors by name, with the baseline last."""
    listed = [*methods.values()] if isinstance(methods, Mapping) else methods
    listed = listed if isinstance(listed, list | tuple) else [listed]
    if not listed:
        raise SettingError('Give at least one method, as in methods=["lime", "shapley"].')
    attributors: list[Attributor] = []
    default_names = []
    for given in listed:
        if isinstance(given, str | type | AnyMethod):
            method = resolve_method(given, "auto", "auto")[0]  # type: ignore[arg-type]
            unit = getattr(method, "unit", "auto")
            has_unit = not (isinstance(unit, str) and unit == "auto")
            # A name is passed on as it is, since what "auto" stands for depends on the model.
            attributors.append(partial(_run_method, given, has_unit, budget))
            default_names.append(given if isinstance(given, str) else method.name)
        elif callable(given):
            attributors.append(partial(_run_function, given))
            default_names.append(name_of(given))
        elif hasattr(given, "__len__") and len(given) == row_count and isinstance(methods, Mapping):
            attributors.append(partial(_look_up_weights, [*given]))
            default_names.append("weights")
        else:
            raise SettingError(
                "Weights from another tool need a name, and one entry for each of the "
                f'{row_count:,} rows: methods={{"other": [weights, ...]}}.'
            )
    names = unique_names(methods, default_names)
    if BASELINE in names:
        raise SettingError(f'"{BASELINE}" is the name of the baseline. Choose another.')
    return dict(zip(names, attributors, strict=True)) | {BASELINE: _draw_random_weights}


def _run_method(method: Any, has_unit: bool, budget: int | None, instance: Instance) -> Attribution:
    # A method with a unit of its own keeps it, and its weights are projected afterwards.
    unit = "auto" if has_unit else instance.unit
    explainer = make_explainer(
        instance.model,
        method=method,
        target=instance.target,
        unit=unit,
        budget=budget,
        seed=instance.seed,
    )
    started = time.perf_counter()
    why = explainer.explain(instance.document)
    seconds = time.perf_counter() - started
    deterministic = why.run.stopped == "complete" and bool(why.trust.stable.passed)
    warnings = [each for each in why.warnings if each.code in _WARNINGS_ABOUT_SCORES]
    weights = align_weights(why, instance.segments)
    return Attribution(weights, why.calls, seconds, deterministic, warnings)


def _run_function(function: Callable[[Case], Any], instance: Instance) -> Attribution:
    own = instance.variant()  # With a runner of its own, which counts this function's calls.
    case, started = Case(own), time.perf_counter()
    try:
        returned = function(case)
    except Error:
        raise
    except Exception as error:
        raise InputError(
            f"The method failed ({cause(error)}). It is given a whyso.Case."
        ) from error
    seconds = time.perf_counter() - started
    calls = own.runner.run.calls - 1  # The untouched input was scored for the Case.
    if isinstance(returned, Explanation):
        calls += returned.calls
    weights = _aligned(returned, instance)
    return Attribution(weights, calls or None, seconds, warnings=own.binding.notices)


def _look_up_weights(rows: Sequence[Any], instance: Instance) -> Attribution | None:
    if instance.is_changed:
        return None
    given = rows[instance.position]
    calls = given.calls if isinstance(given, Explanation) else None
    return Attribution(_aligned(given, instance), calls)


def _draw_random_weights(instance: Instance) -> Attribution:
    # Its own stream for each input and model, or it would look stable, and blind to the model.
    score_bits, size = np.frombuffer(instance.game.intact.tobytes(), np.uint32), instance.game.size
    position = 0 if instance.is_changed else instance.position
    rng = np.random.default_rng([instance.seed, *score_bits, size, position])
    return Attribution(rng.normal(size=size), calls=0, seconds=0.0)


def _aligned(given: Any, instance: Instance) -> Floats:
    if isinstance(given, Explanation) and given.target != instance.target:
        raise InputError(
            f"The explanation is for {given.target!r}, not {instance.target!r}. Set its target."
        )
    return align_weights(given, instance.segments)
