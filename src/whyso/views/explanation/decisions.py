"""A model's prediction, and the decision that some scores come to, in words."""

from collections.abc import Iterable, Sequence
from math import exp, tanh
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from whyso.core.decision import DecisionRule
from whyso.core.explanation import Explanation
from whyso.core.records import Field, Ranking, Swap, Value, value_feature
from whyso.formatting import number, percent, sanitize, sentences
from whyso.views.explanation.names import (
    field_title,
    gives_only_decisions,
    label_name,
    other_passage,
    score_name,
    score_text,
    target_name,
    value_fields,
)

if TYPE_CHECKING:
    from whyso.api.whatif import WhatIf


class NamedDecision(NamedTuple):
    """A decision in words, such as "not spam", with the label that `score` is for."""

    name: str
    label: str
    score: str


def name_decision(
    why: Explanation, scores: Sequence[float], *, quote: bool = False
) -> NamedDecision | None:
    """Return the decision that these scores come to, or None where scores do not tell one."""
    if (rule := DecisionRule.of(why.model)) is None:
        return None
    made = rule.decision(np.array(scores), why.labels.index(why.target))
    label = label_name(why, why.labels[made.label])
    if why.model.task == "regression":
        name = f"{'at least' if made.side > 0 else 'under'} {rule.threshold:g}"
    else:
        label = f"“{label}”" if quote else label
        name = f"not {label}" if made.side < 0 else label
    return NamedDecision(name, label, score_text(why, scores[made.label]))


def flips(why: Explanation, scores: Sequence[float]) -> bool:
    """Return whether these scores decide otherwise than the untouched input's."""
    if (rule := DecisionRule.of(why.model)) is None:
        return False
    original = rule.decision(np.array(why.scores), why.labels.index(why.target))
    return bool(original.margins(np.array([scores]))[0] < 0)


def score_and_threshold(why: Explanation, threshold: float) -> tuple[str, str]:
    """Return the score that a threshold applies to, and the threshold, in digits that differ."""
    score = why.scores[-1] if why.model.task == "single-label" else why.prediction[why.target]
    shown = score_text(why, score), score_text(why, threshold)
    kind = "%" if why.model.output == "probability" else "f"
    for places in range(2, 9):
        if shown[0] == shown[1] and score < threshold - 1e-10:
            shown = f"{score:.{places}{kind}}", f"{threshold:.{places}{kind}}"
    return shown


def describe_prediction(why: Explanation) -> str:
    """Return what the model said of the untouched input."""
    model, prediction = why.model, why.prediction
    if why.output:
        return _describe_output(why, prediction[why.target], why.output.generated)
    if why.ranking:
        return describe_ranking(why, why.ranking)
    made = name_decision(why, why.scores)
    score, threshold, of_threshold = score_text(why, prediction[why.target]), "", ""
    if model.threshold is not None:
        score, threshold = score_and_threshold(why, model.threshold)
        of_threshold = f"Its threshold is {threshold}."
    if model.task == "regression":
        return sentences(f"The model gives {score}.", of_threshold)
    if made and gives_only_decisions(why):
        return f"The model predicts {made.name}."
    if model.task == "multi-label":
        apart = "Each label is scored on its own." if len(prediction) > 1 else ""
        gives = f"The model gives {target_name(why)} a {model.output} of {score}."
        return sentences(gives, apart, of_threshold)
    if made is None:
        best = max(prediction, key=prediction.__getitem__)
        name, score = label_name(why, best), score_text(why, prediction[best])
        return f"The model scores {name} highest, with a {model.output} of {score}."
    last = label_name(why, why.labels[-1])
    if not threshold or made.name != last:
        score = made.score
    needs = f"{last} needs {threshold}." if threshold else ""
    return sentences(f"The model predicts {made.name}, with a {model.output} of {score}.", needs)


def passage_scores(ranking: Ranking) -> list[str]:
    """Return the model's own scores of two passages, in digits that differ where they do."""
    largest = max(map(abs, ranking.scores))
    shown = [percent(x) if ranking.by_log_odds else number(x, largest) for x in ranking.scores]
    for places in range(2, 9):
        if shown[0] == shown[1] and len({*ranking.scores}) > 1:
            shown = [f"{x:.{places}{'%' if ranking.by_log_odds else 'f'}}" for x in ranking.scores]
    return shown


