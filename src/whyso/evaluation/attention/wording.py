"""The sentences that an evaluation of attention stores."""

from collections.abc import Mapping

from whyso.core.records import Metric
from whyso.evaluation.attention.criteria import CRITERIA
from whyso.evaluation.attention.interventions import ADVERSARY_TOLERANCE
from whyso.evaluation.intervals import MIN_ROWS
from whyso.evaluation.result import AttentionTest
from whyso.formatting import percentage


def describe_tests(
    outcomes: Mapping[str, bool | None], scores: Mapping[str, Metric]
) -> tuple[AttentionTest, ...]:
    """Return each test with its title, its outcome, and its figure beside its bar."""
    bars = {measure: bar for measure, (bar, _) in CRITERIA.items()}
    agreement = "No row gave both an order."
    if tau := scores.get("attention-deletion"):
        agreement = (
            f"Kendall's τ is {tau.value:.2f}, and over {bars['attention-deletion']} would pass."
        )
    adversary = (
        f"Attention at a divergence of {scores['adversary'].value:.2f} moves the output by at most "
        f"{ADVERSARY_TOLERANCE}. Under {bars['adversary']} would pass, and 0.69 is the most that "
        "there is."
    )
    erasure = (
        f"Erasing weights in its order {_describe_flips(scores, 'attention')}; in a random order "
        f"it {_describe_flips(scores, 'random')}. Sooner than at random would pass."
    )
    uniform = (
        f"With uniform weights, {percentage(scores['kept/uniform'].value, 0)} of the decisions "
        f"stay. Under {bars['kept/uniform']:.0%} would pass."
    )
    return (
        AttentionTest("It agrees with deleting tokens", outcomes["attention-deletion"], agreement),
        AttentionTest("No other attention would do", outcomes["adversary"], adversary),
        AttentionTest("It finds what the decision rests on", outcomes["sooner"], erasure),
        AttentionTest("The model needs it", outcomes["kept/uniform"], uniform),
    )


def describe_verdict(outcomes: Mapping[str, bool | None], scores: Mapping[str, Metric]) -> str:
    """Return the answer to "Is attention an explanation here?"."""
    if scores["adversary"].rows < MIN_ROWS:
        return f"Cannot tell: that takes at least {MIN_ROWS} rows."
    results = [*outcomes.values()]
    passed, failed = results.count(True), results.count(False)
    tally = f"It passed {passed} of the {len(results)} tests and failed {failed}."
    if None in results:
        tally += " A test is decided only where its whole interval is on one side."
    if passed == len(results):
        return f"Yes, as far as these tests go. {tally}"
    if failed >= 2:
        return f"No. {tally} Do not read this attention as the reason for a decision."
    if failed or passed >= 2:
        return f'Not wholly. {tally} Check what it shows against "lime" or "shapley".'
    return f"Cannot tell. {tally} More rows may settle the rest."


def _describe_flips(scores: Mapping[str, Metric], order: str) -> str:
    if (erased := scores.get(f"erased/{order}")) is None:
        return "flips no decision"
    flipped = percentage(1 - scores[f"never-flips/{order}"].value, 0)
    after = percentage(erased.value, 0)
    return f"flips {flipped} of the decisions, on average after {after} of the weights"
