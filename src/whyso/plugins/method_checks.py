"""`check_method`: the rules that every method of explanation keeps."""

import copy
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from whyso.api import sources
from whyso.api.explain import make_explainer, resolve_method
from whyso.core.bodies import Weights
from whyso.core.context import Budget, RunContext
from whyso.core.document import Document
from whyso.core.explanation import Explanation
from whyso.core.game import Game
from whyso.core.model import Model
from whyso.core.records import Value
from whyso.core.runner import Runner
from whyso.core.settings import missing_members
from whyso.core.storage import validate_numbers
from whyso.core.types import Floats, UserInput
from whyso.core.validation import validate_explanation
from whyso.methods.base import METHOD_MEMBERS, AnyMethod, Cost, Method, SearchMethod, WhiteBoxMethod
from whyso.plugins.conformance import ConformanceError, expect, run_checks

_TEXT = "the soup was great but a little cold"
_LOGITS = {"great": (-2.0, 0.0, 2.5), "cold": (1.0, 0.0, -0.5), "little": (0.0, 0.3, 0.0)}
_LABELS = ("bad", "fair", "good")


def check_method(method: Any, model: Any = None, input: UserInput = _TEXT) -> None:
    """Test that a method keeps the `Method` protocol. Call it from your package's tests.

    The method must state its cost and keep to it, take its random numbers from `run.rng`, keep
    no state, and give a result that can be saved and shown. On a model whose words add up, it
    must put the strongest word first, with the right sign and about the right size.

    Args:
        method: An instance of the method, or the name under which it is installed.
        model: What `whyso.model` takes. By default a small function, which is enough for any
            method that only scores masks.
        input: An input for `model`.

    Raises:
        ConformanceError: With each rule that the method breaks.

    Examples:
        >>> from whyso.plugins import check_method
        >>> check_method(whyso.Occlusion())
    """
    if isinstance(method, str):
        method = resolve_method(method, "auto", "auto")[0]
    if isinstance(method, type):
        raise ConformanceError(f"{method.__name__} is a class. Pass an instance of it.")
    missing = missing_members(method, METHOD_MEMBERS)
    is_method = not missing or isinstance(method, SearchMethod | WhiteBoxMethod)
    expect(is_method, f"{type(method).__name__} is no method: it lacks {missing}.")

    case = _MethodCase(method, _additive() if model is None else sources.model(model), input)
    checks = [_check_settings, _check_cost, _check_result, _check_seed, _check_budget, _check_time]
    if not isinstance(method, WhiteBoxMethod):
        checks += [_check_sizes, _check_share]
    if isinstance(method, Method):
        checks += [_check_signs, _check_scale]
    run_checks(f"The method {method.name!r}", checks, case)


@dataclass(frozen=True)
class _MethodCase:
    method: AnyMethod
    model: Model
    input: UserInput

    def explain(self, **options: Any) -> Explanation:
        return make_explainer(self.model, method=self.method, **options).explain(self.input)

    def on_additive_model(self, text: str) -> "_MethodCase":
        return _MethodCase(self.method, _additive(), text)


def _additive() -> Model:
    return sources.model(_additive_scores, labels=_LABELS)


def _additive_scores(texts: Sequence[str]) -> Floats:
    """Return the probabilities of three labels, whose logits add up over the words."""
    logits = np.zeros((len(texts), len(_LABELS)))
    for row, text in zip(logits, texts, strict=True):
        for word in text.split():
            row += _LOGITS.get(word, 0.0)
    return np.asarray(np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True))


def _check_settings(case: _MethodCase) -> None:
    """`name` is a text, and `settings()` maps names to texts, numbers, booleans or None."""
    expect(isinstance(case.method.name, str) and case.method.name, "Its name is no text.")
    msgspec.convert(case.method.settings(), dict[str, Value])


def _check_cost(case: _MethodCase) -> None:
    """`cost(features)` is a `Cost` whose `least` is from 1 up to its `complete` and `default`."""
    for features in (1, 2, 10, 300):
        cost = case.method.cost(features)
        sound = isinstance(cost, Cost) and 1 <= cost.least <= min(cost.complete, cost.default)
        expect(sound, f"For {features} feature(s) it is {cost!r}.")


