"""What is evaluated: whyso's methods, a user's own, weights made elsewhere, and chance."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from whyso.api.explain import make_explainer, resolve_method
from whyso.comparison.compare import unique_names
from whyso.core.errors import Error, InputError, SettingError, cause
from whyso.core.explanation import Explanation
from whyso.core.progress import Progress
from whyso.core.records import ResultWarning
from whyso.core.settings import name_of
from whyso.core.types import Floats
from whyso.evaluation.case import Case, Item
from whyso.evaluation.weights import weights_for
from whyso.methods.base import AnyMethod

BASELINE = "random"
# An explanation's other warnings are about its method, which the measures judge.
_OF_THE_SCORES = ("compared-outputs",)


class Attempt(NamedTuple):
    weights: Floats
    calls: int | None = None
    seconds: float | None = None
    seedless: bool = False  # Whether it is known that no seed could change it.
    warnings: Sequence[ResultWarning] = ()  # About the scores that it was given.


Entrant: TypeAlias = Callable[[Item], Attempt | None]  # None where it cannot be run anew.


def entrants_of(methods: Any, rows: int, budget: int | None) -> dict[str, Entrant]:
    """By name, with the baseline last."""
    listed = [*methods.values()] if isinstance(methods, Mapping) else methods
    listed = [*listed] if isinstance(listed, list | tuple) else [listed]
    if not listed:
        raise SettingError('Give at least one method, as in methods=["lime", "shapley"].')
    entrants: list[Entrant] = []
    own = []
    for given in listed:
        if isinstance(given, str | type | AnyMethod):
            method = resolve_method(given, "auto", "auto")[0]  # type: ignore[arg-type]
            # What "auto" stands for is known only with the model.
            entrants.append(_Ours(given if isinstance(given, str) else method, budget))
            own.append(given if isinstance(given, str) else method.name)
        elif callable(given):
            entrants.append(_Own(given))
            own.append(name_of(given))
        elif hasattr(given, "__len__") and len(given) == rows and isinstance(methods, Mapping):
            entrants.append(_Kept([*given]))
            own.append("weights")
        else:
            raise SettingError(
                f"Weights from another tool need a name, and one entry for each of the {rows:,} "
                'rows: methods={"other": [weights, ...]}.'
            )
    names = unique_names(methods, own)
    if BASELINE in names:
        raise SettingError(f'"{BASELINE}" is the name of the baseline. Choose another.')
    return dict(zip(names, entrants, strict=True)) | {BASELINE: _chance}


@dataclass(frozen=True)
class _Ours:
    method: str | AnyMethod
    budget: int | None

    def __call__(self, item: Item) -> Attempt:
        # A method with a unit of its own keeps it, and its weights are moved over afterwards.
        own = getattr(resolve_method(self.method, "auto", "auto")[0], "unit", "auto")
        unit = item.unit if isinstance(own, str) and own == "auto" else "auto"
        job = make_explainer(
            item.model,
            method=self.method,
            target=item.target,
            unit=unit,
            budget=self.budget,
            seed=item.seed,
        )
        started = time.perf_counter()
        why = job.explain(item.document, Progress())
        seconds = time.perf_counter() - started
        seedless = why.run.stopped == "complete" and why.trust.stable.passed
        return Attempt(
            weights_for(why, item.segments),
            calls=why.calls,
            seconds=seconds,
            seedless=bool(seedless),
            warnings=[each for each in why.warnings if each.code in _OF_THE_SCORES],
        )


@dataclass(frozen=True)
class _Own:
    function: Callable[[Case], Any]

    def __call__(self, item: Item) -> Attempt:
        fresh = item.again()
        case, started = Case(fresh), time.perf_counter()
        try:
            found = self.function(case)
        except Error:
            raise
        except Exception as error:
            raise InputError(
                f"The method failed ({cause(error)}). It is given a whyso.Case."
            ) from error
        seconds, counted = time.perf_counter() - started, fresh.runner.run.calls - 1
        calls = counted + found.calls if isinstance(found, Explanation) else counted or None
        return Attempt(_for_target(found, item), calls, seconds, warnings=fresh.bound.notices)


@dataclass(frozen=True)
class _Kept:
    weights: Sequence[Any]

    def __call__(self, item: Item) -> Attempt | None:
        if item.number is None:
            return None
        found = self.weights[item.number]
        return Attempt(
            _for_target(found, item), found.calls if isinstance(found, Explanation) else None
        )


def _for_target(found: Any, item: Item) -> Floats:
    if isinstance(found, Explanation) and found.target != item.target:
        raise InputError(
            f"The explanation is for {found.target!r}, not {item.target!r}. Set its target."
        )
    return weights_for(found, item.segments)


def _chance(item: Item) -> Attempt:
    # Its own stream for each input and model, or it would look stable, and blind to the model.
    rng = np.random.default_rng(
        [
            item.seed,
            *np.frombuffer(item.game.intact.tobytes(), np.uint32),
            len(item.segments),
            item.number or 0,
        ]
    )
    return Attempt(rng.normal(size=len(item.segments)), 0, 0.0)
