"""Running a method of any kind, with its checks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, get_args

import numpy as np

from whyso.core import bodies
from whyso.core.errors import Error, quote, quote_all
from whyso.core.game import Game
from whyso.core.records import Evidence, Feature, ModelRecord, ResultWarning, Trust
from whyso.core.runner import Runner
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Floats, Scale
from whyso.methods.base import (
    AnyMethod,
    Estimate,
    Method,
    MethodProvenance,
    SearchMethod,
    StopReason,
    WhiteBoxMethod,
)
from whyso.methods.removal import RemovalTest, run_removal_test
from whyso.methods.trust import judge_estimate, judge_search

# By the type of an estimate's detail: the body that stores it, and the field in which it does.
_BODIES: dict[type, tuple[type[bodies.Weights], str]] = {
    Tree: (bodies.TreeBody, "surrogate"),
    RuleList: (bodies.RulesBody, "surrogate"),
    bodies.Account: (bodies.AccountBody, "account"),
    bodies.Internals: (bodies.InternalsBody, "inside"),
    tuple: (bodies.PairsBody, "pairs"),
}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The parts of an explanation that depend on its method.

    `judge` takes all the warnings about the run, and returns the checks with their verdict.
    """

    game: Game
    model: ModelRecord
    targets: tuple[int, ...]
    body: bodies.Body
    evidence: tuple[Evidence, ...]
    stopped: StopReason
    judge: Callable[[Sequence[ResultWarning]], Trust]
    phrases: tuple[Feature, ...] = ()
    warnings: tuple[ResultWarning, ...] = ()
    provenance: MethodProvenance = field(default_factory=MethodProvenance)


def run_method(
    method: AnyMethod, game: Game, runner: Runner, on_draft: Callable[[Outcome], None] | None
) -> Outcome:
    """Run a method and its checks. `on_draft` receives each interim result, unchecked."""
    run = runner.run
    if on_draft:
        untested = RemovalTest(skipped="draft")
        run.on_draft = lambda draft: on_draft(
            _outcome((draft.grouped or game).on_scale(draft.scale), runner.record, draft, untested)
        )
    if isinstance(method, SearchMethod):
        found = method.search(game, run)
        return Outcome(
            game=found.game,
            model=runner.record,
            targets=(game.target,),
            body=found.body,
            evidence=found.evidence,
            stopped=found.stopped,
            judge=partial(judge_search, found.checks),
        )
    if isinstance(method, WhiteBoxMethod):
        estimate = method.attribute(game, run, runner)
        _validate(estimate, game, method.name)
        game = game.on_scale(game.scale)
    else:
        assert isinstance(method, Method)
        estimate = method.estimate(game, run)
        _validate(estimate, game, method.name)
        game = game.on_scale(estimate.scale)
    model = runner.record  # Before the checks' calls, which could change what its task seems to be.
    if estimate.grouped is None:
        return _outcome(game, model, estimate, run_removal_test(game, estimate, run))
    grouped = estimate.grouped.on_scale(estimate.scale)
    return _outcome(grouped, model, estimate, run_removal_test(grouped, estimate, run, game))


def _validate(estimate: object, game: Game, method: str) -> None:
    """Raise an `Error` that names a mistake in a method's result. The method may be a plug-in."""
    if not isinstance(estimate, Estimate):
        raise Error(f"The method {quote(method)} returned {quote(estimate)}, not an Estimate.")
    if mistake := next(_mistakes(estimate, game), None):
        raise Error(f"The method {quote(method)} returned a faulty Estimate: {mistake}.")


def _mistakes(estimate: Estimate, game: Game) -> Iterator[str]:
    for name, choices in (("scale", get_args(Scale)), ("stopped", get_args(StopReason))):
        if (value := getattr(estimate, name)) not in choices:
            yield f"`{name}` is {quote(value)}, and must be one of {quote_all(choices)}"
    if game.target not in estimate.targets or not {*estimate.targets} <= {*range(len(game.labels))}:
        yield "`targets` must hold game.target, and only columns of the model's scores"
    table = (len(estimate.targets), (estimate.grouped or game).size + len(estimate.phrases))
    for name, shape in (("values", table), ("stderr", table), ("intercepts", table[:1])):
        array = getattr(estimate, name)
        if array is None and name != "values":
            continue
        if not isinstance(array, np.ndarray):
            yield f"`{name}` must be an array, not {quote(array)}"
        elif array.shape != shape:
            yield f"`{name}` must have the shape {shape}, with a row per target, not {array.shape}"
        elif not np.isfinite(array).all():
            yield f"`{name}` holds NaN or infinity"
    if estimate.stderr is not None and (estimate.stderr < 0).any():
        yield "`stderr` is negative"


def _outcome(game: Game, model: ModelRecord, estimate: Estimate, removal: RemovalTest) -> Outcome:
    return Outcome(
        game=game,
        model=model,
        targets=estimate.targets,
        body=_body(game, estimate),
        evidence=removal.evidence,
        stopped=estimate.stopped,
        judge=partial(judge_estimate, game, estimate, removal),
        phrases=estimate.phrases,
        warnings=estimate.warnings,
        provenance=estimate.provenance,
    )


def _body(game: Game, estimate: Estimate) -> bodies.Weights:
    fields: dict[str, Any] = {
        "scale": estimate.scale,
        "values": _as_tuples(estimate.values),
        "stderr": None if estimate.stderr is None else _as_tuples(estimate.stderr),
        "intercepts": None if estimate.intercepts is None else tuple(estimate.intercepts.tolist()),
        "exact": estimate.stopped == "complete" and not game.noise,
        "tradeoff": estimate.diagnostics.tradeoff,
        "blamed": estimate.diagnostics.blamed_pair,
    }
    if estimate.detail is None:
        return bodies.Weights(**fields)
    body, name = _BODIES[type(estimate.detail)]
    fields[name] = estimate.detail
    if estimate.pairs:
        fields["single_terms"] = estimate.single_terms
    return body(**fields)


def _as_tuples(array: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, (array + 0.0).tolist()))  # Adding zero turns -0.0 into 0.0.
