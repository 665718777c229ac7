"""Running a method of either kind, with its checks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from msgspec.structs import asdict

from whyso.core.bodies import AccountBody, Body, InsideBody, PairsBody, RulesBody, TreeBody, Weights
from whyso.core.objective import Objective
from whyso.core.records import Evidence, Feature, ModelRecord, Notice, Trust, Value
from whyso.core.surrogates import RuleList, Tree
from whyso.core.types import Floats
from whyso.methods.base import Allowance, Estimate, Method, Searches, Stop, Weighs
from whyso.methods.removal import Experiment, run_removal
from whyso.methods.trust import judge, judge_account, judge_finding


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The parts of an explanation that depend on its method."""

    objective: Objective
    model: ModelRecord
    targets: tuple[int, ...]
    body: Body
    evidence: tuple[Evidence, ...]
    stopped: Stop
    judge: Callable[[Sequence[Notice]], Trust]  # Takes all warnings about the run.
    phrases: tuple[Feature, ...] = ()
    warnings: tuple[Notice, ...] = ()
    chosen: Mapping[str, Value] = field(default_factory=dict)
    estimator: str | None = None
    precision: str | None = None


def outcome_of(method: Method, objective: Objective, allowance: Allowance) -> Outcome:
    sampling, checking = np.random.default_rng(allowance.seed).spawn(2)
    runner = objective.game.runner
    if isinstance(method, Searches):
        found = method.search(objective, allowance, sampling)
        return Outcome(
            objective=found.objective,
            model=runner.record,
            targets=(objective.target,),
            body=found.body,
            evidence=found.evidence,
            stopped=found.stopped,
            judge=partial(judge_finding, found),
        )
    assert isinstance(method, Weighs)
    estimate = method.estimate(objective, allowance, sampling)
    model = runner.record
    removal = run_removal(objective.pin(estimate.scale), estimate, checking)
    return _weighed(objective, model, estimate, removal)


def draft_of(objective: Objective, estimate: Estimate) -> Outcome:
    """On the way to the last estimate, with no further call."""
    removal = Experiment(obstacle="this is only a draft")
    return _weighed(objective, objective.game.runner.record, estimate, removal)


def _weighed(
    objective: Objective, model: ModelRecord, estimate: Estimate, removal: Experiment
) -> Outcome:
    objective = objective.pin(estimate.scale)
    return Outcome(
        objective=objective,
        model=model,
        targets=estimate.targets,
        body=_body(objective, estimate),
        evidence=removal.evidence,
        stopped=estimate.stopped,
        judge=partial(judge_account if estimate.account else judge, objective, estimate, removal),
        phrases=estimate.phrases,
        warnings=estimate.warnings,
        chosen=estimate.chosen,
        estimator=estimate.estimator,
        precision=estimate.precision,
    )


def _body(objective: Objective, estimate: Estimate) -> Body:
    def table(array: Floats) -> tuple[tuple[float, ...], ...]:
        return tuple(map(tuple, (array + 0.0).tolist()))

    weights = Weights(
        scale=estimate.measure or objective.scale,
        values=table(estimate.values),
        stderr=None if estimate.stderr is None else table(estimate.stderr),
        intercepts=None if estimate.intercepts is None else tuple(estimate.intercepts.tolist()),
        exact=estimate.stopped == "complete" and not objective.game.noise,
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
    return InsideBody(**asdict(weights), inside=estimate.inside) if estimate.inside else weights
