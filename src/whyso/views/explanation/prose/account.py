"""An explanation in everyday words. Each sentence is a template over what the explanation holds."""

from dataclasses import astuple, dataclass

from whyso.core.bodies import Selection
from whyso.core.explanation import Explanation
from whyso.formatting import feature_name
from whyso.views.explanation.decisions import beside_threshold, decision
from whyso.views.explanation.names import gives_only_decisions, label_name, score_text, subject
from whyso.views.explanation.prose import searches, weights
from whyso.views.explanation.prose.fairness import fairness
from whyso.views.explanation.prose.sureness import cautions, sureness
from whyso.views.explanation.weights import strengths


@dataclass(frozen=True)
class Account:
    """Each part is a sentence or a few, or empty."""

    decision: str
    reasons: str
    change: str
    sureness: str
    cautions: str
    fairness: str

    def __str__(self) -> str:
        return " ".join(filter(None, astuple(self)))


def account(why: Explanation) -> Account:
    """Reasons that failed their checks are left out. What was really run is told all the same."""
    if isinstance(body := why.body, Selection):
        reasons, change = searches.reasons(why, body), searches.change(why, body)
    else:
        reasons, change = weights.reasons(why, body), weights.change(why)
    fair = fairness(why, why.poor_reasons, named_reasons(why)) if why.poor_reasons else ""
    return Account(_decision(why), reasons, change, sureness(why), cautions(why), fair)


def text_file(why: Explanation, theme: str) -> str:
    """One paragraph, on one line."""
    return f"{account(why)}\n"


def named_reasons(why: Explanation) -> list[int]:
    """The features that the account names as reasons, the most important first."""
    if isinstance(why.body, Selection):
        return [] if why.trust.level == "unreliable" else [*(why.body.chosen or ())]
    return weights.strongest_first(why, (*weights.leading(why, 1), *weights.leading(why, -1)))


def named_strengths(why: Explanation) -> list[float]:
    """For each word or region: 1 where the account names it as for, -1 as against, and else 0."""
    named = {*named_reasons(why)}
    return [(1.0 if x > 0 else -1.0) * (at in named) for at, x in enumerate(strengths(why))]


def _decision(why: Explanation) -> str:
    if why.output:
        verb = "wrote" if why.output.generated else "was tested on the output"
        how = ", when it was set to take the likeliest word each time" * why.output.generated
        return f"The system {verb} {label_name(why, why.target)}{how}."
    made, target = decision(why, why.scores, quote=True), f"“{label_name(why, why.target)}”"
    score, bar = score_text(why, why.prediction[why.target]), why.model.threshold
    chances = why.model.output == "probability"
    if why.span and why.model.task == "regression":
        return f"The answer in question is “{feature_name(why.span.text)}”."
    if why.model.task == "regression":
        side = f", which is {made.name}" if made else ""
        score = score if bar is None else beside_threshold(why, bar)[0]
        return f"The system's result for this {subject(why)} is {score}{side}."
    if made is None and gives_only_decisions(why):
        return f"The system's answer on {target} is {score}."
    if made is None:
        rated = (
            f"rates {target} as {score} likely" if chances else f"gives {target} a score of {score}"
        )
        return f"The system {rated}."
    about = f"“{feature_name(why.span.text)}”" if why.span else f"this {subject(why)}"
    text = f"The system's answer for {about} is {made.name}."
    if not chances or gives_only_decisions(why):
        return text
    if bar is None:
        rated = "this" if made.name == made.label else made.label
        return f"{text} It rates {rated} as {made.score} likely."
    if why.model.task == "single-label":
        target = f"“{label_name(why, why.labels[-1])}”"
    score, needed = beside_threshold(why, bar)
    # At a tie that goes against the label, reaching the threshold is not enough.
    more = "more than " * (score == needed and made.name != target)
    return f"{text} It rates {target} as {score} likely, and needs {more}{needed} to say so."
