"""An anchor, a counterfactual or a sufficient set in everyday words."""

from whyso.core.bodies import AnchorBody, CounterfactualBody, Selection, SufficientBody
from whyso.core.explanation import Explanation
from whyso.views.explanation import selection
from whyso.views.explanation.names import label_name
from whyso.views.explanation.prose.words import MOST_NAMES, listed, names_of, part_of
from whyso.views.explanation.trials import left_out


def reasons(why: Explanation, body: Selection) -> str:
    one, gone, fixed = part_of(why), left_out(why), selection.besides(why)
    named = listed(why, body.chosen or ())
    if body.chosen is None or why.trust.level == "unreliable":
        return ""
    if isinstance(body, CounterfactualBody):
        return f"The answer hinges on {named}." * (selection.outcome(why) is not None)
    same = "gave the same answer"
    if why.versus is not None:
        same = f"put “{label_name(why, why.target)}” above “{label_name(why, why.versus)}”"
    if len(body.chosen) == len(why.features):
        return f"No shorter selection was found than all of the {one}s."
    if isinstance(body, AnchorBody):
        rate = (
            "every time" if body.precision == 1 else f"{_of_100(body.precision)} times out of 100"
        )
        kept = f"{named} kept{fixed}, and other" if named else "any"
        tests = f"{kept} {one}s {gone} at random{fixed * (not named)}"
        return f"In tests with {tests}, the system {same} {rate}."
    left = f"only {named} kept" if named else f"every {one} {gone}"
    return f"In a test with {left}{fixed}, the system still {same}{_as_sure(body)}."


def change(why: Explanation, body: Selection) -> str:
    if not isinstance(body, CounterfactualBody):
        return "This explanation did not look for a change that would lead to another answer."
    if body.chosen is None:
        return f"A search for a change that would {_aim(why)} found none."
    made = selection.outcome(why, quote=True)
    did = f"changed the answer to {made}" if made else _aim(why)
    return f"{selection.change(why, body, names_of(why), MOST_NAMES)} {did} when this was tried."


def sureness(why: Explanation, body: Selection) -> str:
    """For a search that failed no check."""
    proven, needed = why.trust.stable.passed, why.trust.matters.passed
    if isinstance(body, AnchorBody):
        if body.exact:
            return "Every test of this kind was run."
        return (
            f"There were {body.samples:,} tests, so the true count is very likely at least "
            f"{_of_100(body.lower_bound)} out of 100."
        )
    if body.chosen is None:
        return "It tried every change of its kind." if proven else "It may have missed one."
    if not body.chosen:
        return "This explanation failed no check."
    thing, does = "change", _aim(why)
    if isinstance(body, SufficientBody):
        thing, does = "selection", "make the system as sure" if body.confidence else "be enough"
    if proven:
        return f"No smaller {thing} of this kind would {does}."
    return (
        f"Every part of this {thing} was needed. " * bool(needed)
        + f"There may be a smaller {thing} that would {does}."
    )


def _aim(why: Explanation) -> str:
    return selection.aim(why, quote=True) or "lead to another answer"


def _as_sure(body: Selection) -> str:
    share = body.confidence if isinstance(body, SufficientBody) else 0
    return f", and was at least {share:.0%} as sure" * bool(share)


def _of_100(share: float) -> int:
    return int(100 * share + 1e-6)
