"""Weighing groups of words, on edits that had no part in choosing them."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.methods.base import Estimate
from whyso.methods.checks import MAX_WORD_SHARE
from whyso.methods.lime.linear.choice import SampledEstimator
from whyso.methods.lime.linear.problem import MAX_SHORT_FEATURES, LinearProblem
from whyso.methods.lime.linear.steered import SteeredEstimator
from whyso.methods.lime.refine.grouping import split_pools
from whyso.methods.lime.refine.hints import Hints
from whyso.methods.lime.refine.repair import estimate_with_repair, passes_stable, seed_agreement
from whyso.methods.removal import top_word_share
from whyso.methods.stability import top_features

ProblemMaker: TypeAlias = Callable[[Game], LinearProblem]

FIRST_EDITS, MAX_EDITS = 100, 225  # Each is of the whole text, so these are most of the work.
_STEERED_EDITS = range(60, 8_000)
_ENUMERATED_EDITS = 128


def estimate_groups(
    words: Game, problem: LinearProblem, hints: Hints, problem_of: ProblemMaker, run: RunContext
) -> Estimate:
    """Weigh the groups. If a pool turns out to matter, divide it and weigh them on new edits."""
    game = problem.game
    if not run.budget.until_stable or run.deadline is not None:
        return _fit(problem, run)
    estimate = _fit(problem, run, MAX_WORD_SHARE)
    weights = estimate.row(game.target)[0]
    if top_word_share(game.segments, weights) <= MAX_WORD_SHARE or run.seconds_left() <= 0:
        return estimate
    finer = split_pools(words.segments, game.segments, hints.support, weights)
    problem = problem_of(words.with_segments(finer))
    if len(finer) == game.size or problem.cost.least > run.budget.method - run.calls:
        return estimate
    estimate = _fit(problem, run)
    # Another seed might divide the pools otherwise, so no part of one counts as a stable feature.
    top = top_features(np.abs(estimate.row(game.target)[0]))
    new = sum(finer.features[at] not in game.segments.features for at in top) / max(len(top), 1)
    agreement = max(seed_agreement(estimate, game.target) - new, 0)
    diagnostics = replace(estimate.diagnostics, agreement=agreement)
    stopped = "stable" if estimate.stopped == "complete" else estimate.stopped
    return replace(estimate, diagnostics=diagnostics, stopped=stopped)


def _fit(problem: LinearProblem, run: RunContext, most_words: float = 1.0) -> Estimate:
    game, cost, calls = problem.game, problem.cost, run.budget.method - run.calls
    problem = replace(problem, fidelity="squared-error")
    is_frugal = run.budget.until_stable and not game.is_cheap and cost.complete > _ENUMERATED_EDITS
    first = max(FIRST_EDITS, 3 * cost.least // 2)
    most = min(max(first, MAX_EDITS), cost.complete - 1, calls) if is_frugal else calls
    can_steer = problem.is_regular and game.size <= MAX_SHORT_FEATURES and not game.is_cheap
    estimator: SampledEstimator | SteeredEstimator
    if can_steer and most in _STEERED_EDITS and most < cost.complete:
        lengths = np.array([len(each.spans) for each in game.segments.features], dtype=float)
        estimator = SteeredEstimator(problem, most, lengths)
    else:
        estimator = SampledEstimator(problem)
    schedule = replace(estimator.schedule, overhead=run.calls - 1)
    if is_frugal:
        schedule = replace(schedule, first_tested=min(first, most), default_cap=first, cap=most)
    estimator.schedule = schedule
    estimate = estimate_with_repair(problem, estimator, run, most, most_words)
    if is_frugal and estimate.stopped == "budget" and passes_stable(estimate, game.target):
        estimate = replace(estimate, stopped="stable")
    return replace(estimate, diagnostics=replace(estimate.diagnostics, edits_are_costly=True))
