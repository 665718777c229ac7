"""What the tests of attention come to. The bars are conventions: the papers set none."""

from whyso.core.records import Metric
from whyso.evaluation.attention.trials import TOLERANCE
from whyso.evaluation.intervals import FEWEST_ROWS
from whyso.evaluation.result import AttentionTest
from whyso.formatting import percentage

NAME = "attention"
_AGREES = 0.5
_FAR = 0.2  # Of a divergence that is at most 0.69.
_NEEDED = 0.9


def judge(scores: dict[str, Metric]) -> tuple[tuple[AttentionTest, ...], str]:
    """A test is passed or failed only where its whole interval is on one side of its bar."""
    tau, rival, kept = scores.get("attention-deletion"), scores["adversary"], scores["kept/uniform"]
    findings = (
        AttentionTest(
            "It agrees with deleting tokens",
            _above(tau, _AGREES) if tau else None,
            f"Kendall's τ is {tau.value:.2f}, and over {_AGREES} would pass."
            if tau
            else "No row gave both an order.",
        ),
        AttentionTest(
            "No other attention would do",
            _opposite(_above(rival, _FAR)),
            f"Attention at a divergence of {rival.value:.2f} moves the output by at most "
            f"{TOLERANCE}. Under {_FAR} would pass, and 0.69 is the most that there is.",
        ),
        AttentionTest(
            "It finds what the decision rests on",
            _above(scores["sooner"], 0),
            f"Erasing weights in its order {_flips(scores, 'attention')}; in a random order it "
            f"{_flips(scores, 'random')}. Sooner than at random would pass.",
        ),
        AttentionTest(
            "The model needs it",
            _opposite(_above(kept, _NEEDED)),
            f"With uniform weights, {percentage(kept.value, 0)} of the decisions stay. "
            f"Under {_NEEDED:.0%} would pass.",
        ),
    )
    outcomes = [finding.passed for finding in findings]
    passed, failed = outcomes.count(True), outcomes.count(False)
    tally = f"It passed {passed} of the 4 tests and failed {failed}."
    tally += " A test is decided only where its whole interval is on one side." * (None in outcomes)
    if rival.low is None:
        return findings, f"Cannot tell: that takes at least {FEWEST_ROWS} rows."
    if passed == len(findings):
        return findings, f"Yes, as far as these tests go. {tally}"
    if failed >= 2:
        return (
            findings,
            f"No. {tally} Do not read this attention as the reason for a decision.",
        )
    if failed or passed >= 2:
        return findings, f'Not wholly. {tally} Check what it shows against "lime" or "shapley".'
    return findings, f"Cannot tell. {tally} More rows may settle the rest."


def _flips(scores: dict[str, Metric], order: str) -> str:
    if (erased := scores.get(f"erased/{order}")) is None:
        return "flips no decision"
    share = 1 - scores[f"never-flips/{order}"].value
    flipped, after = percentage(share, 0), percentage(erased.value, 0)
    return f"flips {flipped} of the decisions, on average after {after} of the weights"


def _above(score: Metric, bar: float) -> bool | None:
    if score.low is None or score.high is None:
        return None
    return True if score.low > bar else False if score.high <= bar else None


def _opposite(outcome: bool | None) -> bool | None:
    return None if outcome is None else not outcome
