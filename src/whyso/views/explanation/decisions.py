"""The decision that some scores come to, in words."""

from collections.abc import Sequence
from math import exp
from typing import NamedTuple

import numpy as np

from whyso.core.decision import DecisionRule
from whyso.core.explanation import Explanation
from whyso.formatting import percent
from whyso.views.explanation.names import gives_only_decisions, label_name, score_text


class Decision(NamedTuple):
    name: str
    label: str  # The label that `score` is for.
    score: str


def decision(why: Explanation, scores: Sequence[float], *, quote: bool = False) -> Decision | None:
    """None where the model's scores do not tell one."""
    if (decider := DecisionRule.of(why.model)) is None:
        return None
    stand = decider.decision(np.array(scores), why.labels.index(why.target))
    name = label = label_name(why, why.labels[stand.label])
    if why.model.task == "regression":
        name = f"{'at least' if stand.side > 0 else 'under'} {decider.threshold:g}"
    else:
        label = f"“{label}”" if quote else label
        name = "not " * (stand.side < 0) + label
    return Decision(name, label, score_text(why, scores[stand.label]))


def flips(why: Explanation, scores: Sequence[float]) -> bool:
    """Whether these scores decide otherwise than the untouched input's."""
    if (decider := DecisionRule.of(why.model)) is None:
        return False
    stand = decider.decision(np.array(why.scores), why.labels.index(why.target))
    return bool(stand.margins(np.array([scores]))[0] < 0)


def beside_threshold(why: Explanation, threshold: float) -> tuple[str, str]:
    """The score that a threshold applies to, and the threshold, with digits to tell them apart."""
    score = why.scores[-1] if why.model.task == "single-label" else why.prediction[why.target]
    shown = score_text(why, score), score_text(why, threshold)
    kind = "%" if why.model.output == "probability" else "f"
    for places in range(2, 9):
        if shown[0] == shown[1] and score < threshold - 1e-10:
            shown = f"{score:.{places}{kind}}", f"{threshold:.{places}{kind}}"
    return shown


def answer(why: Explanation) -> str:
    """What the model said of the untouched input."""
    model, prediction, made = why.model, why.prediction, decision(why, why.scores)
    name, score = label_name(why, why.target), score_text(why, prediction[why.target])
    bar = ""
    if model.threshold is not None and not why.output:
        score, bar = beside_threshold(why, model.threshold)
    if why.output:
        return _of_output(why, prediction[why.target])
    if model.task == "regression":
        return f"The model gives {score}." + f" Its threshold is {bar}." * bool(bar)
    if made and gives_only_decisions(why):
        return f"The model predicts {made.name}."
    if model.task == "multi-label":
        apart = " Each label is scored on its own." * (len(prediction) > 1)
        return (
            f"The model gives {name} a {model.output} of {score}.{apart}"
            + f" Its threshold is {bar}." * bool(bar)
        )
    if made is None:
        best = max(prediction, key=prediction.__getitem__)
        name, score = label_name(why, best), score_text(why, prediction[best])
        return f"The model scores {name} highest, with a {model.output} of {score}."
    needs = f" {label_name(why, why.labels[-1])} needs {bar}." * bool(bar)
    if bar and made.name == label_name(why, why.labels[-1]):
        made = made._replace(score=score)
    return f"The model predicts {made.name}, with a {model.output} of {made.score}.{needs}"


def _of_output(why: Explanation, value: float) -> str:
    wrote = "The model wrote it, taking the likeliest token each time. " * bool(
        why.output and why.output.generated
    )
    if why.model.output == "score":
        return wrote.strip() or f"The model's own reply agrees with it to {value:.0%}."
    if why.versus is None:
        return (
            f"{wrote}Its log-probability is {score_text(why, value)}, or "
            f"{percent(exp(min(value, 0)))}."
        )
    times = f"{exp(min(abs(value), 700)):.3g} times"
    return f"{wrote}It is {times} {'as likely as' if value >= 0 else 'less likely than'} the other."
