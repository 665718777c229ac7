"""What an anchor, a counterfactual or a sufficient set says."""

from dataclasses import dataclass

from whyso.core.bodies import AnchorBody, CounterfactualBody, SufficientBody
from whyso.core.explanation import Explanation
from whyso.formatting import feature_name, joined, rounded_down
from whyso.views.explanation.decisions import Decision, decision
from whyso.views.explanation.names import label_name, noun, quoted, removal
from whyso.views.explanation.trials import left_out

_A_CHANGE = (
    "Other changes may flip it too. Check whether this one changes the meaning for a reader."
)
_VERBS = {"mask": "Masking", "mean": "Averaging out"}


@dataclass(frozen=True)
class Found:
    question: str
    title: str
    statement: str
    meaning: str
    key: str  # What a highlight means.


def found(why: Explanation) -> Found | None:
    """None where the body is weights."""
    body, made = why.body, decision(why, why.scores)
    if made and isinstance(body, AnchorBody):
        return _anchor(why, body, _held(why, made))
    if made and isinstance(body, CounterfactualBody):
        return _counterfactual(why, body)
    if made and isinstance(body, SufficientBody):
        return _sufficient(why, body, _held(why, made))
    return None


def _held(why: Explanation, made: Decision) -> str:
    """What an anchor or a sufficient set keeps."""
    if why.versus is None:
        return made.name
    return f"{label_name(why, why.target)} over {label_name(why, why.versus)}"


def aim(why: Explanation, *, quote: bool = False) -> str | None:
    """What a counterfactual was to do, as in "give B", where that is more than any flip."""
    made, names = decision(why, why.scores), [label_name(why, why.target)]
    names += [] if why.versus is None else [label_name(why, why.versus)]
    target, *rival = (f"“{name}”" if quote else name for name in names)
    if why.model.task == "single-label":
        wanted = target if made and made.name != names[0] else "".join(rival)
        return f"give {wanted}" if wanted and len(why.labels) > 2 else None
    if why.versus is None:
        return None
    ahead = why.prediction[why.target] >= why.prediction[why.versus]
    return f"put {rival[0]} above {target}" if ahead else f"put {target} above {rival[0]}"


def outcome(why: Explanation, *, quote: bool = False) -> str | None:
    """The decision after the change that was found. None where it only reorders two labels."""
    if why.versus is not None and why.model.task != "single-label":
        return None
    scores = next(edit.scores for edit in why.evidence if edit.kind == "found")
    made = decision(why, scores, quote=quote)
    return made.name if made else None


def besides(why: Explanation) -> str:
    """What every edit keeps."""
    return ", besides the fixed text" * bool(why.run.fixed)


def change(why: Explanation, body: CounterfactualBody, names: list[str], most: int = 8) -> str:
    """As in "Deleting “a” and “b”"."""
    way = removal(why)
    edits = [*zip((names[index] for index in body.chosen or ()), body.replacements, strict=True)]
    if way in _VERBS or not any(new for _, new in edits):
        return f"{_VERBS.get(way, 'Removing')} {joined([name for name, _ in edits], most)}"
    swaps = [
        f"{name} with {f'“{feature_name(new, 24)}”' if new else 'nothing'}" for name, new in edits
    ]
    return f"Replacing {joined(swaps, most)}"


def _anchor(why: Explanation, body: AnchorBody, name: str) -> Found:
    one, names = noun(why), quoted(why)
    listed = joined([names[index] for index in body.chosen or ()])
    bound = (
        "" if body.exact else f" (at least {rounded_down(body.lower_bound)}, with 95% confidence)"
    )
    start = f"With {listed} held" if listed else f"With no {one} held at all"
    return Found(
        f"What holds {name} in place?"
        if why.model.task == "single-label"
        else "What holds the decision in place?",
        "The anchor",
        f"{start}{besides(why)}, the decision stays {name} in "
        f"{rounded_down(body.precision)} of edits{bound}.",
        f"In an edit, each other {one} is {left_out(why)} half of the time.",
        "held in place" * bool(listed),
    )


def _counterfactual(why: Explanation, body: CounterfactualBody) -> Found:
    one, wanted = noun(why), aim(why)
    if body.chosen is None:
        statement = f"None found: no edit that was tried would {wanted or 'flip the decision'}."
    else:
        made = outcome(why)
        statement = f"{change(why, body, quoted(why))} " + (
            f"flips the decision to {made}." if made else f"would {wanted}."
        )
    size = len(why.features) + 1 if body.chosen is None else len(body.chosen)
    tried = ""
    if 1 < body.at_least < size:
        tried = f" It would take at least {body.at_least} {one}s."
    return Found(
        f"What would {wanted or 'flip the decision'}?",
        "The least change",
        statement,
        (_A_CHANGE * bool(body.chosen) + tried).strip(),
        "left out" * bool(why.image and body.chosen),
    )


def _sufficient(why: Explanation, body: SufficientBody, name: str) -> Found:
    one, names = noun(why), quoted(why)
    listed = joined([names[index] for index in body.chosen or ()])
    if body.chosen is None:
        statement = "None found."
    elif not listed:
        statement = f"With every {one} {left_out(why)}{besides(why)}, the decision is still {name}."
    else:
        statement = f"With only {listed} kept{besides(why)}, the decision is still {name}."
    kept = "probability" if why.model.output == "probability" else "lead"
    return Found(
        f"What is enough for {name}?"
        if why.model.task == "single-label"
        else "What is enough for the decision?",
        "The fewest that are enough",
        statement,
        f"The decision must keep {body.confidence:.0%} of its {kept} or more. "
        * bool(body.confidence)
        + f"Other {one}s may be enough too.",
        "enough without the rest" * bool(listed),
    )
