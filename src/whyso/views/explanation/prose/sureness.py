"""The checks and the warnings, in everyday words."""

from whyso.core.explanation import Explanation
from whyso.formatting import joined, sentences
from whyso.views.explanation.names import field_title, input_noun

DOUBTS = {
    "doubtful": "This explanation is only a rough guide",
    "unreliable": "No dependable reasons were found",
}
_FAILED = {
    "stable": "a second run could name other reasons",
    "fits": "the parts affect each other in ways that a list of reasons cannot show",
    "matters": "a test that took out only the {} changed little more than taking out others",
}
_CAUTIONS = {
    "truncated": "The system read only a part of the text, because it is too long.",
    "unknown-token": "The system could not read some of the words or signs in the text.",
    "unread-matters": "Taking those out affected it all the same.",
    "random-model": "The system gave different ratings when it was asked the same thing again.",
    "untrained-head": "The system does not seem to have been set up for this task.",
    "constant-output": "The search for reasons met no change that affected the system.",
    "own-threshold": "The system turns its ratings into an answer by a rule of its own.",
    "control-token": "The system read a piece of the text as an instruction rather than as words.",
    "image-shrunk": "The system was given a smaller copy of the image.",
    "empty-input": "Where a test left no text at all, a full stop was used instead.",
    "low-precision": "The system rounds its numbers, so small effects may be missed.",
    "output-cut": "Only the beginning of the output was examined.",
    "compared-outputs": "The tests could see only what the system wrote, not how sure it was.",
    "poor-reason": "",  # The account has its own sentence for this.
    "untested": "",  # So has `describe_cautions`.
    "draft": "The search for reasons was not finished.",
}
_OTHER = "There is a technical warning about this explanation, which a specialist should read."


def weights_sureness(why: Explanation) -> str:
    """Return how far to believe the reasons that weights give."""
    passed = {name: getattr(why.trust, name).passed for name in _FAILED}
    if why.trust.level not in DOUBTS:
        if all(passed.values()):
            return "This explanation passed all of its checks."
        return "This explanation failed no check, but not every check could be made."
    top = next((len(edit.removed) for edit in why.evidence if edit.kind == "top-removed"), 1)
    strongest = f"{top} strongest parts" if top > 1 else "strongest part"
    failed = [text.format(strongest) for name, text in _FAILED.items() if passed[name] is False]
    because = f", because {joined(failed)}" if failed else ""
    return f"{DOUBTS[why.trust.level]}{because}."


def describe_cautions(why: Explanation) -> str:
    """Return each warning, and what the tests never changed."""
    codes = [each.code for each in why.warnings]
    if "poor-reason" in codes:  # That test did affect the system.
        codes = [code for code in codes if code != "constant-output"]
    parts = [*dict.fromkeys(_CAUTIONS.get(code, _OTHER) for code in codes)]
    covered = {feature.field for feature in why.features}
    unchanged = [
        f"“{field_title(field.name)}”"
        for field in why.fields
        if field.name not in covered and field.value != "" and not field.unread
    ]
    if unchanged and not why.image:
        it = "it" if len(unchanged) == 1 else "they"
        parts.append(f"The tests never changed {joined(unchanged, 4)}, so {it} may matter too.")
    if why.image and any(each.code == "untested" for each in why.warnings):
        parts.append("The tests never changed a part of the image, which may matter too.")
    if any(feature.field in covered for feature in why.run.fixed) and not why.span:
        parts.append(
            f"The tests never changed a part of the {input_noun(why)}, which may matter too."
        )
    return sentences(*parts)
