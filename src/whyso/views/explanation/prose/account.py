"""The whole account. Each sentence is a template over what the explanation holds."""

from typing import NamedTuple

from whyso.core.explanation import Explanation
from whyso.formatting import feature_name, sentences
from whyso.views.explanation.bodies.table import body_view
from whyso.views.explanation.decisions import name_decision, score_and_threshold
from whyso.views.explanation.names import (
    gives_only_decisions,
    input_noun,
    label_name,
    score_text,
    target_name,
)
from whyso.views.explanation.prose.fairness import describe_fairness
from whyso.views.explanation.prose.sureness import describe_cautions


class PlainAccount(NamedTuple):
    """An explanation in everyday words. Each part is a sentence or a few, or empty."""

    decision: str
    reasons: str
    change: str
    sureness: str
    cautions: str
    fairness: str


def plain_account(why: Explanation) -> PlainAccount:
    """Return the account. It leaves out reasons that failed their checks, but not what was run."""
    view, tests = body_view(why), why.poor_reasons
    return PlainAccount(
        _describe_decision(why),
        view.plain_reasons(),
        view.plain_change(),
        view.plain_sureness(),
        describe_cautions(why),
        describe_fairness(why, tests, view.named_reasons()) if tests else "",
    )


def text_file(why: Explanation, theme: str) -> str:
    """Return the account as one paragraph, on one line."""
    return sentences(*plain_account(why)) + "\n"


def _describe_decision(why: Explanation) -> str:
    if why.output and why.output.generated:
        how = "when it was set to take the likeliest word each time"
        return f"The system wrote {target_name(why)}, {how}."
    if why.output:
        return f"The system was tested on the output {target_name(why)}."
    made, target = name_decision(why, why.scores, quote=True), f"“{target_name(why)}”"
    score, threshold = score_text(why, why.prediction[why.target]), why.model.threshold
    has_probabilities = why.model.output == "probability"
    about = f"“{feature_name(why.span.text)}”" if why.span else f"this {input_noun(why)}"
    if why.span and why.model.task == "regression":
        return f"The answer in question is {about}."
    if why.model.task == "regression":
        side = f", which is {made.name}" if made else ""
        score = score if threshold is None else score_and_threshold(why, threshold)[0]
        return f"The system's result for {about} is {score}{side}."
    if made is None and gives_only_decisions(why):
        return f"The system's answer on {target} is {score}."
    if made is None and has_probabilities:
        return f"The system rates {target} as {score} likely."
    if made is None:
        return f"The system gives {target} a score of {score}."
    text = f"The system's answer for {about} is {made.name}."
    if not has_probabilities or gives_only_decisions(why):
        return text
    if threshold is None:
        rated = "this" if made.name == made.label else made.label
        return f"{text} It rates {rated} as {made.score} likely."
    if why.model.task == "single-label":
        target = f"“{label_name(why, why.labels[-1])}”"
    score, needed = score_and_threshold(why, threshold)
    # At a tie that goes against the label, reaching the threshold is not enough.
    if score == needed and made.name != target:
        needed = f"more than {needed}"
    return f"{text} It rates {target} as {score} likely, and needs {needed} to say so."