def _check_result(case: _MethodCase) -> None:
    """Its explanation has finite numbers of the right shapes, and can be saved and shown."""
    _expect_valid(why := case.explain())
    reopened = msgspec.json.decode(msgspec.json.encode(why), type=Explanation)
    expect(reopened == why, "The explanation changes when it is saved and opened.")
    expect(str(why) and why._repr_html_() and why.describe(), "A view of it is empty.")


def _check_seed(case: _MethodCase) -> None:
    """It keeps no state and draws only from `run.rng`, so one seed gives one result."""
    before, global_state = copy.deepcopy(case.method.settings()), _global_random_state()
    first = case.explain(seed=1)
    other = case.explain(seed=2)
    expect(case.explain(seed=1) == first, "Two runs with one seed gave different results.")
    if first.run.stopped == "complete" and isinstance(first.body, Weights):
        is_same = np.allclose(first.values, other.values, atol=1e-6)
        expect(is_same, 'It stopped as "complete", but another seed gave other weights.')
    expect(case.method.settings() == before, "Its settings changed as it ran.")
    expect(_global_random_state() == global_state, "It drew from a global random generator.")


def _check_budget(case: _MethodCase) -> None:
    """It works with any budget from `cost.least` up."""
    features = sum(not each.parts for each in case.explain().features)
    least = case.method.cost(features).least
    for budget in (least, least + 1, 2 * least + 7):
        _expect_valid(case.explain(budget=budget))


def _check_share(case: _MethodCase) -> None:
    """It makes at most `run.budget.method` calls, since the rest are for the checks."""
    explainer = make_explainer(_additive(), method=case.method)
    segments = explainer.segment(Document.of(_TEXT), None)[0]
    share = case.method.cost(len(segments)).least
    run = RunContext(Budget(total=share + 100, method=share))
    game = Game(segments, Runner(explainer.model, run)).with_target(None, None, case.method.scale)
    method: Any = explainer.method
    (method.search if isinstance(method, SearchMethod) else method.estimate)(game, run)
    expect(run.calls <= share, f"It made {run.calls} calls with a share of {share}.")


def _check_time(case: _MethodCase) -> None:
    """It gives a result also where no time is left."""
    _expect_valid(case.explain(seconds=1e-6))


def _check_sizes(case: _MethodCase) -> None:
    """It explains an input of one feature, and one of many."""
    filler = " ".join(f"word{number}" for number in range(45))
    for text in ("great", "great cold", f"{_TEXT} {filler}"):
        _expect_valid(case.on_additive_model(text).explain())


def _check_signs(case: _MethodCase) -> None:
    """A weight is positive where its feature supports the target, whichever label that is."""
    for target, versus, sign in (("good", None, 1), ("bad", None, -1), ("fair", "good", -1)):
        why = case.on_additive_model(_TEXT).explain(target=target, versus=versus)
        (top,) = why.top(1)
        expect(
            top.text == "great" and sign * top.weight > 0,
            f'In "{_TEXT}", "great" counts most {"for" if sign > 0 else "against"} {target!r}, '
            f"but the largest weight is {top.weight:+.3g} for {top.text!r}.",
        )


def _check_scale(case: _MethodCase) -> None:
    """Weights that are said to be in log-odds are about as large as the model's own."""
    why = case.on_additive_model(_TEXT).explain(target="good", versus="fair")
    found, true = why.top(1)[0].weight, _LOGITS["great"][2] - _LOGITS["great"][1]
    expect(
        why.scale != "log-odds" or true / 2 < found < 2 * true,
        f"A word that adds {true} got {found:.3g}. Convert scores with `game.values`.",
    )


def _expect_valid(why: Explanation) -> None:
    problem = next(validate_numbers(why), None) or next(validate_explanation(why), None)
    expect(problem is None, f"The explanation could not be opened again: {problem}.")


def _global_random_state() -> tuple[object, ...]:
    state: Any = np.random.get_state()  # noqa: NPY002 (the legacy state is what is being watched)
    return random.getstate(), state[1].tobytes(), state[2]
