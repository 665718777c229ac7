"""whyso's own methods and models pass the conformance checks, and broken ones do not."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pytest

import whyso
from tests.glassbox.boxes import box
from tests.kinds import NAMES, kinds
from tests.support import SENTIMENT
from tests.tiny import deep
from whyso.methods.base import WhiteBoxMethod
from whyso.methods.registry import BUILT_IN, by_name
from whyso.plugins import (
    ConformanceError,
    Cost,
    Estimate,
    ModelInfo,
    ModelOutput,
    check_method,
    check_model,
)

QUICK = ("occlusion", "exact", "saliency", "raw-attention", "sufficient")


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.integration] * (n not in QUICK)) for n in BUILT_IN],
)
def test_every_built_in_method_conforms(name):
    if name == "exact":
        check_method(name, box("linear"))
    elif isinstance(by_name(name), WhiteBoxMethod):
        check_method(name, deep("bert"))
    else:
        check_method(name)


@pytest.fixture(scope="module")
def every_kind():
    with kinds() as made:
        yield made


@pytest.mark.parametrize("name", NAMES)
def test_every_built_in_kind_of_model_conforms(name, every_kind):
    model, given, target = every_kind[name]
    check_model(model, given, target=target)


def test_no_kind_is_left_out(every_kind):
    assert [*every_kind] == [*NAMES]


@dataclass(frozen=True)
class LeaveOneOut:
    name = "one-out"
    scale = "auto"

    def settings(self):
        return {}

    def cost(self, features):
        return Cost(features + 1, features + 1, features + 1)

    def estimate(self, game, run):
        scores = game(~np.eye(game.size, dtype=bool))
        drops = game.target_values(game.intact[None]) - game.target_values(scores)
        return Estimate(game.scale, (game.target,), drops[None], stderr=None, stopped="complete")


def with_fields(**changes):
    return {
        "estimate": lambda self, game, run: replace(
            LeaveOneOut.estimate(self, game, run), **changes
        )
    }


def with_values(change):
    def estimate(self, game, run):
        found = LeaveOneOut.estimate(self, game, run)
        return replace(found, values=change(found.values))

    return {"estimate": estimate}


def overspending(self, game, run):
    game(run.rng.random((3 * game.size, game.size)) < 0.5)
    return LeaveOneOut.estimate(self, game, run)


def spending_the_checks_calls(self, game, run):
    found = LeaveOneOut.estimate(self, game, run)
    game(run.rng.random((run.calls_left, game.size)) < 0.5)
    return found


def sampling_as_complete(self, game, run):
    found = LeaveOneOut.estimate(self, game, run)
    return replace(found, values=found.values + run.rng.normal(0, 0.01, found.values.shape))


def leaving_scores_unscaled(self, game, run):
    drops = (game.intact - game(~np.eye(game.size, dtype=bool)))[:, game.target]
    return Estimate(game.scale, (game.target,), drops[None], None, "complete")


def first_label_only(self, game, run):
    found = LeaveOneOut.estimate(self, game.with_target("good", None, "auto"), run)
    return replace(found, targets=(game.target,))


def needing_time(self, game, run):
    return LeaveOneOut.estimate(self, game, run) if run.seconds_left() > 0 else None


def needing_two_features(self, game, run):
    game(game.without([[1]]))
    return LeaveOneOut.estimate(self, game, run)


RUNS = count()
BROKEN_METHODS = {
    "settings()": {"settings": lambda self: {"kernel": object()}},
    "`cost(features)`": {"cost": lambda self, features: Cost(features + 1, 1, 1)},
    "NaN or infinity": with_values(lambda values: values * np.nan),
    "must have the shape": with_values(lambda values: values.T),
    "one seed gave different": with_values(lambda values: values + 1e-9 * next(RUNS)),
    "global random": with_values(lambda values: values + 0 * np.random.rand()),  # noqa: NPY002
    "more than its `cost` allows": {"estimate": overspending},
    "with a share of": {"estimate": spending_the_checks_calls},
    "another seed gave other weights": {"estimate": sampling_as_complete},
    "Convert scores with": {"estimate": leaving_scores_unscaled},
    "no time is left": {"estimate": needing_time},
    "one feature": {"estimate": needing_two_features},
    "counts most for 'good'": with_values(np.negative),
    "counts most against 'bad'": {"estimate": first_label_only},
}


def test_a_plain_class_is_a_method():
    check_method(LeaveOneOut())
    with pytest.raises(ConformanceError, match="Pass an instance"):
        check_method(LeaveOneOut)
    with pytest.raises(ConformanceError, match="lacks name, scale, settings, cost, estimate"):
        check_method(object())


@pytest.mark.parametrize("rule", BROKEN_METHODS)
def test_a_broken_method_is_told_its_rule(rule):
    with pytest.raises(ConformanceError) as failure:
        check_method(type("Broken", (LeaveOneOut,), BROKEN_METHODS[rule])())
    assert rule in str(failure.value)


def explain_with(members, **options):
    method = type("Broken", (LeaveOneOut,), members)()
    return whyso.explain(SENTIMENT, "a great but dull film", method=method, **options)


def scoring(masks):
    return {"estimate": lambda self, game, run: game(masks)}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"estimate": lambda self, game, run: None}, "returned None, not an Estimate"),
        (with_values(np.ndarray.tolist), r"`values` must be an array"),
        (with_values(lambda values: values[0]), r"must have the shape \(1, 5\)"),
        (with_values(lambda values: np.vstack([-values, values])), r"shape \(1, 5\)"),
        (with_values(lambda values: values * np.nan), "`values` holds NaN or infinity"),
        (with_fields(stderr=np.full((1, 5), np.nan)), "`stderr` holds NaN or infinity"),
        (with_fields(stderr=np.full((1, 5), -1.0)), "`stderr` is negative"),
        (with_fields(intercepts=np.zeros(2)), r"`intercepts` must have the shape \(1,\)"),
        (with_fields(stopped="time"), "`stopped` is 'time'"),
        (with_fields(scale="auto"), "`scale` is 'auto'"),
        (with_fields(targets=(0,)), "`targets` must hold game.target"),
        (with_fields(targets=(1, 7)), "`targets` must hold game.target"),
        (scoring(np.ones(5, dtype=bool)), r"booleans, shaped \(masks, 5\)"),
        (scoring(np.ones((2, 5))), "not float64"),
        (scoring([[True] * 4]), r"shaped \(1, 4\)"),
    ],
)
def test_explain_names_a_methods_mistake(members, message):
    with pytest.raises(whyso.Error, match=message):
        explain_with(members)


def test_explain_names_a_missing_member():
    with pytest.raises(whyso.SettingError, match="lacks name, scale, settings"):
        whyso.explain(SENTIMENT, "a", method=type("M", (), {"cost": len, "estimate": len})())
    with pytest.raises(whyso.ModelError, match="lacks source"):
        whyso.explain(type("K", (), {"info": Length.info, "score": len})(), "a")


def test_a_method_cannot_change_the_models_scores():
    def estimate(self, game, run):
        game.intact[0] = 0.5

    with pytest.raises(ValueError, match="read-only"):
        explain_with({"estimate": estimate})


def test_nothing_is_claimed_for_a_method_that_gives_no_errors():
    why = explain_with(with_fields(stopped="budget"))
    assert why.trust.stable.passed is None and "this very" not in str(why)
    assert "this very" in str(whyso.explain(SENTIMENT, "a great film", method="occlusion"))


@pytest.mark.parametrize(
    "declared",
    [{"task": "classification"}, {"output": "probabilities"}, {"takes": "str"}, {"labels": "ab"}],
)
def test_a_misspelt_declaration_is_refused(declared):
    with pytest.raises(whyso.SettingError, match=next(iter(declared))):
        ModelInfo("length", **declared)


@pytest.mark.parametrize("output", [np.ones((1, 2)), ModelOutput([[0.5, 0.5]])])
def test_explain_names_the_form_of_a_models_output(output):
    with pytest.raises(whyso.ModelError, match="ModelOutput with a NumPy array"):
        whyso.explain(type("Bare", (Length,), {"score": lambda self, inputs: output})(), "a")


class Length:
    info = ModelInfo("length", labels=("short", "long"), task="single-label", output="probability")
    source = len

    def score(self, inputs):
        long = np.array([len(text) / 100 for text in inputs])
        return ModelOutput(np.column_stack([1 - long, long]))


def with_scores(change):
    return {"score": lambda self, inputs: ModelOutput(change(Length.score(self, inputs).scores))}


def emptying(self, inputs):
    output = Length.score(self, inputs)
    inputs[0] = ""
    return output


BROKEN_MODELS = {
    "returned a ndarray": {"score": lambda self, inputs: Length.score(self, inputs).scores},
    "one row per input": with_scores(lambda scores: scores[:1]),
    "They add up to": with_scores(lambda scores: scores / 2),
    "alone and in a batch": with_scores(lambda scores: np.sort(scores, axis=0)),
    "two equal calls": with_scores(lambda scores: np.roll(scores, next(RUNS) % 3 == 0, axis=1)),
    "changed an input": {"score": emptying},
    "scores of `stream`": {
        "stream": lambda self, inputs, pause=None: [
            (np.arange(len(inputs)), self.score(inputs).scores[::-1])
        ]
    },
    "lie within the text": {"token_spans": lambda self, text: [(0, len(text) + 1)]},
}


def test_a_plain_class_is_a_model():
    check_model(Length())
    assert isinstance(Length(), whyso.Model)
    with pytest.raises(ConformanceError, match="lacks source, score"):
        check_model(type("Bare", (), {"info": Length.info})())


@pytest.mark.parametrize("rule", BROKEN_MODELS)
def test_a_broken_model_is_told_its_rule(rule):
    with pytest.raises(ConformanceError) as failure:
        check_model(type("Broken", (Length,), BROKEN_MODELS[rule])())
    assert rule in str(failure.value)