def describe_ranking(why: Explanation, ranking: Ranking, subject: str = "The model") -> str:
    """Return which passage won, and by how much."""
    margin, column = why.prediction[why.target], why.labels.index(why.target)
    scores = passage_scores(ranking)
    if not margin:
        return f"{subject} gives both passages {scores[0]}, so their order stays."
    return (
        f"{subject} ranks {target_name(why)} above {other_passage(why)} by a margin of "
        f"{margin:.3g}{' in log-odds' * ranking.by_log_odds}: it scores them {scores[column]} and "
        f"{scores[1 - column]}."
    )


def describe_swap(why: Explanation, swap: Swap) -> str:
    """Return whether the same candidate wins when the two change places."""
    first, second = map(field_title, swap.fields)
    after = f"“{label_name(why, swap.after)}”"
    if swap.before == swap.after:
        outcome = "still a tie" if swap.same_winner else "which is then the other candidate"
        after += " again"
    else:
        outcome = "so the winner does not change" if swap.same_winner else "so the winner changes"
    return f"With {first} and {second} swapped, the answer is {after}, {outcome}."


def _describe_output(why: Explanation, value: float, is_generated: bool) -> str:
    wrote = "The model wrote it, taking the likeliest token each time." if is_generated else ""
    if why.output and why.output.is_call:
        wrote = "The model made this call, taking the likeliest token each time." * is_generated
        if why.model.output == "score":
            parts = len(why.output.spans)
            own = f"Of the name and the arguments, the model's own reply has {value:g} of {parts}."
            lead = f"The model's own reply has {value:+g} more of its parts than of the other's."
            return wrote or (own if why.versus is None else lead)
    if why.model.output == "score":
        return wrote or f"The model's own reply agrees with it to {value:.0%}."
    if why.versus is None:
        score, probability = score_text(why, value), percent(exp(min(value, 0)))
        contrast = why.contrast
        lead = f"Its contrast is {number(contrast.value, abs(contrast.value))}." if contrast else ""
        return sentences(wrote, f"Its log-probability is {score}, or {probability}.", lead)
    times = exp(min(abs(value), 700))
    relation = "as likely as" if value >= 0 else "less likely than"
    return sentences(wrote, f"It is {times:.3g} times {relation} the other.")


def describe_outcome(why: Explanation, edit: "WhatIf") -> dict[str, Any]:
    """Return the edited texts, and the score before, as expected and after, for the workbench."""
    named = {
        "Before": edit.before,
        "The explanation expected": edit.expected,
        "The model says": edit.actual,
    }
    values = {name: value for name, value in named.items() if value is not None}
    rows: list[tuple[str, str, float | None]] = []  # A name, a figure, the length of a bar.
    has_probabilities = edit.scale in ("log-odds", "probability") and not gives_only_decisions(why)
    if has_probabilities and why.versus is None:
        title = f"Probability of {target_name(why)}"
        for name, x in values.items():
            probability = 0.5 + 0.5 * tanh(x / 2) if edit.scale == "log-odds" else min(max(x, 0), 1)
            rows.append((name, percent(probability), probability))
    else:
        title = "contrast of the output with its rivals" if why.contrast else score_name(why)
        largest = max(map(abs, values.values()))
        rows = [(name, number(x, largest), None) for name, x in values.items()]
    verdict = note = ""
    if not why.output and (made := name_decision(why, edit.scores)):
        verdict = f"The decision {'flips to' if flips(why, edit.scores) else 'stays'} {made.name}."
    if edit.expected is None:
        note = "This method makes no claim about edits."
    elif edit.replaced:
        note = "The explanation knows nothing of new words: it expects only what leaving out does."
        if value_fields(why):
            note = "The explanation expects only what its own edits do, not a new word or value."
    values_of: Iterable[tuple[Field, Value]] = zip(why.fields, edit.values, strict=True)
    if single := value_fields(why):  # Of many fields, only those that the edit changed.
        values_of = ((field, value) for field, value in values_of if value != field.value)
    texts = [
        sanitize(value_feature(field.name, value).text if field in single else str(value))
        for field, value in values_of
    ]
    return {"texts": texts, "title": title, "rows": rows, "verdict": verdict, "note": note}
