"""The one loop: budgets, time limits, interruptions and drafts."""

import time

import numpy as np
import pytest

import whyso
from benchmarks.tables import all_masks, exact_weights
from tests.methods.support import review
from tests.support import Recorder, additive, codes, rugged_game, words
from whyso.api.explain import make_explainer
from whyso.core.context import StopSignal
from whyso.core.progress import Progress
from whyso.methods.base import Cost, Estimate
from whyso.methods.rounds import Estimator, Proposal, Schedule, run_estimator


class Counting(Estimator):
    """Proposes masks in order. Its errors are small once it has `stable_from` of them."""

    def __init__(self, stable_from, **schedule):
        self.schedule, self.stable_from = Schedule(least=20, **schedule), stable_from
        self.totals, self.scored = [], 0

    def propose(self, total):
        self.totals.append(total)
        yield Proposal(all_masks(12)[::-1][:total], required=20)

    def update(self, proposal, scored):
        self.scored = scored.sum()

    def estimate(self, stopped):
        stderr = np.full((1, 12), 0.0 if self.scored >= self.stable_from else 9.0)
        return Estimate("score", (0,), np.arange(12.0)[None], stderr, stopped)


def run_counting(estimator, progress=None, **options):
    class Method:
        name, scale = "counting", "auto"

        def settings(self):
            return {}

        def cost(self, features):
            return Cost(20, 2**features, 1_000)

        def estimate(self, game, run):
            return run_estimator(estimator, game, run)

    return make_explainer(Recorder(), method=Method(), **options).explain(words(12), progress)


@pytest.mark.parametrize(
    ("schedule", "options", "totals", "stopped"),
    [
        ({}, {}, [1_000], "budget"),
        ({"first_tested": 100}, {}, [100, 150, 225], "stable"),
        ({"first_tested": 100}, {"budget": 429}, [400], "budget"),
        ({"first_tested": 100, "default_cap": 140}, {}, [100, 140], "budget"),
        ({"first_tested": 100, "default_cap": 140}, {"seconds": 999}, None, "stable"),
        ({"first_tested": 200, "default_cap": 200}, {}, [200], "stable"),
        ({"overhead": 300}, {}, [700], "budget"),
        ({"cap": 100, "is_incremental": True, "growth": 4}, {}, [20, 80, 100], "budget"),
        ({}, {"seconds": 1e-9}, [20], "seconds"),
    ],
)
def test_the_loop_follows_any_estimators_schedule(schedule, options, totals, stopped):
    estimator = Counting(stable_from=200, **schedule)
    assert run_counting(estimator, **options).run.stopped == stopped
    assert totals in (None, estimator.totals)


def test_each_round_that_is_not_yet_stable_gives_a_draft():
    shown = []

    class Watching(Progress):
        wants_drafts = True

        def show(self, why, game, model):
            shown.append((why.calls, "draft" in codes(why)))

    run_counting(Counting(stable_from=200, first_tested=100), Watching())
    assert shown[-3:] == [(104, True), (154, True), (shown[-1][0], False)]


def stopping_after(calls, function):
    """A model that sets the stop signal, as Ctrl-C does, once it has been asked so often."""
    stop, model = StopSignal(), Recorder(function)

    def stopping(texts):
        if len(model.inputs) >= calls:
            stop.set()
        return model(texts)

    return stop, stopping


def explained_until(calls, function, text, **options):
    stop, model = stopping_after(calls, function)
    return make_explainer(model, **{"method": "auto", **options}).explain(text, stop=stop)


@pytest.mark.parametrize("budget", [5_000, 12_000, 2**14])
@pytest.mark.integration
def test_an_interrupted_run_has_honest_errors(budget):
    held = []
    for seed in range(6):
        game = rugged_game(14, seed)
        why = explained_until(300, game, game.text, budget=budget, seed=seed)
        assert (why.run.stopped, why.body.exact) == ("interrupted", False)
        assert why.calls < budget / 2
        truth = exact_weights(game.values("log-odds"), blended=True)
        held.extend(np.abs(why.weights - truth) <= 1.96 * why.stderr)
    assert np.mean(held) >= 0.88


@pytest.mark.parametrize("method", ["shapley", "interactions", "lime-package", "tree"])
@pytest.mark.parametrize("budget", [4_000, 2**14])
def test_other_methods_can_be_interrupted_too(method, budget):
    model = additive({"w3": 2.0, "w5": -1.0})
    method = whyso.Lime(surrogate="tree") if method == "tree" else method
    why = explained_until(50, model, words(14), method=method, budget=budget)
    assert (why.run.stopped, why.top(1)[0].text) == ("interrupted", "w3")
    assert why.calls < 3_000


@pytest.mark.parametrize("removal", ["delete", "mask"])
def test_a_long_text_out_of_time_needs_few_edits_of_the_whole(removal):
    model = Recorder(additive({"w3": 2.0, "w150": -1.0}))
    why = whyso.explain(model, words(300), seconds=1e-9, removal=removal, unit="word")
    assert (why.run.stopped, why.top(1)[0].text) == ("seconds", "w3")
    assert sum(len(text.split()) > 1 for text in model.inputs) < 70


def test_time_is_kept_on_a_clock_that_only_the_model_moves(monkeypatch):
    now, function = [0.0], review(200, 0)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def model(texts):
        now[0] += sum(map(len, texts)) / len(words(200)) / 10
        return function(texts)

    why = whyso.explain(model, words(200), seconds=8, unit="word")
    assert why.run.stopped == "seconds"
    assert 6 < now[0] < 8.8


def test_the_default_stops_when_stable_and_a_budget_is_spent():
    game = rugged_game(14, seed=2)
    why = whyso.explain(game, game.text)
    assert why.run.stopped == "stable"
    assert why.calls < why.run.cap
    assert 2_950 < whyso.explain(game, game.text, budget=3_000).calls <= 3_000


def test_running_out_of_time_gives_the_best_answer_so_far():
    game = rugged_game(14, seed=2)
    why = whyso.explain(game, game.text, seconds=1e-9)
    assert why.run.stopped == "seconds"
    assert why.calls < 100
    assert why.stderr.all()
