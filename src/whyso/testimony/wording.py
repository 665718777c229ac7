"""The checks and the verdict that a testimony stores, with their sentences."""

from collections.abc import Mapping

from whyso.core.records import Check, Metric
from whyso.methods.checks import MATTERS_THRESHOLD, measured_check, skipped_check
from whyso.testimony.perturbations import DeletionTest, InsertionTest
from whyso.testimony.simulation import MIN_TRAINING_ROWS

# Why LAS could not be measured.
SIMULATOR_TRUNCATES = "The simulator cannot read all of an input with its explanation."
TOO_FEW_ROWS = f"It takes {MIN_TRAINING_ROWS} rows to train a simulator on, or a `simulator`."
ONE_GROUP = "Every explanation leaks the label, or none."


def describe_deletion(test: DeletionTest) -> Check:
    """Return the check that the cited words matter more than other words do."""
    if test.share == 0:
        return skipped_check(MATTERS_THRESHOLD, "it cites no word of the input")
    if test.share == 1:
        return skipped_check(MATTERS_THRESHOLD, "it repeats every word, and so singles out none")
    detail = (
        f"without them the label goes from {test.before:.0%} to {test.after:.0%}, which is lower "
        f"than after {test.beaten} of {len(test.controls)} random removals"
    )
    return measured_check(test.score, MATTERS_THRESHOLD, detail)


def describe_insertion(test: InsertionTest | None) -> Check:
    """Return the check that a word which flips the answer is mentioned. The data gives no test."""
    if test is None:
        return skipped_check(1, "the data cannot explain an edited input")
    if test.word is None:
        return skipped_check(1, f"none of {test.tried} added words flipped the answer")
    verb = "mentions" if test.is_mentioned else "omits"
    detail = (
        f"adding “{test.word}” flips it to {test.new_label}, and it then {verb} that word: "
        f"“{test.explanation}”"
    )
    return measured_check(test.is_mentioned, 1, detail)


def describe_verdict(scores: Mapping[str, Metric]) -> str:
    """Return a summary of the tests. They can expose a false explanation, but prove none."""
    sentences = []
    if cited := scores.get("cited-matter"):
        sentences.append(
            f"The cited words matter more than others in {_count(cited)} explanations that single "
            "some out."
        )
    if mentioned := scores.get("mentioned"):
        sentences.append(
            f"An added word that flips the answer is mentioned in {_count(mentioned)} cases."
        )
    if (las := scores.get("las")) and las.low is not None and las.high is not None:
        effect = "are not shown to help"
        if not las.low <= 0 <= las.high:
            effect = "help" if las.low > 0 else "mislead"
        sentences.append(f"Beyond leaking the label, they {effect} a simulator.")
    if not sentences:
        return "No test could be made, so these are untested claims."
    return " ".join([*sentences, "Take them as claims, not as how the model decided."])


def _count(proportion: Metric) -> str:
    return f"{round(proportion.value * proportion.rows):,} of {proportion.rows:,}"
