"""What the tests of explanations in words come to."""

from collections.abc import Mapping

from whyso.core.records import Metric


def verdict_of(scores: Mapping[str, Metric]) -> str:
    """What the tests come to. They can expose an explanation, but not prove it."""
    told = []
    if cited := scores.get("cited-matter"):
        told.append(
            f"The cited words matter more than others in {_of(cited)} explanations that single "
            "some out."
        )
    if mentioned := scores.get("mentioned"):
        told.append(f"An added word that flips the answer is mentioned in {_of(mentioned)} cases.")
    if (las := scores.get("las")) and las.low is not None and las.high is not None:
        effect = "help" if las.low > 0 else "mislead" if las.high < 0 else "are not shown to help"
        told.append(f"Beyond leaking the label, they {effect} a simulator.")
    return " ".join(
        [*told, "Take them as claims, not as how the model decided."]
        if told
        else ["No test could be made, so these are untested claims."]
    )


def _of(score: Metric) -> str:
    return f"{round(score.value * score.rows):,} of {score.rows:,}"
