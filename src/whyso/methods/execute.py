"""Running a method of any kind, with its checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from whyso.core import bodies
from whyso.core.game import Game
from whyso.core.records import Evidence, Feature, ModelRecord, ResultWarning, Trust
from whyso.core.runner import Runner
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Floats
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
            _outcome(game.on_scale(draft.scale), runner.record, draft, untested)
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
        game = game.on_scale(game.scale)
    else:
        assert isinstance(method, Method)
        estimate = method.estimate(game, run)
        game = game.on_scale(estimate.scale)
    model = runner.record  # Before the checks' calls, which could change what its task seems to be.
    return _outcome(game, model, estimate, run_removal_test(game, estimate, run))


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
    return body(**fields)


def _as_tuples(array: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, (array + 0.0).tolist()))  # Adding zero turns -0.0 into 0.0.
