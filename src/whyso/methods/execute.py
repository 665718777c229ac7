"""Running a method of either kind, with its checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import asdict

from whyso.core.bodies import (
    AccountBody,
    Body,
    InternalsBody,
    PairsBody,
    RulesBody,
    TreeBody,
    Weights,
)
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
from whyso.methods.removal import Experiment, run_removal
from whyso.methods.trust import judge, judge_account, judge_finding


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The parts of an explanation that depend on its method."""

    game: Game
    model: ModelRecord
    targets: tuple[int, ...]
    body: Body
    evidence: tuple[Evidence, ...]
    stopped: StopReason
    judge: Callable[[Sequence[ResultWarning]], Trust]  # Takes all warnings about the run.
    phrases: tuple[Feature, ...] = ()
    warnings: tuple[ResultWarning, ...] = ()
    provenance: MethodProvenance = field(default_factory=MethodProvenance)


def run_method(
    method: AnyMethod, game: Game, runner: Runner, on_draft: Callable[[Outcome], None] | None
) -> Outcome:
    """Run a method and its checks. `on_draft` receives each interim result, unchecked."""
    run = runner.run
    if on_draft:
        unchecked = Experiment(obstacle="this is only a draft")
        run.on_draft = lambda estimate: on_draft(_weighed(game, runner.record, estimate, unchecked))
    if isinstance(method, SearchMethod):
        found = method.search(game, run)
        return Outcome(
            game=found.game,
            model=runner.record,
            targets=(game.target,),
            body=found.body,
            evidence=found.evidence,
            stopped=found.stopped,
            judge=partial(judge_finding, found),
        )
    if isinstance(method, WhiteBoxMethod):
        estimate = method.attribute(game, run, runner)
    else:
        assert isinstance(method, Method)
        estimate = method.estimate(game, run)
    model = runner.record
    removal = run_removal(game.on_scale(estimate.scale), estimate, run)
    return _weighed(game, model, estimate, removal)


def _weighed(game: Game, model: ModelRecord, estimate: Estimate, removal: Experiment) -> Outcome:
    game = game.on_scale(estimate.scale)
    return Outcome(
        game=game,
        model=model,
        targets=estimate.targets,
        body=_body(game, estimate),
        evidence=removal.evidence,
        stopped=estimate.stopped,
        judge=partial(judge_account if estimate.account else judge, game, estimate, removal),
        phrases=estimate.phrases,
        warnings=estimate.warnings,
        provenance=estimate.provenance,
    )


def _body(game: Game, estimate: Estimate) -> Body:
    def table(array: Floats) -> tuple[tuple[float, ...], ...]:
        return tuple(map(tuple, (array + 0.0).tolist()))

    weights = Weights(
        scale=estimate.measure or game.scale,
        values=table(estimate.values),
        stderr=None if estimate.stderr is None else table(estimate.stderr),
        intercepts=None if estimate.intercepts is None else tuple(estimate.intercepts.tolist()),
        exact=estimate.stopped == "complete" and not game.noise,
        tradeoff=estimate.tradeoff,
        blamed=estimate.blamed,
    )
    if isinstance(estimate.decider, Tree):
        return TreeBody(**asdict(weights), surrogate=estimate.decider)
    if isinstance(estimate.decider, RuleList):
        return RulesBody(**asdict(weights), surrogate=estimate.decider)
    if estimate.account:
        return AccountBody(**asdict(weights), account=estimate.account)
    if estimate.pairs is not None:
        return PairsBody(**asdict(weights), pairs=estimate.pairs)
    return InternalsBody(**asdict(weights), inside=estimate.inside) if estimate.inside else weights
